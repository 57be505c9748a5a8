"""The table that helps to choose K, with each curve put into words."""

from collections.abc import Sequence

from explorer.figures.html.table import cell, heading, table
from explorer.methods.base import Method
from explorer.methods.spec import CURVE_KS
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


def advice_sentence(curve: MethodCurve | None, method: Method) -> str:
    if method.fixed_k:
        return f"{method.title} exists only at K = {method.fixed_k}."
    if not curve or len(curve.summaries) < 2:
        return f"Move the slider to score {method.title} at other K, and one will be advised."
    lead = f"For {method.title}, choose K = {curve.advice.k}. " if curve.advice else ""
    is_partial = not curve.summaries.keys() >= set(CURVE_KS)
    basis = f" Only {len(curve.summaries)} values of K are scored so far." if is_partial else ""
    return f"{lead}{advice_in_words(curve)}.{basis}"


def choosing_k_table(curves: Sequence[MethodCurve]) -> str:
    header = [
        heading("Method", "surf-left"),
        heading("K"),
        heading("Directions"),
        heading("Why", "surf-words"),
    ]
    rows = []
    for curve in curves:
        figures = [cell("–"), cell("–")]
        if curve.advice and len(curve.summaries) > 1:
            directions = f"{curve.summaries[curve.advice.k].directions:.1f}".removesuffix(".0")
            figures = [cell(str(curve.advice.k), css_class="surf-best"), cell(directions)]
        rows.append(
            [heading(curve.title), *figures, cell(advice_in_words(curve), css_class="surf-words")]
        )
    return table([header], rows)
