"""A trace as a flow from earlier concepts, through what they make, to the class."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from markupsafe import Markup

from explorer.cards.card import axis_decimals, shared_axis, sign_colour
from explorer.cards.concept import Example, Likeness
from explorer.cards.html.card import likeness_html
from explorer.cards.pictures import Pictures
from explorer.cards.regions import region_of
from explorer.figures import palette
from explorer.figures.markup import macros
from explorer.figures.wording import counted, signed
from explorer.layers.tracing import Trace

_SHOWN, _PATCHES = 5, 3
_WIDEST = 26


def flow_html(trace: Trace, pictures: Pictures, nodes: Sequence[tuple[str, str]]) -> Markup:
    """Return the flow. `nodes` are the title and caption of what is traced, and what that feeds."""
    shown, rest = trace.ranking[:_SHOWN], trace.ranking[_SHOWN:]
    rows = []
    for each in shown:
        examples = list(map(Example, trace.patches[each][:_PATCHES]))
        likeness = Likeness(region=region_of(trace.heatmaps[each]), examples=examples)
        value, shows = trace.contributions[each], likeness_html(likeness, pictures)
        rows.append((f"Part {each + 1}", value, sign_colour(value), shows))
    if rest:
        others = counted(len(rest), "other part")
        rows.append((others, trace.contributions[rest].sum(), palette.NEUTRAL, Markup()))
    rows.append(("Left out by all parts", trace.remainder, palette.NEUTRAL, Markup()))

    values = [float(value) for _, value, _, _ in rows]
    decimals, largest = axis_decimals(shared_axis(values)), max(np.abs(values).max(), 1e-30)
    return macros("flow").flow(rows, nodes, partial(signed, decimals=decimals), largest, _WIDEST)
