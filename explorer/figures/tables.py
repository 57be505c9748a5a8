"""Numbers as CSV, for spreadsheets and scripts."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from explorer.views.scores import Row
from explorer.views.wording import texts_of


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Text that a spreadsheet would run as a formula is marked as text with an apostrophe."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [
            f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell
            for cell in row
        ]
        for row in rows
    )
    return text.getvalue()


def benchmark_record(row: Row) -> dict[str, Any]:
    record: dict[str, Any] = {"method": row.method, "k": row.k}
    for name in dict.fromkeys([*texts_of(row.summary), *row.summary.metrics]):
        mean, low, high = row.summary.metrics[name]
        record |= {name: mean, f"{name}_low": low, f"{name}_high": high}
    record |= {name: record.get(name) for name in ("distinctness", "stability")}
    return record | {"directions": row.summary.directions, **row.summary.facts}


def benchmark_csv(rows: Sequence[Row]) -> str:
    records = [benchmark_record(row) for row in rows]
    header = list(dict.fromkeys(name for record in records for name in record))
    return csv_text([header, *([record.get(name, "") for name in header] for record in records)])
