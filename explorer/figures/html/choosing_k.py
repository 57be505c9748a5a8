"""The table that helps to choose K, with each curve put into words."""

from collections.abc import Sequence

from explorer.figures.html.table import cell, estimate_cell, heading, table
from explorer.measures.parsimony import smallest_k_under
from explorer.views.benchmark.scores import MethodCurve


def advice_in_words(curve: MethodCurve) -> str:
    """Why the advised K is the one to choose, and whether more concepts do harm."""
    advice, largest = curve.advice, max(curve.summaries)
    if advice is None:
        return "There are too few validation images to tell"
    metric = advice.metric.upper()
    reason = {
        "only": "Only one K is scored",
        "exact": "No error at any K",
        "enough": f"No larger K lowers {metric} by a clear 5%",
        "knee": f"It has {advice.gain:.0%} of the whole fall in {metric}",
        "largest": f"{metric} is still falling at the largest K scored",
    }[advice.reason]
    if not advice.rises:
        return reason
    rises = " and ".join(f"{name.upper()} {rise:.0%}" for name, rise in advice.rises.items())
    return f"{reason}. K = {largest} hurts, with {rises} higher"


def choosing_k_table(
    curves: Sequence[MethodCurve], k: int, limit: float, metric: str = "emd"
) -> str:
    header = [
        heading("Method", "surf-left"),
        heading(f"{metric.upper()} at K = {k}"),
        heading(f"Directions at K = {k}"),
        heading(f"First K with {metric.upper()} under {limit:g}"),
        heading("Choose K ="),
        heading("Why", "surf-words"),
    ]
    rows = []
    for scored in curves:
        curve = scored.of(metric)
        at_k = [cell("Not scored"), cell("–")]
        if k in curve:
            directions = f"{scored.summaries[k].directions:.1f}".removesuffix(".0")
            at_k = [estimate_cell(metric, curve[k]), cell(directions)]
        several = len(curve) > 1
        smallest = cell(str(smallest_k_under(curve, limit) or "None") if several else "–")
        advised = cell(
            str(scored.advice.k) if several and scored.advice else "–", css_class="surf-best"
        )
        words = cell(advice_in_words(scored), css_class="surf-words")
        rows.append([heading(scored.title), *at_k, smallest, advised, words])
    return table([header], rows)
