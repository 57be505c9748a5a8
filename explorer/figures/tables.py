"""Tables as HTML for pages, and as CSV for spreadsheets and scripts."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence

from markupsafe import Markup

from explorer.data.labels.values import as_text
from explorer.figures.markup import macros
from explorer.measures.intervals import Estimate
from explorer.measures.metrics import METRICS


def cell(
    text: str,
    small: str = "",
    css_class: str = "",
    *,
    span: int = 0,
    strong: bool = False,
    aside: str = "",
) -> Markup:
    """Return a table cell. `aside` follows the text, and `small` follows that in smaller type."""
    text, small = _with_minus(text), _with_minus(small)
    return macros("tables").cell("td", text, small, css_class, span, strong, aside)


def heading(text: str, css_class: str = "", span: int = 0) -> Markup:
    """Return a cell that heads a column or a row."""
    return macros("tables").cell("th", text, "", css_class, span, False, "")


def estimate_cell(metric: str, estimate: Estimate, css_class: str = "") -> Markup:
    """Return a cell with a metric's mean, and its interval in smaller type."""
    text = METRICS[metric]
    return cell(text.number(estimate.mean), text.interval(estimate), css_class)


def table(header: Sequence[Sequence[str]], *bodies: Sequence[Sequence[str]]) -> Markup:
    """Return an HTML table from rows of cells. A heavier rule parts one body from the next."""
    return macros("tables").table(header, bodies)


def text_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Markup:
    """Return an HTML table from rows of plain text, each of which starts with its title.

    What follows a figure in brackets is set small.
    """

    def figure(text: str) -> Markup:
        value, _, aside = text.partition(" (")
        return cell(value, aside.removesuffix(")"))

    titles = [heading(header[0], "surf-left"), *map(heading, header[1:])]
    return table([titles], [[heading(title), *map(figure, rest)] for title, *rest in rows])


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Return rows as CSV, with an apostrophe before text that would run as a formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue()


def records_csv(records: Iterable[Mapping[str, object]], columns: Sequence[str]) -> str:
    """Return these columns of the records as CSV, under a header. A missing value is blank."""
    return csv_text([columns, *([record.get(name) for name in columns] for record in records)])


def _with_minus(text: str) -> str:
    """Figures and intervals get a real minus sign, as on a card. Other text keeps its hyphens."""
    return text.replace("-", "−") if re.fullmatch(r"\[?-?[\d.]+(, -?[\d.]+\])?", text) else text
