"""Which of a table's columns hold the labels, and whether as classes, attributes or amounts."""

from collections.abc import Collection, Sequence

from explorer.data.labels.listing import folded
from explorer.data.labels.table import Table
from explorer.data.labels.values import MISSING, NUMBER, as_number, attribute_meanings, plain
from explorer.data.output_types import TaskKind, asked_type
from explorer.errors import UserError
from explorer.option_names import option

_CLASS_COLUMNS = (
    *("class name", "label name", "class", "label", "labels", "category", "species"),
    *("breed", "dx", "diagnosis", "class id", "label id", "category id"),
    *("tags", "finding labels", "choice"),
)
_INDEX_COLUMNS = ("", "id", "index", "image id", "unnamed: 0", "#")


def is_row_number(title: str) -> bool:
    """Return whether a column of this title only numbers the rows, as pandas' index does."""
    return folded(title) in ("", "index", "unnamed: 0", "#")


def asked_columns(table: Table, asked: Sequence[str]) -> list[int]:
    names = list(map(folded, table.header))
    for name in asked:
        if folded(name) not in names:
            raise UserError(f"There is no column {name!r}; choose from {', '.join(table.header)}.")
    places = (table.header.index(n) if n in table.header else names.index(folded(n)) for n in asked)
    return list(dict.fromkeys(places))


def evident_columns(table: Table, task: TaskKind | None, used: Collection[int]) -> list[int]:
    """A column with a class's usual name, or the yes-or-no columns if most are, or else all."""
    names = list(map(folded, table.header))
    usable = [
        column
        for column, name in enumerate(names)
        if column not in used
        and name not in _INDEX_COLUMNS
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


def evident_task(table: Table, columns: Sequence[int]) -> TaskKind:
    cells, names = distinct_cells(table, columns) - MISSING, [table.header[c] for c in columns]
    if len(columns) > 1:
        if all(mostly_answers(table, column) for column in columns):
            return "attributes"
        raise UserError(
            f"It is unclear what to predict from the columns {', '.join(names)}; say with "
            f"{option('--columns')} and {option('--task')}."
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
        f"The column {names[0]!r} holds whole numbers, which could be classes or amounts; say "
        f"which with {option('--task')} classes, attributes or regression."
    )


def distinct_cells(table: Table, columns: Sequence[int]) -> set[str]:
    """In their plain form."""
    return {plain(cell) for column in columns for cell in table.counts[column]}


def holds_answers(table: Table, columns: Sequence[int]) -> bool:
    cells = distinct_cells(table, columns)
    return cells <= attribute_meanings(cells).keys()


def mostly_answers(table: Table, column: int) -> bool:
    """So that one mistyped answer is refused by its line, and does not drop its column."""
    meanings = attribute_meanings(distinct_cells(table, [column]))
    answers = sum(n for cell, n in table.counts[column].items() if plain(cell) in meanings)
    return answers > 0.8 * len(table.rows)
