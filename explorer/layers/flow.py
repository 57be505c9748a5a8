"""A trace as a flow from earlier concepts, through what they make, to the class."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from markupsafe import Markup

from explorer.cards.card import Card, axis_decimals, shared_axis
from explorer.cards.html.outlines import region_paths, regions_image
from explorer.cards.html.patches import Tiles
from explorer.cards.html.picture_urls import photo_address
from explorer.cards.pictures import Pictures
from explorer.cards.regions import bands, heat_levels
from explorer.figures import palette
from explorer.figures.markup import macros
from explorer.figures.wording import counted, signed
from explorer.layers.tracing import Trace

_SHOWN, _PATCHES = 5, 3
_WIDEST = 26


def flow_html(
    trace: Trace, pictures: Pictures, nodes: Sequence[tuple[str, str]], beside: Card
) -> Markup:
    """`nodes` are the title and caption of what is traced, and of whatever that feeds.

    The parts take colours that the card `beside` them does not use.
    """
    worn = {bar.colour for bar in beside.bars}
    spare = (colour for colour in palette.CONCEPT_COLOURS if colour not in worn)
    shown, rest = trace.ranking[:_SHOWN], trace.ranking[_SHOWN:]
    tiles = Tiles(pictures, (p for each in shown for p in trace.patches[each][:_PATCHES]), "")
    levels, photo = heat_levels(list(trace.heatmaps[shown])), photo_address(pictures)
    rows = []
    for each, colour in zip(shown, spare, strict=False):
        paths = region_paths(bands(trace.heatmaps[each], levels), colour)
        patches = list(map(tiles.bare, trace.patches[each][:_PATCHES]))
        shows = macros("flow").shown(photo, regions_image(paths), patches)
        rows.append((f"Part {each + 1}", trace.contributions[each], colour, shows))
    if rest:
        others = counted(len(rest), "other part")
        rows.append((others, trace.contributions[rest].sum(), palette.NEUTRAL, ""))
    rows.append(("Left out by all parts", trace.remainder, palette.NEUTRAL, ""))

    values = [float(value) for _, value, _, _ in rows]
    decimals, largest = axis_decimals(shared_axis(values)), max(np.abs(values).max(), 1e-30)
    return macros("flow").flow(rows, nodes, partial(signed, decimals=decimals), largest, _WIDEST)
