"""A comparison as plain data, for `benchmark --json` and `--csv`."""

from typing import Any

from explorer.benchmark.comparison import Comparison
from explorer.benchmark.rows import Row
from explorer.figures.tables import records_csv

_DIFFERENCE_ENDINGS = ("difference", "difference_low", "difference_high", "p")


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
    """Return the rows of `benchmark --json`. A difference that was not taken is None."""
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
    """Return the rows of `benchmark --json` as CSV, each with the comparison's note."""
    records = [record | {"note": comparison.note} for record in comparison_records(comparison)]
    return records_csv(records, list(dict.fromkeys(name for record in records for name in record)))
