"""Tables for a paper, in LaTeX. They need the booktabs package and no other."""

import unicodedata
from collections.abc import Callable, Sequence

from explorer.benchmark import paper
from explorer.benchmark.checks.sanity import SanityRow
from explorer.benchmark.comparison import (
    LEVEL,
    Cell,
    Comparison,
    Entry,
    contenders,
    difference_cell,
    fitted_note,
    marked_title,
    marks_note,
    score_cell,
)
from explorer.benchmark.rows import Row
from explorer.benchmark.tables import sanity_cells, sanity_titles
from explorer.measures.metrics import METRICS
from explorer.methods.controls import SANITY_CONTROLS

_PREAMBLE = r"% Needs \usepackage{booktabs}."
_UNICODE = "% Some names need XeLaTeX or LuaLaTeX, with a font that has their characters."
_SPECIAL = {
    **{character: rf"\{character}" for character in "&%$#_{}"},
    **{character: f"${character}$" for character in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "–": "--",
    "−": "$-$",
    "±": r"$\pm$",
    "†": r"$^\dagger$",
    "‡": r"$^\ddagger$",
    "λ": r"$\lambda$",
    **{c: rf"$\{unicodedata.name(c).split()[-1].lower()}$" for c in "αβγδεζηθικμνξπρστυφχψω"},
}
# In \footnotesize, as much as a column of 3.25 inches holds.
_LETTERS_A_COLUMN = 60


def escaped(text: str) -> str:
    """Escape text for LaTeX, and spell its Greek letters and symbols as commands."""
    return "".join(_SPECIAL.get(character, character) for character in text)


def benchmark_latex(
    comparison: Comparison, *, with_paper: bool = False, intervals: bool = True
) -> str:
    """Return a LaTeX table of the scores and, if methods are compared, one of differences."""
    tables = [_scores_table(comparison, with_paper, intervals)]
    if comparison.differing_metrics:
        tables.append(_differences_table(comparison, intervals))
    text = "\n\n".join(tables)
    beyond_pdflatex = any(character > "ÿ" for character in text)
    return "\n".join([_PREAMBLE, _UNICODE, text, ""] if beyond_pdflatex else [_PREAMBLE, text, ""])


def sanity_latex(rows: Sequence[SanityRow]) -> str:
    """Return the sanity check as a LaTeX tabular, with a row for each surrogate."""
    groups = ["", *(rf"\multicolumn{{3}}{{c}}{{{c.title}}}" for c in SANITY_CONTROLS), "", ""]
    titles = list(map(escaped, sanity_titles()))
    body = [list(map(escaped, sanity_cells(row))) for row in rows]
    return "\n".join([_PREAMBLE, *_tabular([groups, titles], [body]), ""])


def _scores_table(comparison: Comparison, with_paper: bool, intervals: bool) -> str:
    metrics = comparison.metrics
    papers = [metric for metric in metrics if with_paper and metric in paper.TABLE_4A["ice"]]

    def cells(entry: Entry) -> list[Cell]:
        ours = [score_cell(comparison, entry, metric) for metric in metrics]
        return [*ours, *(_papers_cell(entry.row, metric) for metric in papers)]

    header = [["Method", *(_title(metric, arrow=True) for metric in (*metrics, *papers))]]
    if papers:
        spans = ((len(metrics), "Measured here"), (len(papers), f"{paper.CITATION}, Table 4a"))
        header.insert(0, ["", *(rf"\multicolumn{{{n}}}{{c}}{{{text}}}" for n, text in spans)])
    sentences = [
        f"Faithfulness (SURF) at K = {', '.join(map(str, comparison.ks))} concepts, as means over "
        f"N = {comparison.images:,} held-out images"
        + (", with 95% bootstrap intervals over images." if intervals else "."),
        comparison.seeds_note,
    ]
    if fitted_note(comparison.rows):
        sentences.append(fitted_note(comparison.rows))
    if len(contenders(comparison)) > 1:
        sentences.append("The best in each column is in bold.")
    if any(row.control for row in comparison.rows):
        sentences.append("Controls stand last and are not ranked.")
    if marks_note(comparison.rows):
        sentences.append(marks_note(comparison.rows))
    if comparison.note:
        sentences.append(comparison.note)
    if papers:
        sentences.append(f"The figures of {paper.CITATION} are for their own model.")
    bodies = _bodies(comparison, comparison.entries, cells, intervals)
    wide = _width_in_letters(comparison, comparison.entries, cells, intervals) > _LETTERS_A_COLUMN
    return _captioned_table(_tabular(header, bodies), sentences, "tab:surf", wide or bool(papers))


def _differences_table(comparison: Comparison, intervals: bool) -> str:
    entries, metrics = comparison.compared, comparison.differing_metrics

    def cells(entry: Entry) -> list[Cell]:
        return [difference_cell(entry, metric) for metric in metrics]

    header = [["Method", *(rf"$\Delta$ {_title(metric, arrow=False)}" for metric in metrics)]]
    note = comparison.differences_note
    if not intervals:
        note = note.replace(", with 95% bootstrap intervals", "")
    sentences = ["Paired differences.", note, f"Bold marks p < {LEVEL}."]
    tabular = _tabular(header, _bodies(comparison, entries, cells, intervals))
    wide = _width_in_letters(comparison, entries, cells, intervals) > _LETTERS_A_COLUMN
    return _captioned_table(tabular, sentences, "tab:surf-differences", wide)


def _papers_cell(row: Row, metric: str) -> Cell:
    theirs = paper.TABLE_4A.get(row.method) if row.k == paper.K else None
    return Cell(figure=METRICS[metric].number(theirs[metric])) if theirs else Cell()


def _title(metric: str, arrow: bool) -> str:
    title = escaped(METRICS[metric].short_title)
    direction = r"$\downarrow$" if METRICS[metric].lower_is_better else r"$\uparrow$"
    return f"{title}\\,{direction}" if arrow else title


def _bodies(
    comparison: Comparison,
    entries: Sequence[Entry],
    cells_of: Callable[[Entry], list[Cell]],
    intervals: bool,
) -> list[list[list[str]]]:
    """The methods' lines and the controls'. Intervals have a line of their own, to save width."""
    methods: list[list[str]] = []
    controls: list[list[str]] = []
    for entry in entries:
        row, cells = entry.row, cells_of(entry)
        name = marked_title(comparison, row)
        lines = controls if row.control else methods
        # In braces, since a line that starts with [ or * would be read as part of the last \\.
        lines.append([f"{{{escaped(name)}}}", *map(_figure, cells)])
        if intervals:
            lines.append(["", *(_in_small_type(cell.interval) for cell in cells)])
    return [lines for lines in (methods, controls) if lines]


def _figure(cell: Cell) -> str:
    figure = escaped(cell.figure.replace("-", "−"))
    figure = rf"\textbf{{{figure}}}" if cell.strong else figure
    return rf"{figure}\,{_in_small_type(cell.aside)}" if cell.aside else figure


def _in_small_type(text: str) -> str:
    return rf"{{\scriptsize {escaped(text.replace('-', '−'))}}}" if text else ""


def _width_in_letters(
    comparison: Comparison,
    entries: Sequence[Entry],
    cells_of: Callable[[Entry], list[Cell]],
    intervals: bool,
) -> float:
    """Roughly how many letters wide the table is."""

    def width(cell: Cell) -> float:
        below = 0.8 * len(cell.interval) if intervals else 0
        return 1.5 + max(10, len(cell.figure) + 0.9 * len(cell.aside), below)

    columns = zip(*map(cells_of, entries), strict=True)
    names = max(len(comparison.title(entry.row)) for entry in entries)
    return names + sum(max(map(width, column)) for column in columns)


def _tabular(header: list[list[str]], bodies: list[list[list[str]]]) -> list[str]:
    def lines(rows: list[list[str]]) -> list[str]:
        return [" & ".join(cells) + r" \\" for cells in rows]

    return [
        rf"\begin{{tabular}}{{@{{}}l{'r' * (len(header[-1]) - 1)}@{{}}}}",
        r"\toprule",
        *lines(header),
        *(line for body in bodies for line in (r"\midrule", *lines(body))),
        r"\bottomrule",
        r"\end{tabular}",
    ]


def _captioned_table(tabular: list[str], sentences: Sequence[str], label: str, wide: bool) -> str:
    """A `wide` table spans both columns of a paper."""
    environment = "table*" if wide else "table"
    return "\n".join(
        [
            rf"\begin{{{environment}}}[t]",
            rf"\caption{{{escaped(' '.join(sentences))}}}",
            rf"\label{{{label}}}",
            r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
            *tabular,
            rf"\end{{{environment}}}",
        ]
    )
