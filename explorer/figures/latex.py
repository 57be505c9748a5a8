"""Tables for a paper, in LaTeX."""

from collections.abc import Sequence

from explorer.data.output_types import CLASSES
from explorer.figures.benchmark_tables import SHORT_TITLES, sanity_cells, sanity_titles
from explorer.measures import paper
from explorer.measures.sanity import SanityRow
from explorer.methods.controls import SANITY_CONTROLS
from explorer.views.scores import Row
from explorer.views.wording import metric_texts, texts_of

_PAPERS = metric_texts(CLASSES)


def benchmark_latex(rows: Sequence[Row], with_paper: bool) -> str:
    texts = texts_of(rows[0].summary)
    groups = ["", rf"\multicolumn{{{len(texts)}}}{{c}}{{Ours [95\% interval]}}"]
    titles = ["Method", *(SHORT_TITLES[name] for name in texts)]
    if with_paper:
        groups.append(rf"\multicolumn{{4}}{{c}}{{{paper.CITATION}, Table 4a}}")
        titles += [SHORT_TITLES[name] for name in _PAPERS]
    body = [
        [
            row.title,
            *(text.with_interval(row.summary.metrics[n]) for n, text in texts.items()),
            *(_papers(row) if with_paper else []),
        ]
        for row in rows
    ]
    return _tabular(groups, titles, body)


def sanity_latex(rows: Sequence[SanityRow]) -> str:
    groups = ["", *(rf"\multicolumn{{3}}{{c}}{{{c.title}}}" for c in SANITY_CONTROLS), "", ""]
    return _tabular(groups, sanity_titles(), [sanity_cells(row) for row in rows])


def _papers(row: Row) -> list[str]:
    theirs = paper.TABLE_4A.get(row.method) if row.k == paper.K else None
    return [text.number(theirs[name]) if theirs else "–" for name, text in _PAPERS.items()]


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
