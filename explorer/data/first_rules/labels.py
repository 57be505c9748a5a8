"""What a table's columns mean: classes, yes-or-no attributes, or numbers to predict."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from explorer.data.first_rules.folders import SPLITS, walk
from explorer.data.listing import Entry, Listing, folded
from explorer.data.output_types import TaskKind, asked_type, output_type_named
from explorer.data.table import Table, read_table
from explorer.errors import UserError

_CLASS_COLUMNS = ("class name", "label name", "class", "label", "labels", "category", "species")
_SPLIT_COLUMNS = ("split", "subset", "set", "partition", "data set", "dataset")
_INDEX_COLUMNS = ("", "id", "index", "image id", "unnamed: 0", "#")
_ANSWERS = {
    **dict.fromkeys(("1", "1.0", "1,0", "+1", "true", "yes", "y", "t"), 1.0),
    **dict.fromkeys(("0", "0.0", "0,0", "-1", "false", "no", "n", "f"), 0.0),
}
_MISSING = ("", "n/a", "#n/a", "na", "nan", "null", "-", "?")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,2})?")
_COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def list_table(path: Path, task: TaskKind | None = None, columns: Sequence[str] = ()) -> Listing:
    """Paths are relative to the table's folder. Without `task` or `columns`, they are inferred."""
    table = read_table(path)
    names = list(map(folded, table.header))
    split = next((names.index(name) for name in _SPLIT_COLUMNS if name in names), None)
    chosen = _label_columns(table, columns, task, split)
    task = task or _evident_task(table, chosen)
    kind = output_type_named(task)
    if len(chosen) > 1 and kind.exclusive:
        raise UserError(f"{path} has several label columns; choose one with --columns.")
    if not chosen and not kind.exclusive:
        raise UserError(f"{path} has no column of values; add one beside the paths.")

    outputs = [] if kind.exclusive else [table.header[column] for column in chosen]
    if len(set(map(folded, outputs))) < len(outputs):
        raise UserError(f"Two columns of {path} have the same name; rename one.")
    listing, finder = Listing(path.parent, [], task, outputs, rules=1), _Finder(path.parent)
    for line, row in table.strays.items():
        listing.skipped[f"line {line}"] = f"It names no image: {', '.join(row)[:80]}"
    entries: dict[str, Entry] = {}
    for line, row in table.rows.items():
        where, cells = f"Line {line} of {path}", [row[column] for column in chosen]
        name = finder.find(row[table.path_column])
        if any(cell.casefold() in _MISSING for cell in cells):
            listing.skipped[name] = f"Line {line} lacks a label."
            continue
        part = "" if split is None else folded(row[split])
        if part and part not in SPLITS:
            raise UserError(f"{where} has the split {part!r}; write train, val or test.")
        values = () if kind.exclusive else tuple(_value(cell, task, where) for cell in cells)
        entry = Entry(name, "" if values else "".join(cells), values, SPLITS.get(part, ""))
        if entries.setdefault(name, entry) != entry:
            raise UserError(f"{where} labels {name} differently from an earlier line; remove one.")
    listing.entries = list(entries.values())
    return listing


def _label_columns(
    table: Table, asked: Sequence[str], task: TaskKind | None, split: int | None
) -> list[int]:
    names = list(map(folded, table.header))
    for name in asked:
        if folded(name) not in names:
            raise UserError(f"There is no column {name!r}; choose from {', '.join(table.header)}.")
    if asked:
        return list(dict.fromkeys(names.index(folded(name)) for name in asked))
    usable = [
        column
        for column, name in enumerate(names)
        if column not in (table.path_column, split)
        and name not in _INDEX_COLUMNS
        and _cells(table, [column])
    ]
    usual = [column for name in _CLASS_COLUMNS for column in usable if names[column] == name]
    return usual[:1] if usual and asked_type(task).exclusive else usable


def _cells(table: Table, columns: Sequence[int]) -> set[str]:
    cells = {row[column].casefold() for row in table.rows.values() for column in columns}
    return cells.difference(_MISSING)


def _evident_task(table: Table, columns: Sequence[int]) -> TaskKind:
    cells, names = _cells(table, columns), [table.header[column] for column in columns]
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    if len(columns) > 1:
        if cells <= _ANSWERS.keys():
            return "attributes"
        raise UserError(
            f"It is unclear what to predict from the columns {', '.join(names)}; say with "
            "--columns and --task."
        )
    if 2 * len(numbers) <= len(cells):
        return "classes"
    if not all(float(number.replace(",", ".")).is_integer() for number in numbers):
        return "regression"
    if folded(*names) in _CLASS_COLUMNS:
        return "classes"
    raise UserError(
        f"The column {names[0]!r} holds whole numbers, which could be classes or amounts; say "
        "which with --task classes, attributes or regression."
    )


def _value(cell: str, task: TaskKind, where: str) -> float:
    cell = cell.replace("−", "-")
    if output_type_named(task).discrete:
        if cell.casefold() not in _ANSWERS:
            raise UserError(f"{where} has {cell!r} for an attribute; write 1 or 0, or yes or no.")
        return _ANSWERS[cell.casefold()]
    if not _NUMBER.fullmatch(cell) or _COULD_BE_THOUSANDS.fullmatch(cell):
        raise UserError(f"{where} has {cell!r}; write a plain number, such as 1234.5.")
    return float(cell.replace(",", "."))


class _Finder:
    """Finds a file as typed, or else the only one whose path ends that way in any letter case."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def find(self, written: str) -> str:
        path = PurePosixPath(written.replace("\\", "/"))
        if os.path.isfile(self._root / path):  # noqa: PTH113, since Path's raises on a long name
            return Path(os.path.relpath(self._root / path, self._root)).as_posix()
        wanted = _caseless(f"/{path}")
        matches = [
            name
            for name in self._by_file_name[_caseless(path.name)]
            if wanted.endswith(ending := _caseless(f"/{name}")) or ending.endswith(wanted)
        ]
        return matches[0] if len(matches) == 1 else str(path)

    @cached_property
    def _by_file_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for parts, files in walk(self._root):
            for file in files:
                found[_caseless(file)].append("/".join((*parts, file)))
        return found


def _caseless(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()
