"""Numbers as CSV, for spreadsheets and scripts."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from explorer.figures.wording import texts_of
from explorer.workspace.explained_image import Reading
from explorer.workspace.scoreboard import Row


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
    record: dict[str, Any] = {"method": row.method.name, "k": row.k}
    for name in dict.fromkeys([*texts_of(row.summary), *row.summary.metrics]):
        mean, low, high = row.summary.metrics[name]
        record |= {name: mean, f"{name}_low": low, f"{name}_high": high}
    record |= {name: record.get(name) for name in ("distinctness", "stability")}
    return record | {"directions": row.summary.directions, **row.summary.facts}


def benchmark_csv(rows: Sequence[Row]) -> str:
    records = [benchmark_record(row) for row in rows]
    header = list(dict.fromkeys(name for record in records for name in record))
    return csv_text([header, *([record.get(name, "") for name in header] for record in records)])


def explanation_csv(readings: Sequence[Reading], targets: Sequence[int]) -> str:
    """One number a row: each term of these classes' sums, then every class's outputs."""
    rows: list[Sequence[object]] = [("method", "k", "class", "quantity", "concept", "value")]
    for reading in readings:
        classes, lead = reading.workspace.images.classes, (reading.method.name, reading.k)
        for target in targets:
            explanation = reading.explanation(target)
            titles = reading.labels(target).titles(explanation.concepts)
            rows.append((*lead, classes[target], "bias", "", explanation.bias))
            rows += [
                (*lead, classes[target], "contribution", title, value)
                for title, value in zip(titles, explanation.contributions.tolist(), strict=True)
            ]
        kind = reading.outputs
        logits = {"model": reading.model_logits, "surrogate": reading.surrogate_logits}
        outputs = {f"{whose}_{kind.quantity}": values for whose, values in logits.items()}
        if kind.discrete:
            outputs |= {
                f"{whose}_probability": kind.probabilities(y) for whose, y in logits.items()
            }
        rows += [
            (*lead, classes[target], quantity, "", float(values[target]))
            for target in reading.ranking
            for quantity, values in outputs.items()
        ]
    return csv_text(rows)
