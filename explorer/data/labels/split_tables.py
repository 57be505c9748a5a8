"""Exports that keep a table beside the photos of each split, as Hugging Face's and Roboflow's
do."""

from dataclasses import replace
from pathlib import Path

from explorer.data.labels.listing import Listing, Reading
from explorer.data.labels.spelling import some
from explorer.data.labels.table_labels import list_table
from explorer.data.output_types import asked_type
from explorer.data.splits.split_names import part_named
from explorer.errors import UserError
from explorer.option_names import option

_TABLES = ("metadata.csv", "metadata.jsonl", "metadata.parquet", "_classes.csv")


def list_split_tables(folders: Listing, reading: Reading) -> Listing | None:
    """The tables' images as one listing. None if `folders` has classes, or no such tables."""
    tables = [Path(name) for name in folders.skipped if Path(name).name.lower() in _TABLES]
    is_asked = reading.columns or not asked_type(reading.task).exclusive
    if not tables or (any(entry.label for entry in folders.entries) and not is_asked):
        return None
    parts = {table: list_table(folders.root / table, reading) for table in tables}
    parts = {table: part for table, part in parts.items() if _has_labels(part)}
    if not parts:
        return None
    first, *others = parts.values()
    outputs = list(dict.fromkeys(name for part in parts.values() for name in part.outputs))
    if any(part.task != first.task for part in others):
        raise UserError(
            f"The tables {some(parts)} hold different kinds of label; say which with "
            f"{option('--task')}."
        )

    whole = Listing(folders.root, task=first.task, outputs=outputs, notes=first.notes)
    for table, part in parts.items():
        split = next(filter(None, map(part_named, table.parts[:-1])), "")
        whole.skipped |= {f"{table}, {name}": why for name, why in part.skipped.items()}
        for entry in part.entries:
            given = dict(zip(part.outputs, entry.values, strict=True))
            values = tuple(given.get(name, 0.0 if part.from_tags else None) for name in outputs)
            name = (table.parent / entry.name).as_posix()
            whole.entries.append(
                replace(entry, name=name, values=values, split=entry.split or split)
            )
    named = {entry.name for entry in whole.entries}
    if unnamed := [entry.name for entry in folders.entries if entry.name not in named]:
        whole.notes.append(f"Photos that no table labels are left out: {some(unnamed)}.")
    whole.notes.append(f"The tables are {some(parts, 4)}.")
    return whole


def _has_labels(part: Listing) -> bool:
    """Captions, which differ for every image, are none."""
    labels = [entry.label for entry in part.entries if entry.label]
    are_captions = len(set(labels)) == len(labels) and all(label.count(" ") > 1 for label in labels)
    return bool(part.outputs) or not are_captions
