"""The benchmark's tables in HTML: scores, differences, the sanity check and the choice of K."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from markupsafe import Markup

from explorer.benchmark import paper
from explorer.benchmark.checks.sanity import SanityRow
from explorer.benchmark.comparison import (
    FITTED_TITLE,
    Cell,
    Comparison,
    Entry,
    difference_cell,
    marked_title,
    marks_note,
    score_cell,
)
from explorer.benchmark.findings import is_best, is_worse_than_nothing
from explorer.benchmark.rows import MethodCurve, Row
from explorer.figures.tables import cell, csv_text, estimate_cell, heading, table
from explorer.measures.metrics import METRICS
from explorer.methods.base import Method
from explorer.methods.controls import SANITY_CONTROLS
from explorer.methods.spec import CURVE_KS

_PAPERS_METRICS = {name: METRICS[name] for name in paper.TABLED}
_SANITY_METRICS = ("mae", "emd", "top1")


def benchmark_html(
    rows: Sequence[Row],
    with_paper: bool,
    unavailable: Mapping[str, str] | None = None,
    shown: Sequence[Row] | None = None,
) -> str:
    """Return the Benchmark page's table of all the rows, or of those `shown`.

    `unavailable` gives, by title, why a method has none.
    """
    shown = rows if shown is None else shown
    texts = list(dict.fromkeys(name for row in rows for name in row.summary.measured))
    if all("mistakes_top1" in row.summary.metrics for row in rows):
        texts.append("mistakes_top1")
    groups = [heading(""), heading("Ours, with 95% intervals", span=len(texts) + 1)]
    titles = [
        heading("Method", "surf-left"),
        *(heading(METRICS[name].short_title) for name in texts),
        heading(FITTED_TITLE),
    ]
    if with_paper:
        groups.append(heading("The paper's Table 4a", "surf-paper", span=4))
        titles += [heading(METRICS[name].short_title, "surf-paper") for name in _PAPERS_METRICS]

    def cells(row: Row) -> list[str]:
        figures = row.summary.metrics
        ours = [
            estimate_cell(name, figures[name], _css_class(rows, row, name))
            if name in figures
            else cell("–")
            for name in texts
        ]
        ours.append(cell(row.fitted_text))
        theirs = _papers_figures(row) if with_paper else []
        title = f"{row.title} {row.marks}".strip()
        return [heading(title), *ours, *(cell(text, css_class="surf-paper") for text in theirs)]

    methods = [cells(row) for row in shown if not row.control]
    methods += [
        [heading(title, "surf-off"), cell(why, css_class="surf-off", span=len(titles) - 1)]
        for title, why in (unavailable or {}).items()
    ]
    controls = [cells(row) for row in shown if row.control]
    return table([groups, titles] if with_paper else [titles], methods, controls)


def table_note(rows: Sequence[Row]) -> str:
    """Say what the marks that `benchmark_html` uses for these rows mean."""
    marks = {_css_class(rows, row, name) for row in rows for name in row.summary.measured}
    notes = []
    if "surf-best" in marks:
        notes.append("Bold is the best of the methods.")
    if "surf-worse" in marks:
        notes.append("▾ is worse than bias only.")
    return " ".join([*notes, marks_note(rows)]).strip()


def sanity_html(rows: Sequence[SanityRow]) -> str:
    """Return the sanity check as a table, with a group of columns for each control."""
    groups = [
        heading(""),
        *(heading(c.title, span=3) for c in SANITY_CONTROLS),
        heading("Cost", span=2),
    ]
    first, *titles = sanity_titles()
    body = [[heading(name), *map(cell, numbers)] for name, *numbers in map(sanity_cells, rows)]
    return table([groups, [heading(first, "surf-left"), *map(heading, titles)]], body)


def sanity_csv(rows: Sequence[SanityRow]) -> str:
    """Return the sanity check as CSV, with a line for each surrogate and control."""
    metrics = [*_PAPERS_METRICS, "norm_l1"]
    lines = [
        [
            row.surrogate,
            control,
            row.seeds,
            row.parameters,
            row.flops,
            *(result[m] for m in metrics),
        ]
        for row in rows
        for control, result in row.results.items()
    ]
    return csv_text(
        [["surrogate", "explanation", "seeds", "parameters", "flops", *metrics], *lines]
    )


def _css_class(rows: Sequence[Row], row: Row, metric: str) -> str:
    if not all(metric in each.summary.metrics for each in rows):
        return ""
    if is_worse_than_nothing(rows, row, metric):
        return "surf-worse"
    return "surf-best" if is_best(rows, row, metric) else ""


def _papers_figures(row: Row) -> list[str]:
    theirs = paper.TABLE_4A.get(row.method) if row.k == paper.K else None
    return [text.number(theirs[name]) if theirs else "–" for name, text in _PAPERS_METRICS.items()]


def sanity_titles() -> list[str]:
    """Return the column titles that the sanity check's HTML and LaTeX tables share."""
    metrics = [METRICS[name].short_title for name in _SANITY_METRICS] * len(SANITY_CONTROLS)
    return ["Surrogate", *metrics, "Parameters", "FLOPs"]


def sanity_cells(row: SanityRow) -> list[str]:
    """Return one surrogate's cells, in the order of `sanity_titles`."""
    numbers = [
        METRICS[name].number(row.results[control.name][name])
        for control in SANITY_CONTROLS
        for name in _SANITY_METRICS
    ]
    return [row.surrogate, *numbers, _abbreviated(row.parameters), _abbreviated(row.flops)]


def _abbreviated(count: int) -> str:
    for unit, suffix in ((10**9, "G"), (10**6, "M"), (10**3, "k")):
        if count >= unit:
            return f"{count / unit:.3g}{suffix}"
    return str(count)


def scores_html(comparison: Comparison) -> str:
    """Return the table of scores, with how many images each method was fitted on."""
    scores = partial(score_cell, comparison)
    return _table(comparison, comparison.entries, comparison.metrics, scores, with_images=True)


def differences_html(comparison: Comparison) -> str:
    """Return the table of each row's paired differences from the reference method."""
    return _table(comparison, comparison.compared, comparison.differing_metrics, difference_cell)


def _table(
    comparison: Comparison,
    entries: Sequence[Entry],
    metrics: Sequence[str],
    cell_of: Callable[[Entry, str], Cell],
    with_images: bool = False,
) -> str:
    def cells(entry: Entry) -> list[str]:
        figures = (_cell(cell_of(entry, metric)) for metric in metrics)
        images = [cell(entry.row.fitted_text)] if with_images else []
        return [heading(marked_title(comparison, entry.row)), *figures, *images]

    titles = [heading(METRICS[metric].title) for metric in metrics]
    if with_images:
        titles.append(heading(FITTED_TITLE))
    return table(
        [[heading("Method", "surf-left"), *titles]],
        [cells(entry) for entry in entries if not entry.row.control],
        [cells(entry) for entry in entries if entry.row.control],
    )


def _cell(shown: Cell) -> Markup:
    return cell(shown.figure, shown.interval, strong=shown.strong, aside=shown.aside)


def advice_in_words(curve: MethodCurve) -> str:
    """Say why the advised K is the one to choose and whether more do harm, or why none is."""
    advice, largest = curve.advice, max(curve.summaries)
    if advice is None:
        return "There are too few validation images to tell"
    metric = advice.metric.upper()
    if curve.says_nothing and curve.nothing:
        lowest, nothing = map(METRICS[advice.metric].number, (curve.lowest, curve.nothing))
        return f"Its lowest {metric} is {lowest}, and saying nothing scores {nothing}"
    # The curve is of the scored photos, on which this share can be quite another.
    apart = "on photos kept apart from the scored ones"
    reason = {
        "only": "Only one K is scored",
        "exact": "No error at any K",
        "enough": f"No larger K lowers {metric} by a clear 5%",
        "knee": f"It has {advice.gain:.0%} of the whole fall in {metric}, {apart}",
        "largest": f"{metric} is still falling at the largest K scored",
    }[advice.reason]
    if not advice.rises:
        return reason
    rises = " and ".join(f"{name.upper()} {rise:.0%}" for name, rise in advice.rises.items())
    return f"{reason}. K = {largest} hurts, with {rises} higher"


def advice_sentence(curve: MethodCurve | None, method: Method) -> str:
    """Say which K to choose for a method and why, or why there is no advice."""
    if method.fixed_k:
        return f"{method.title} exists only at K = {method.fixed_k}."
    if not curve or len(curve.summaries) < 2:
        return f"Move the slider to score {method.title} at other K, and one will be advised."
    lead = f"For {method.title}, choose K = {curve.advice.k}. " if curve.advice else ""
    if curve.says_nothing:
        better = "hardly better" if curve.lowest < (curve.nothing or 0) else "no better"
        lead = f"{method.title} is {better} than saying nothing at any K that is scored. "
    is_partial = not curve.summaries.keys() >= set(CURVE_KS)
    basis = f" Only {len(curve.summaries)} values of K are scored so far." if is_partial else ""
    return f"{lead}{advice_in_words(curve)}.{basis}"


def choosing_k_table(curves: Sequence[MethodCurve]) -> str:
    """Return a table of each method's advised K, its directions there, and the reason."""
    header = [
        heading("Method", "surf-left"),
        heading("K"),
        heading("Directions"),
        heading("Why", "surf-words"),
    ]
    rows = []
    for curve in curves:
        figures = [cell("–"), cell("–")]
        if curve.advice and len(curve.summaries) > 1 and not curve.says_nothing:
            directions = f"{curve.summaries[curve.advice.k].directions:.1f}".removesuffix(".0")
            figures = [cell(str(curve.advice.k), css_class="surf-best"), cell(directions)]
        rows.append(
            [heading(curve.title), *figures, cell(advice_in_words(curve), css_class="surf-words")]
        )
    return table([header], rows)
