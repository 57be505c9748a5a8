"""The table that helps to choose K, with each curve put into words."""

from collections.abc import Sequence

from explorer.figures.table_html import cell, estimate_cell, heading, table
from explorer.measures.parsimony import (
    ROUNDING,
    Curve,
    knee,
    last_useful_k,
    smallest_k_under,
    trend,
)
from explorer.views.scores import MethodCurve


def curve_in_words(curve: Curve) -> str:
    if len(curve) < 2:
        return "Only one K is scored"
    if all(point.mean < ROUNDING for point in curve.values()):
        return "No error at any K"
    if (direction := trend(curve)) != "falls":
        return "More concepts don't help" if direction == "flat" else "More concepts make it worse"
    bend, last = knee(curve), last_useful_k(curve)
    ending = f"still improving at {last}" if last == max(curve) else f"no clear gain beyond {last}"
    return f"Knee at {bend}; {ending}" if bend else f"No knee; {ending}"


def choosing_k_table(
    curves: Sequence[MethodCurve], k: int, limit: float, metric: str = "emd"
) -> str:
    header = [
        heading("Method", "surf-left"),
        heading(f"{metric.upper()} at K = {k}"),
        heading(f"Directions at K = {k}"),
        heading(f"Smallest scored K with {metric.upper()} under {limit:g}"),
        heading("As K grows", "surf-words"),
    ]
    rows = []
    for scored in curves:
        curve = scored.of(metric)
        at_k = [cell("Not scored"), cell("–")]
        if k in curve:
            directions = f"{scored.summaries[k].directions:.1f}".removesuffix(".0")
            at_k = [estimate_cell(metric, curve[k]), cell(directions)]
        smallest = cell(str(smallest_k_under(curve, limit) or "None"))
        words = cell(curve_in_words(curve), css_class="surf-words")
        rows.append([heading(scored.title), *at_k, smallest, words])
    return table([header], rows)
