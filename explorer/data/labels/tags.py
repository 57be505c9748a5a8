"""A column that names each image's attributes: several in a cell, or one a row."""

import re
from collections import Counter
from collections.abc import Sequence

from explorer.data.labels.label_columns import mostly_answers
from explorer.data.labels.listing import Reading, folded
from explorer.data.labels.table import Table
from explorer.data.labels.values import MISSING, plain
from explorer.errors import UserError
from explorer.option_names import option

_MARKS = "|;"
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
_TAG_COLUMNS = ("tags", "tag list")


def holds_tags(table: Table, column: int, reading: Reading) -> bool:
    """Whether it is a column of tags. Words that might be are refused, until the task is given."""
    if mostly_answers(table, column) or reading.task not in (None, "attributes"):
        return False
    if reading.task or not reading.asks:
        return bool(reading.task)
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
    """The tags of each cell of the column. A table with one row a tag may have spaces in tags."""
    cells = list(table.counts[column])
    has_one_a_row = max(table.counts[table.path_column].values()) > 1
    separators = _MARKS if has_one_a_row else f"{_MARKS}, "
    separator = next((each for each in separators if any(each in cell for cell in cells)), "|")
    return {cell: _listed(cell) if _is_list(cell) else _split(cell, separator) for cell in cells}


def _is_list(cell: str) -> bool:
    return cell.startswith("[") and cell.endswith("]")


def _listed(cell: str) -> list[str]:
    quoted = [single or double for single, double in _QUOTED.findall(cell)]
    return quoted or _split(cell[1:-1], "," if "," in cell else " ")


def _split(cell: str, separator: str) -> list[str]:
    return [tag.strip() for tag in cell.split(separator) if plain(tag.strip()) not in MISSING]


def _recombined(cells: Sequence[list[str]]) -> list[str]:
    """A cell of several words, if such cells are common and made of words that others have too."""
    uses = Counter(word for words in cells for word in set(words))
    alone = {words[0] for words in cells if len(words) == 1}
    mixed = [
        w for w in cells if len(w) > 1 and alone & set(w) and all(uses[each] > 1 for each in w)
    ]
    return mixed[0] if mixed and 3 * len(mixed) >= len(cells) else []
