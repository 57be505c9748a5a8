"""A table of images and labels, as people, spreadsheets and public data sets save it."""

import csv
import io
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeAlias
from zipfile import BadZipFile

from explorer.data.labels.listing import folded, is_image_name
from explorer.data.labels.spreadsheet_text import unmarked
from explorer.errors import UserError

MAX_TABLE_MEGABYTES = 100
_SEPARATORS = ",;\t|"
_SAMPLE_CHARACTERS = 65536

Rows: TypeAlias = dict[int, list[str]]
IsImage: TypeAlias = Callable[[str], bool]


@dataclass(frozen=True)
class Table:
    """`rows` name an image in `path_column`; `strays` are other rows among them. Both by line."""

    header: list[str]
    path_column: int
    rows: Rows
    strays: Rows
    has_header: bool

    @cached_property
    def counts(self) -> list[Counter[str]]:
        """How often each column holds each cell."""
        rows = self.rows.values()
        return [Counter(row[column] for row in rows) for column in range(len(self.header))]


def read_table(path: Path, is_found: IsImage | None = None) -> Table:
    """With `is_found`, which knows the images on disk, bare IDs and spaces are understood too."""
    text = table_text(path)
    try:
        separator, by_id = _layout(text[:_SAMPLE_CHARACTERS], is_found)
        rows = _rows(text, separator)
    except csv.Error as error:
        raise UserError(f"{path} is not a CSV file ({error}); save it as CSV.") from error
    if not rows:
        raise UserError(f"{path} is empty; give it a row for each image.")
    if separator == " " and is_found:
        rows = _rejoined(rows, is_found)
    column = _path_column(rows, is_found if by_id else None)
    if column is None:
        raise UserError(
            f"No column of {path} names image files; give each image a row with its path, or put "
            "the table above the images that its IDs name."
        )
    named = _naming_images(rows, column, is_found, by_id)
    first, width = min(named), max(map(len, named.values()))

    # Titles may stand above the header, and a row of units below it.
    above = [n for n, row in rows.items() if n < first and len(row) > column and row[column]]
    if separator == " ":
        above = [line for line in above if width - 1 <= len(rows[line]) <= width]
    # An ID whose file is missing looks like a header too, but comes after it.
    top = max(above if by_id else above[::-1], key=lambda n: sum(map(bool, rows[n])), default=0)
    header = rows.get(top, [])
    if separator == " " and column == 0 and len(header) == width - 1 and width > 2:
        header = ["file", *header]
    has_header = sum(map(bool, header)) > 1
    if not has_header:
        header = [f"column {number + 1}" for number in range(width)]
    for line, row in named.items():
        if any(row[len(header) :]):
            raise UserError(
                f"Line {line} of {path} has more values than the header has names; put quotes "
                f"around any value that holds {separator!r}."
            )
    repeated = list(map(folded, header))
    strays = {
        line: row
        for line, row in rows.items()
        if line > (top if by_id else first)
        and line not in named
        and list(map(folded, row)) != repeated
    }
    padded = {line: row + [""] * (len(header) - len(row)) for line, row in named.items()}
    return Table(header, column, padded, strays, has_header)


def table_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_TABLE_MEGABYTES * 2**20:
            raise UserError(f"{path} is over {MAX_TABLE_MEGABYTES} MB; list fewer images.")
        if path.suffix.lower() in (".parquet", ".jsonl", ".xlsx"):
            return _frame_as_csv(path)
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise UserError(f"Cannot read {path} ({error.strerror}); check the path.") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text; save it as CSV UTF-8.") from error


def _frame_as_csv(path: Path) -> str:
    import pandas as pd

    try:
        if path.suffix.lower() == ".parquet":
            return pd.read_parquet(path).to_csv(index=False)
        if path.suffix.lower() == ".xlsx":
            sheet = pd.read_excel(path, header=None, dtype=str, na_filter=False, engine="openpyxl")
            return sheet.to_csv(index=False, header=False)
        frame = pd.read_json(path, lines=True, dtype=False)
        return frame.to_csv(index=False)
    except (BadZipFile, KeyError, ValueError) as error:
        raise UserError(f"{path} cannot be read as a table ({error}); save it as CSV.") from error


def _layout(sample: str, is_found: IsImage | None) -> tuple[str, bool]:
    """The separator that gives most rows an image and something else, and whether those are IDs."""
    attempts: list[tuple[str, IsImage]] = [(_SEPARATORS, is_image_name)]
    if is_found:
        attempts += [(_SEPARATORS, is_found), (" ", is_image_name), (" ", is_found)]
    for separators, is_image in attempts:
        counts = {
            each: sum(
                len(row) > 1 and any(map(is_image, row)) for row in _rows(sample, each).values()
            )
            for each in separators
        }
        if any(counts.values()):
            return max(separators, key=counts.__getitem__), is_image is is_found
    lone_paths = any(map(is_image_name, sample.splitlines()))
    return ",", bool(is_found) and not lone_paths


def _rows(text: str, separator: str) -> Rows:
    if separator == " ":
        text = "\n".join(line.strip() for line in text.replace("\t", " ").split("\n"))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows = ((reader.line_num, [unmarked(cell.strip()) for cell in row]) for row in reader)
    return {line: row for line, row in rows if any(row)}


def _rejoined(rows: Rows, is_found: IsImage) -> Rows:
    """Rows that were cut at spaces, with the spaces put back in paths and in class names."""
    joined = {}
    for line, row in rows.items():
        end = next((place + 1 for place, cell in enumerate(row) if is_image_name(cell)), 0)
        is_one_path = end > 1 and is_found(" ".join(row[:end]))
        joined[line] = [" ".join(row[:end]), *row[end:]] if is_one_path else row
    labels = {line: row[1:] for line, row in joined.items() if is_image_name(row[0])}
    ragged = len({len(words) for words in labels.values() if words}) > 1
    if ragged and not any(words[-1].lstrip("-").isdecimal() for words in labels.values() if words):
        joined |= {line: [joined[line][0], " ".join(words)] for line, words in labels.items()}
    return joined


def _path_column(rows: Rows, is_found: IsImage | None) -> int | None:
    """The column that names most images. IDs count once each, since labels may be numbers too."""
    cells = [(place, cell) for row in rows.values() for place, cell in enumerate(row)]
    if not is_found:
        counts = Counter(place for place, cell in cells if is_image_name(cell))
        return max(counts, key=counts.__getitem__, default=None)
    counts = Counter(place for place, cell in dict.fromkeys(cells) if is_found(cell))
    # Row numbers can pass for IDs, but have no name of their own.
    top = next(iter(rows.values()), [])
    if len(counts) > 1 and folded(top[0]) in ("", "index", "unnamed: 0", "#"):
        counts.pop(0, None)
    return max(counts, key=counts.__getitem__, default=None)


def _naming_images(rows: Rows, column: int, is_found: IsImage | None, by_id: bool) -> Rows:
    named = {}
    for place, (line, row) in enumerate(rows.items()):
        if len(row) > column:
            # Among paths, a header or a count is not looked for as an ID.
            may_be_id = by_id or (place > 0 and len(row) > 1)
            if is_image_name(row[column]) or (may_be_id and is_found and is_found(row[column])):
                named[line] = row
    return named
