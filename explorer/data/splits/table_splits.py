"""Finding the column that splits a table into train, validation and test."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from explorer.data.labels.listing import folded
from explorer.data.labels.spelling import label_key, some
from explorer.data.labels.table import Table
from explorer.data.labels.values import ANSWERS, MISSING, plain
from explorer.data.splits.split_names import other_words, part_named
from explorer.errors import UserError

_SURE_NAMES = ("split", "partition", "eval partition", "data split", "splits")
_LIKELY_NAMES = ("subset", "set", "usage", "phase")
# These as often say where an image came from.
_POSSIBLE_NAMES = ("data set", "dataset")


class SplitColumn(NamedTuple):
    """`parts` gives the part for each of the column's cells, and `note` says so in words."""

    column: int
    parts: dict[str, str]
    note: str


def find_split(table: Table, path: Path, labels: Collection[int]) -> SplitColumn | None:
    """Columns that the user named as `labels` are passed over."""
    usual = (*_SURE_NAMES, *_LIKELY_NAMES, *_POSSIBLE_NAMES)
    names = {
        column: folded(name)
        for column, name in enumerate(table.header)
        if column != table.path_column and column not in labels
    }
    for column in sorted(names, key=lambda each: (*usual, names[each]).index(names[each])):
        name, title = names[column], table.header[column]
        counts = Counter({c: n for c, n in table.counts[column].items() if plain(c) not in MISSING})
        worded = {cell: part_named(cell) for cell in counts}
        if name in usual and 2 * sum(counts[c] for c in counts if worded[c]) > counts.total():
            _refuse_unknown(table, column, path, worded)
            parts = worded
        elif name in (*_SURE_NAMES, *_LIKELY_NAMES) and all(map(_is_number, counts)):
            if not (parts := _numbered(counts)):
                note = f"The column {title!r} does not hold two or three parts, so it is not used."
                return SplitColumn(column, {}, note)
        elif name in _SURE_NAMES:
            _refuse_unknown(table, column, path, worded)
            parts = worded
        elif not (parts := _flagged(name, counts) or _spelt_out(worded)):
            continue
        meanings = some((f"{cell} is {part}" for cell, part in sorted(parts.items())), 6)
        return SplitColumn(column, parts, f"The split is that of the column {title!r}: {meanings}.")
    return None


def _refuse_unknown(table: Table, column: int, path: Path, parts: dict[str, str]) -> None:
    for line, row in table.rows.items():
        if parts.get(row[column]) == "":
            raise UserError(
                f"Line {line} of {path} has the split {row[column]!r}; write train, val or test."
            )


def _is_number(cell: str) -> bool:
    return label_key(cell).isdecimal()


def _numbered(counts: Counter[str]) -> dict[str, str]:
    """Three numbers rise from train to test. Of two, the commoner is train. More are folds."""
    sizes = Counter(int(label_key(cell)) for cell in counts.elements())
    if len(sizes) == 3:
        parts = dict(zip(sorted(sizes), ("train", "validation", "test"), strict=True))
    elif len(sizes) == 2:
        order = sorted(sizes, key=lambda number: (-sizes[number], number))
        parts = dict(zip(order, ("train", "test"), strict=True))
    else:
        return {}
    return {cell: parts[int(label_key(cell))] for cell in counts}


def _flagged(name: str, cells: Collection[str]) -> dict[str, str]:
    """A yes-or-no column such as "is_training_image". A bare "train" may be an attribute."""
    part = part_named(name)
    is_flag = other_words(name) == ("is",) or name == "test"
    if not (part and is_flag and all(plain(cell) in ANSWERS for cell in cells)):
        return {}
    opposite = "test" if part == "train" else "train"
    return {cell: part if ANSWERS[plain(cell)] else opposite for cell in cells}


def _spelt_out(parts: dict[str, str]) -> dict[str, str]:
    """A column of any name that holds nothing but "train", "test" and the like."""
    plain = all(part and not other_words(cell) for cell, part in parts.items())
    return parts if plain and len(set(parts.values())) > 1 else {}
