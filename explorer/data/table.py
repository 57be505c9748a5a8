"""A CSV of image paths and labels, as people and spreadsheets save it."""

import csv
import io
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from explorer.data.listing import folded, is_image_name
from explorer.errors import UserError

MAX_TABLE_MEGABYTES = 100
_SEPARATORS = ",;\t|"


@dataclass(frozen=True)
class Table:
    """`rows` name an image in `path_column`; `strays` are other rows among them. Both by line."""

    header: list[str]
    path_column: int
    rows: dict[int, list[str]]
    strays: dict[int, list[str]]


def read_table(path: Path) -> Table:
    text = _text(path)
    try:
        separator = max(_SEPARATORS, key=lambda each: _image_rows(text[:65536], each))
        rows = _rows(text, separator)
    except csv.Error as error:
        raise UserError(f"{path} is not a CSV file ({error}); save it as CSV.") from error
    places = Counter(
        i for row in rows.values() for i, cell in enumerate(row) if is_image_name(cell)
    )
    if not places:
        raise UserError(f"No column of {path} names image files; add one with each image's path.")
    ((column, _),) = places.most_common(1)
    named = {n: row for n, row in rows.items() if len(row) > column and is_image_name(row[column])}
    first, width = min(named), max(map(len, named.values()))

    # Titles may stand above the header, and a row of units below it.
    above = [row for n, row in rows.items() if n < first and len(row) > column and row[column]]
    header = max(reversed(above), key=lambda row: sum(map(bool, row)), default=[])
    if sum(map(bool, header)) < 2:
        header = [f"column {number + 1}" for number in range(width)]
    for line, row in named.items():
        if any(row[len(header) :]):
            raise UserError(
                f"Line {line} of {path} has more values than the header has names; put quotes "
                f"around any value that holds {separator!r}."
            )
    repeated = list(map(folded, header))
    return Table(
        header,
        column,
        {line: row + [""] * (len(header) - len(row)) for line, row in named.items()},
        {
            line: row
            for line, row in rows.items()
            if line > first and line not in named and list(map(folded, row)) != repeated
        },
    )


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_TABLE_MEGABYTES * 2**20:
            raise UserError(f"{path} is over {MAX_TABLE_MEGABYTES} MB; list fewer images.")
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise UserError(f"Cannot read {path} ({error.strerror}); check the path.") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text; save it as CSV UTF-8.") from error


def _rows(text: str, separator: str) -> dict[int, list[str]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    return {line: row for line, row in rows if any(row)}


def _image_rows(text: str, separator: str) -> int:
    rows = _rows(text, separator).values()
    return sum(len(row) > 1 and any(map(is_image_name, row)) for row in rows)
