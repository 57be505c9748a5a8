"""The benchmark and the sanity check as tables, for a page."""

from collections.abc import Mapping, Sequence

from explorer.figures.html.table import cell, estimate_cell, heading, table
from explorer.figures.tables import csv_text
from explorer.measures import paper
from explorer.measures.metrics import METRICS
from explorer.measures.sanity import SanityRow
from explorer.methods.controls import SANITY_CONTROLS
from explorer.views.benchmark.comparison_text import FITTED_TITLE, marks_note
from explorer.views.benchmark.findings import is_best, is_worse_than_nothing
from explorer.views.benchmark.scores import Row

_PAPERS = {name: METRICS[name] for name in paper.TABLED}
_SANITY_METRICS = ("mae", "emd", "top1")


def benchmark_html(
    rows: Sequence[Row],
    with_paper: bool,
    unavailable: Mapping[str, str] | None = None,
    shown: Sequence[Row] | None = None,
) -> str:
    """Of all the rows, or those `shown`. `unavailable` gives, by title, why a method has none."""
    shown = rows if shown is None else shown
    texts = list(dict.fromkeys(name for row in rows for name in row.summary.measured))
    texts += ["mistakes_top1"] * all("mistakes_top1" in row.summary.metrics for row in rows)
    groups = [heading(""), heading("Ours, with 95% intervals", span=len(texts) + 1)]
    titles = [
        heading("Method", "surf-left"),
        *(heading(METRICS[name].short_title) for name in texts),
        heading(FITTED_TITLE),
    ]
    if with_paper:
        groups.append(heading("The paper's Table 4a", "surf-paper", span=4))
        titles += [heading(METRICS[name].short_title, "surf-paper") for name in _PAPERS]

    def cells(row: Row) -> list[str]:
        figures = row.summary.metrics
        ours = [
            estimate_cell(name, figures[name], _mark(rows, row, name))
            if name in figures
            else cell("–")
            for name in texts
        ]
        ours.append(cell(row.fitted_text))
        theirs = _papers(row) if with_paper else []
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
    """What the marks that `benchmark_html` uses for these rows mean."""
    marks = {_mark(rows, row, name) for row in rows for name in row.summary.measured}
    notes = []
    if "surf-best" in marks:
        notes.append("Bold is the best of the methods.")
    if "surf-worse" in marks:
        notes.append("▾ is worse than bias only.")
    return " ".join([*notes, marks_note(rows)]).strip()


def sanity_html(rows: Sequence[SanityRow]) -> str:
    groups = [
        heading(""),
        *(heading(c.title, span=3) for c in SANITY_CONTROLS),
        heading("Cost", span=2),
    ]
    first, *titles = sanity_titles()
    body = [[heading(name), *map(cell, numbers)] for name, *numbers in map(sanity_cells, rows)]
    return table([groups, [heading(first, "surf-left"), *map(heading, titles)]], body)


def sanity_csv(rows: Sequence[SanityRow]) -> str:
    metrics = [*_PAPERS, "norm_l1"]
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


def _mark(rows: Sequence[Row], row: Row, metric: str) -> str:
    if not all(metric in each.summary.metrics for each in rows):
        return ""
    if is_worse_than_nothing(rows, row, metric):
        return "surf-worse"
    return "surf-best" if is_best(rows, row, metric) else ""


def _papers(row: Row) -> list[str]:
    theirs = paper.TABLE_4A.get(row.method) if row.k == paper.K else None
    return [text.number(theirs[name]) if theirs else "–" for name, text in _PAPERS.items()]


def sanity_titles() -> list[str]:
    metrics = [METRICS[name].short_title for name in _SANITY_METRICS] * len(SANITY_CONTROLS)
    return ["Surrogate", *metrics, "Parameters", "FLOPs"]


def sanity_cells(row: SanityRow) -> list[str]:
    numbers = [
        METRICS[name].number(row.results[control.name][name])
        for control in SANITY_CONTROLS
        for name in _SANITY_METRICS
    ]
    return [row.surrogate, *numbers, _rounded(row.parameters), _rounded(row.flops)]


def _rounded(count: int) -> str:
    for unit, suffix in ((10**9, "G"), (10**6, "M"), (10**3, "k")):
        if count >= unit:
            return f"{count / unit:.3g}{suffix}"
    return str(count)
