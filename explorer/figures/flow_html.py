"""A trace as a flow from earlier concepts, through what they make, to the class."""

from collections.abc import Sequence
from html import escape

import numpy as np

from explorer.concepts.tracing import Trace
from explorer.figures.patches_html import Tiles
from explorer.figures.pictures import photo_address
from explorer.figures.regions_svg import region_paths, regions_image
from explorer.views import palette
from explorer.views.card import Card, axis_decimals, shared_axis
from explorer.views.pictures import Pictures
from explorer.views.regions import bands, heat_levels
from explorer.views.wording import counted, signed

_SHOWN, _PATCHES = 5, 3
_WIDEST = 26


def flow_html(
    trace: Trace, pictures: Pictures, nodes: Sequence[tuple[str, str]], beside: Card
) -> str:
    """`nodes` are the title and caption of what is traced, and of whatever that feeds.

    The parts take colours that the card `beside` them does not use.
    """
    worn = {bar.colour for bar in beside.bars}
    spare = (colour for colour in palette.CONCEPT_COLOURS if colour not in worn)
    shown, rest = trace.ranking[:_SHOWN], trace.ranking[_SHOWN:]
    tiles = Tiles(pictures, (p for each in shown for p in trace.patches[each][:_PATCHES]), "")
    levels, photo = heat_levels(list(trace.heatmaps[shown])), escape(photo_address(pictures))
    rows = []
    for each, colour in zip(shown, spare, strict=False):
        paths = region_paths(bands(trace.heatmaps[each], levels), colour)
        patches = "".join(map(tiles.bare, trace.patches[each][:_PATCHES]))
        where = f'<img src="{photo}" alt="Where it is in this photo">{regions_image(paths)}'
        shows = f'<div class="surf-heatmap">{where}</div>{patches}'
        rows.append((f"Part {each + 1}", trace.contributions[each], colour, shows))
    if rest:
        others = counted(len(rest), "other part")
        rows.append((others, trace.contributions[rest].sum(), palette.NEUTRAL, ""))
    rows.append(("Left out by all parts", trace.remainder, palette.NEUTRAL, ""))

    values = [float(value) for _, value, _, _ in rows]
    decimals, largest = axis_decimals(shared_axis(values)), max(np.abs(values).max(), 1e-30)
    parts = "".join(
        f'<div class="surf-part" style="--colour:{colour}"><div>{shows}</div>'
        f"<p>{label} <b>{signed(value, decimals)}</b></p></div>"
        for label, value, colour, shows in rows
    )
    ribbons = "".join(
        _ribbon(100 * (place + 0.5) / len(rows), value / largest, colour)
        for place, (_, value, colour, _) in enumerate(rows)
    )
    ends = "".join(f"<p><b>{escape(title)}</b>{escape(caption)}</p>" for title, caption in nodes)
    return (
        f'<div class="surf-flow"><div class="surf-parts">{parts}</div>'
        f'<svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">{ribbons}</svg>'
        f'<div class="surf-nodes">{ends}</div></div>'
    )


def _ribbon(height: float, share: float, colour: str) -> str:
    dashes = ' stroke-dasharray="5 4"' if share < 0 else ""
    return (
        f'<path d="M0 {height:.1f}C55 {height:.1f} 45 50 100 50" stroke="{colour}" '
        f'stroke-width="{max(1, _WIDEST * abs(share)):.1f}"{dashes}/>'
    )
