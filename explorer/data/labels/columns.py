"""What a table's columns hold: classes, attributes, tags, targets or the split."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from explorer.data.labels.listing import Reading, folded
from explorer.data.labels.spelling import label_key, some
from explorer.data.labels.table import Table
from explorer.data.labels.values import (
    ANSWERS,
    MISSING,
    NUMBER,
    as_number,
    attribute_meanings,
    plain,
)
from explorer.data.output_types import TaskKind, asked_type
from explorer.data.splits.split_names import other_words, part_named
from explorer.errors import UserError
from explorer.option_names import option

_CLASS_COLUMNS = (
    *("class name", "label name", "class", "label", "labels", "category", "species"),
    *("breed", "dx", "diagnosis", "class id", "label id", "category id"),
    *("tags", "finding labels", "choice", "classid"),
)
_ID_COLUMNS = ("id", "image id")

_TAG_COLUMNS = ("tags", "tag list")
_MARKS = "|;"
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")

_SURE_NAMES = ("split", "partition", "eval partition", "data split", "splits")
_LIKELY_NAMES = ("subset", "set", "usage", "phase")
# These as often say where an image came from.
_POSSIBLE_NAMES = ("data set", "dataset")


class SplitColumn(NamedTuple):
    """A column that holds the split: the part for each of its cells, and a `note` that says so."""

    column: int
    parts: dict[str, str]
    note: str


def is_row_number(title: str) -> bool:
    """Return whether a column of this title only numbers the rows, as pandas' index does."""
    return folded(title) in ("", "index", "unnamed: 0", "#")


def class_titles_among(titles: Sequence[str]) -> list[str]:
    """Return those titles that are usual for a column of classes, the likeliest first."""
    return [title for name in _CLASS_COLUMNS for title in titles if folded(title) == name]


def has_columns(table: Table, asked: Sequence[str]) -> bool:
    """Return whether the table has all of these columns."""
    return all(_column_index(table, name) is not None for name in asked)


def asked_columns(table: Table, asked: Sequence[str]) -> list[int]:
    """Return the places of the columns with these titles or, without a header, these numbers."""
    places = {name: _column_index(table, name) for name in asked}
    for name in (name for name in asked if places[name] is None):
        raise UserError(f"There is no column {name!r}; choose from {', '.join(table.header)}.")
    return list(dict.fromkeys(place for place in places.values() if place is not None))


def _column_index(table: Table, name: str) -> int | None:
    if name in table.header:
        return table.header.index(name)
    names, wanted = list(map(folded, table.header)), folded(name)
    wanted = wanted if table.has_header or wanted in names else f"column {wanted}"
    return names.index(wanted) if wanted in names else None


def evident_columns(table: Table, task: TaskKind | None, used: Collection[int]) -> list[int]:
    """Return a column with a class's usual name, or the yes-or-no ones if most are, or else all."""
    names = list(map(folded, table.header))
    usable = [
        column
        for column, name in enumerate(names)
        if column not in used
        and not (is_row_number(name) or name in _ID_COLUMNS)
        and distinct_cells(table, [column]) - MISSING
    ]
    usual = [column for name in _CLASS_COLUMNS for column in usable if names[column] == name]
    names_tags = task == "attributes" and not holds_answers(table, usual[:1])
    if usual and (asked_type(task).exclusive or names_tags):
        return usual[:1]
    answers = [column for column in usable if holds_answers(table, [column])]
    if asked_type(task).discrete and len(answers) > 1 and 2 * len(answers) >= len(usable):
        return [c for c in usable if c in answers or mostly_answers(table, c)]
    return usable


def evident_task(table: Table, columns: Sequence[int], source: str, are_asked: bool) -> TaskKind:
    """Return the task that these label columns are for, or refuse to guess it."""
    cells, names = distinct_cells(table, columns) - MISSING, [table.header[c] for c in columns]
    if len(columns) > 1:
        if all(mostly_answers(table, column) for column in columns):
            return "attributes"
        remedy = f"choose with {option('--columns')}"
        if are_asked:
            remedy = f"name only one, or give {option('--task regression')} if they are targets"
        raise UserError(
            f"It is unclear what to predict from the columns {some(map(repr, names), 12)} of "
            f"{source}; {remedy}."
        )
    numbers = [as_number(cell) for cell in cells if NUMBER.fullmatch(cell)]
    if 2 * len(numbers) <= len(cells):
        return "classes"
    if not all(number.is_integer() for number in numbers):
        return "regression"
    # Lists without a header, such as ImageNet's, number their classes from 0 or 1.
    numbered = min(numbers) in (0, 1) and max(numbers) - min(numbers) == len(numbers) - 1
    is_class_list = not table.has_header and numbered and 2 * len(numbers) <= len(table.rows)
    if folded(*names) in _CLASS_COLUMNS or is_class_list:
        return "classes"
    raise UserError(
        f"The column {names[0]!r} of {source} holds whole numbers, which could be classes or "
        f"regression targets; say which with {option('--task')} classes, attributes or regression."
    )


def distinct_cells(table: Table, columns: Sequence[int]) -> set[str]:
    """Return the different cells of these columns, in their plain form."""
    return {plain(cell) for column in columns for cell in table.counts[column]}


def holds_answers(table: Table, columns: Sequence[int]) -> bool:
    """Return whether every cell of these columns is a yes, a no or unknown."""
    cells = distinct_cells(table, columns)
    return cells <= attribute_meanings(cells).keys()


def mostly_answers(table: Table, column: int) -> bool:
    """Return whether most cells are answers, so that a slip is refused and drops no column."""
    meanings = attribute_meanings(distinct_cells(table, [column]))
    answers = sum(n for cell, n in table.counts[column].items() if plain(cell) in meanings)
    return answers > 0.8 * len(table.rows)


def holds_tags(table: Table, column: int, reading: Reading) -> bool:
    """Return whether a column holds tags. One that might is refused, until the task is given."""
    if mostly_answers(table, column) or reading.task not in (None, "attributes"):
        return False
    if reading.task:
        return True
    cells, title = list(table.counts[column]), table.header[column]
    if folded(title) in _TAG_COLUMNS or any("|" in cell or _is_list(cell) for cell in cells):
        return True
    for separator in ";, ":
        if example := _recombined([_split(cell, separator) for cell in cells]):
            raise UserError(
                f"The column {title!r} has cells such as {separator.join(example)!r}, which "
                "could be several tags or one class; say which with "
                f"{option('--task attributes')} or {option('--task classes')}."
            )
    return False


def read_tags(table: Table, column: int) -> dict[str, list[str]]:
    """Return the tags of each cell. A table with one row for each tag may have spaces in them."""
    cells = list(table.counts[column])
    has_one_a_row = max(table.counts[table.path_column].values()) > 1
    separators = _MARKS if has_one_a_row else f"{_MARKS}, "
    separator = next((each for each in separators if any(each in cell for cell in cells)), "|")
    return {
        cell: _list_items(cell) if _is_list(cell) else _split(cell, separator) for cell in cells
    }


def _is_list(cell: str) -> bool:
    return cell.startswith("[") and cell.endswith("]")


def _list_items(cell: str) -> list[str]:
    quoted = [single or double for single, double in _QUOTED.findall(cell)]
    return quoted or _split(cell[1:-1], "," if "," in cell else " ")


def _split(cell: str, separator: str) -> list[str]:
    return [tag.strip() for tag in cell.split(separator) if plain(tag.strip()) not in MISSING]


def _recombined(cells: Sequence[list[str]]) -> list[str]:
    """Return a cell of several words, if such cells are common and share their words."""
    uses = Counter(word for words in cells for word in set(words))
    alone = {words[0] for words in cells if len(words) == 1}
    mixed = [
        w for w in cells if len(w) > 1 and alone & set(w) and all(uses[each] > 1 for each in w)
    ]
    return mixed[0] if mixed and 3 * len(mixed) >= len(cells) else []


def find_split(table: Table, source: str, labels: Collection[int]) -> SplitColumn | None:
    """Return the column that holds the split, if any. The `labels` columns are passed over."""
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
            _refuse_unknown(table, column, source, worded)
            parts = worded
        elif name in (*_SURE_NAMES, *_LIKELY_NAMES) and all(map(_is_number, counts)):
            if not (parts := _numbered(counts)):
                note = f"The column {title!r} does not hold two or three parts, so it is not used."
                return SplitColumn(column, {}, note)
        elif name in _SURE_NAMES:
            _refuse_unknown(table, column, source, worded)
            parts = worded
        elif not (parts := _flagged(name, counts) or _spelt_out(worded)):
            continue
        meanings = some((f"{cell} is {part}" for cell, part in sorted(parts.items())), 6)
        return SplitColumn(column, parts, f"The split is that of the column {title!r}: {meanings}.")
    return None


def _refuse_unknown(table: Table, column: int, source: str, parts: dict[str, str]) -> None:
    for line, row in table.rows.items():
        if parts.get(row[column]) == "":
            raise UserError(
                f"Line {line} of {source} has the split {row[column]!r}; write train, val or test."
            )


def _is_number(cell: str) -> bool:
    return label_key(cell).isdecimal()


def _numbered(counts: Counter[str]) -> dict[str, str]:
    """Return each number's part. Three rise from train to test; of two, the commoner is train."""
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
    """Return the parts of a column such as "is_train". A bare "train" may be an attribute."""
    part = part_named(name)
    is_flag = other_words(name) == ("is",) or name == "test"
    if not (part and is_flag and all(plain(cell) in ANSWERS for cell in cells)):
        return {}
    opposite = "test" if part == "train" else "train"
    return {cell: part if ANSWERS[plain(cell)] else opposite for cell in cells}


def _spelt_out(parts: dict[str, str]) -> dict[str, str]:
    """Return the parts, if the column holds nothing but "train", "test" and the like."""
    plain = all(part and not other_words(cell) for cell, part in parts.items())
    return parts if plain and len(set(parts.values())) > 1 else {}
