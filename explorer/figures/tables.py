"""Tables as HTML for pages, and as CSV for spreadsheets and scripts."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from markupsafe import Markup

from explorer.benchmark.comparison import Comparison
from explorer.benchmark.rows import Row
from explorer.data.labels.spreadsheet_text import as_text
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
    """`aside` follows the text, and `small` follows that in smaller type."""
    return macros("tables").cell("td", text, small, css_class, span, strong, aside)


def heading(text: str, css_class: str = "", span: int = 0) -> Markup:
    return macros("tables").cell("th", text, "", css_class, span, False, "")


def estimate_cell(metric: str, estimate: Estimate, css_class: str = "") -> Markup:
    text = METRICS[metric]
    return cell(text.number(estimate.mean), text.interval(estimate), css_class)


def table(header: Sequence[Sequence[str]], *bodies: Sequence[Sequence[str]]) -> Markup:
    """From rows of cells. A heavier rule parts one body from the next."""
    return macros("tables").table(header, bodies)


def text_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Markup:
    """Each row starts with its title. What follows a figure in brackets is set small."""

    def figure(text: str) -> Markup:
        value, _, aside = text.partition(" (")
        return cell(value, aside.removesuffix(")"))

    titles = [heading(header[0], "surf-left"), *map(heading, header[1:])]
    return table([titles], [[heading(title), *map(figure, rest)] for title, *rest in rows])


_DIFFERENCE_ENDINGS = ("difference", "difference_low", "difference_high", "p")


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Text that a spreadsheet would run as a formula is marked as text with an apostrophe."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue()


def records_csv(records: Iterable[Mapping[str, object]], columns: Sequence[str]) -> str:
    return csv_text([columns, *([record.get(name) for name in columns] for record in records)])


def benchmark_record(row: Row) -> dict[str, Any]:
    """Return one row as plain data. What was not measured, or does not apply, is None."""
    record: dict[str, Any] = {"method": row.method, "k": row.k}
    for name in dict.fromkeys([*row.summary.measured, *row.summary.metrics]):
        mean, low, high = row.summary.metrics[name]
        record |= {name: mean, f"{name}_low": low, f"{name}_high": high}
    record |= {name: record.get(name) for name in ("mistakes_top1", "picture_match", "stability")}
    record |= {"directions": row.summary.directions, **row.summary.facts}
    total, per_class = row.fitted or (None, None)
    record |= {"fitted_images": total, "fitted_images_per_class": per_class}
    return record | {"reads_head": row.reads_head, "has_offset": row.summary.has_offset}


def comparison_records(comparison: Comparison) -> list[dict[str, Any]]:
    """The rows of `benchmark --json`. A difference that was not taken is None."""
    records = []
    for entry in comparison.entries:
        record = benchmark_record(entry.row)
        if comparison.seeds > 1:
            record["seeds"] = comparison.seeds
            record |= {f"{name}_sd": spread for name, spread in entry.spread.items()}
        if comparison.against:
            record |= {"against": comparison.against, "against_k": entry.against_k}
            for name in entry.row.summary.measured:
                values = entry.differences.get(name, [None] * len(_DIFFERENCE_ENDINGS))
                keys = (f"{name}_{ending}" for ending in _DIFFERENCE_ENDINGS)
                record |= dict(zip(keys, values, strict=True))
        records.append(record)
    return records


def comparison_csv(comparison: Comparison) -> str:
    records = [record | {"note": comparison.note} for record in comparison_records(comparison)]
    return records_csv(records, list(dict.fromkeys(name for record in records for name in record)))
