"""The benchmark and the sanity check as tables, for a page and for a paper."""

from collections.abc import Mapping, Sequence

from explorer.data.output_types import CLASSES
from explorer.figures.table_html import cell, estimate_cell, heading, table
from explorer.figures.tables import csv_text
from explorer.measures import paper
from explorer.measures.sanity import SanityRow
from explorer.methods.controls import SANITY_CONTROLS
from explorer.views.scores import Row
from explorer.views.wording import METRIC_TEXTS, metric_texts, texts_of

_SHORT_TITLES = {
    "mae": "MAE",
    "emd": "EMD",
    "top1": "Top-1 (%)",
    "rank_corr": "Rank corr.",
    "agreement": "Agreement (%)",
}
_PAPERS = metric_texts(CLASSES)
_SANITY_METRICS = ("mae", "emd", "top1")


def benchmark_html(
    rows: Sequence[Row], with_paper: bool, unavailable: Mapping[str, str] | None = None
) -> str:
    """`unavailable` gives, by title, why a method has no row of figures."""
    texts = texts_of(rows[0].summary)
    groups = [heading(""), heading("Ours, with 95% intervals", span=len(texts))]
    titles = [heading("Method", "surf-left"), *(heading(_SHORT_TITLES[name]) for name in texts)]
    if with_paper:
        groups.append(heading("The paper's Table 4a", "surf-paper", span=4))
        titles += [heading(_SHORT_TITLES[name], "surf-paper") for name in _PAPERS]

    def cells(row: Row) -> list[str]:
        ours = [estimate_cell(name, row.summary.metrics[name]) for name in texts]
        theirs = _papers(row) if with_paper else []
        return [heading(row.title), *ours, *(cell(text, css_class="surf-paper") for text in theirs)]

    methods = [cells(row) for row in rows if not row.control]
    methods += [
        [heading(title, "surf-off"), cell(why, css_class="surf-off", span=len(titles) - 1)]
        for title, why in (unavailable or {}).items()
    ]
    controls = [cells(row) for row in rows if row.control]
    return table([groups, titles], methods, controls)


def benchmark_latex(rows: Sequence[Row], with_paper: bool) -> str:
    texts = texts_of(rows[0].summary)
    groups = ["", rf"\multicolumn{{{len(texts)}}}{{c}}{{Ours [95\% interval]}}"]
    titles = ["Method", *(_SHORT_TITLES[name] for name in texts)]
    if with_paper:
        groups.append(rf"\multicolumn{{4}}{{c}}{{{paper.CITATION}, Table 4a}}")
        titles += [_SHORT_TITLES[name] for name in _PAPERS]
    body = [
        [
            row.title,
            *(text.with_interval(row.summary.metrics[n]) for n, text in texts.items()),
            *(_papers(row) if with_paper else []),
        ]
        for row in rows
    ]
    return _tabular(groups, titles, body)


def sanity_html(rows: Sequence[SanityRow]) -> str:
    groups = [
        heading(""),
        *(heading(c.title, span=3) for c in SANITY_CONTROLS),
        heading("Cost", span=2),
    ]
    first, *titles = _sanity_titles()
    body = [[heading(name), *map(cell, numbers)] for name, *numbers in map(_sanity_cells, rows)]
    return table([groups, [heading(first, "surf-left"), *map(heading, titles)]], body)


def sanity_latex(rows: Sequence[SanityRow]) -> str:
    groups = ["", *(rf"\multicolumn{{3}}{{c}}{{{c.title}}}" for c in SANITY_CONTROLS), "", ""]
    return _tabular(groups, _sanity_titles(), [_sanity_cells(row) for row in rows])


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


def _papers(row: Row) -> list[str]:
    theirs = paper.TABLE_4A.get(row.method) if row.k == paper.K else None
    return [text.number(theirs[name]) if theirs else "–" for name, text in _PAPERS.items()]


def _sanity_titles() -> list[str]:
    metrics = [_SHORT_TITLES[name] for name in _SANITY_METRICS] * len(SANITY_CONTROLS)
    return ["Surrogate", *metrics, "Parameters", "FLOPs"]


def _sanity_cells(row: SanityRow) -> list[str]:
    numbers = [
        METRIC_TEXTS[name].number(row.results[control.name][name])
        for control in SANITY_CONTROLS
        for name in _SANITY_METRICS
    ]
    return [row.surrogate, *numbers, _rounded(row.parameters), _rounded(row.flops)]


def _rounded(count: int) -> str:
    for unit, suffix in ((10**9, "G"), (10**6, "M"), (10**3, "k")):
        if count >= unit:
            return f"{count / unit:.3g}{suffix}"
    return str(count)


def _tabular(groups: list[str], titles: list[str], body: list[list[str]]) -> str:
    def line(cells: list[str]) -> str:
        return " & ".join(cells).replace("%", r"\%").replace("_", r"\_").replace("–", "--") + r" \\"

    lines = [
        r"% Needs \usepackage{booktabs}.",
        rf"\begin{{tabular}}{{l{'r' * (len(titles) - 1)}}}",
        r"\toprule",
        " & ".join(groups) + r" \\",
        line(titles),
        r"\midrule",
        *map(line, body),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"
