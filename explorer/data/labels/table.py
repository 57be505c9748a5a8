"""A table of images and labels, as people, spreadsheets and public data sets write it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TypeAlias

from explorer.data.labels.listing import folded, is_image_name
from explorer.data.labels.table_files import check_size
from explorer.data.labels.values import NUMBER, unmarked
from explorer.errors import UserError

_SEPARATORS = ",;\t|"
_SAMPLE_CHARACTERS = 65536
_TOP_ROWS = 20
_PATH_TITLE = re.compile(r"((image|img|photo|picture|file) ?)?(image|file|name|path|id)?s?")
_MASK_TITLE = re.compile(r"(.* )?(mask|segmentation|seg|trimap)s? ?(path|file|file ?name|name)?")

Rows: TypeAlias = dict[int, list[str]]
IsImage: TypeAlias = Callable[[str], bool]


@dataclass(frozen=True)
class Table:
    """A table's cells, by line. `rows` name an image in `path_column`, and `strays` do not."""

    header: list[str]
    path_column: int
    rows: Rows
    strays: Rows
    has_header: bool

    @cached_property
    def counts(self) -> list[Counter[str]]:
        """Return how often each column holds each cell."""
        rows = self.rows.values()
        return [Counter(row[column] for row in rows) for column in range(len(self.header))]

    @cached_property
    def file_columns(self) -> list[int]:
        """Return the other columns that name images, and so hold no labels."""
        return [
            column
            for column, cells in enumerate(self.counts)
            if column != self.path_column
            and 2 * sum(map(is_image_name, cells)) > len(cells.keys() - {""})
        ]

    @cached_property
    def mask_column(self) -> int | None:
        """Return the column that names each photo's mask. A "mask" of yes and no is not one."""
        return next((n for n in self.file_columns if _is_mask_title(self.header[n])), None)


def parse_table(text: str, source: str, is_found: IsImage | None = None) -> Table:
    """Return the table in a text, which messages call `source`.

    With `is_found`, which knows the images on disk, bare IDs and spaces are understood too.
    """
    try:
        separator, by_id = _layout(text[: text.find("\n") + _SAMPLE_CHARACTERS], is_found)
        lines = text.count("\n") + 1
        check_size(source, lines, 1 if separator == " " else text.count(separator) // lines + 1)
        rows = _rows(text, separator)
    except csv.Error as error:
        raise UserError(f"{source} is not a CSV file ({error}); save it as CSV.") from error
    if not rows:
        raise UserError(f"{source} is empty; give it a row for each image.")
    if separator == " " and is_found:
        rows = _rejoined(rows, is_found)
    column = _path_column(rows, is_found if by_id else None)
    if column is None or not (named := _naming_images(rows, column, is_found, by_id)):
        raise UserError(
            f"No column of {source} names image files; give each image a row with its path, or put "
            "the table above the images that its IDs name."
        )
    first, width = min(named), max(map(len, named.values()))
    top, header = _header(rows, named, column, separator, by_id)
    has_header = sum(map(bool, header)) > 1
    if not has_header:
        header = [f"column {number + 1}" for number in range(width)]
    check_size(source, len(named), len(header))
    for line, row in named.items():
        if any(row[len(header) :]):
            raise UserError(
                f"Line {line} of {source} has more values than the header has names; put quotes "
                f"around any value that holds {separator!r}."
            )
    repeated = list(map(folded, rows.get(top, header)))
    strays = {
        line: row
        for line, row in rows.items()
        if line not in named
        and (line > (top or first) or (line != top and _is_data(row, named, column)))
        and not _is_comment(row)
        and list(map(folded, row)) != repeated
    }
    padded = {line: row + [""] * (len(header) - len(row)) for line, row in named.items()}
    return Table(header, column, padded, strays, has_header)


def _header(
    rows: Rows, named: Rows, column: int, separator: str, by_id: bool
) -> tuple[int, list[str]]:
    """Return the header's line and names, or 0 and none.

    Titles and comments may stand above it. Below it may be units, or rows whose file is missing.
    """
    first, width = min(named), max(map(len, named.values()))
    above = {line: row for line, row in rows.items() if line < first}
    comments = [line for line, row in above.items() if _is_comment(row)]
    for line in comments:
        # NumPy writes its header as a comment. Among several, none can be told to be one.
        opening, *rest = above.pop(line)
        row = (
            [*filter(None, [opening.lstrip("# ")]), *rest]
            if separator == " "
            else [opening[1:].strip(), *rest]
        )
        if len(row) == width and (
            len(comments) == 1 or (separator != " " and line == comments[-1])
        ):
            above[line] = row
    lines = [
        line
        for line, row in above.items()
        if len(row) > column
        and row[column]
        and (separator != " " or width - 1 <= len(row) <= width)
        and not _is_data(row, named, column)
    ]

    def likeness(line: int) -> tuple[bool, int, int, int]:
        cell = above[line][column]
        is_name = 2 if _PATH_TITLE.fullmatch(folded(cell)) else not re.search(r"[\d/\\.]", cell)
        return line not in comments, sum(map(bool, above[line])), is_name, -line if by_id else line

    top = max(lines, key=likeness, default=0)
    header = above.get(top, [])
    if separator == " " and column == 0 and len(header) == width - 1 and width > 2:
        header = ["file", *header]
    return top, header


def _is_comment(row: list[str]) -> bool:
    """Return whether a row is a comment. A lone "#" may head a column of row numbers."""
    return row[0].startswith("#") and (row[0] != "#" or len(row) == 1)


def _is_data(row: list[str], named: Rows, column: int) -> bool:
    """Return whether a row that names no image is like those that do, and so is no header."""
    cell = row[column] if len(row) > column else ""
    if cell and _PATH_TITLE.fullmatch(folded(cell)):
        return False
    body = list(islice(named.values(), 1000))
    if len(body[0]) == 1:
        return bool(re.search(r"/|\.\w", cell))
    others = [(place, each) for place, each in enumerate(row) if place != column and each]
    return any(
        NUMBER.fullmatch(each) or any(other[place : place + 1] == [each] for other in body)
        for place, each in others
    )


def _is_mask_title(title: str) -> bool:
    return bool(_MASK_TITLE.fullmatch(folded(title)))


def _layout(sample: str, is_found: IsImage | None) -> tuple[str, bool]:
    """Return the separator that gives most rows an image and more, and whether those are IDs."""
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
        lines = (line.strip() for line in text.replace("\t", " ").split("\n"))
        text = "\n".join(re.sub(r"^#\s+", "#", line) for line in lines)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows = ((reader.line_num, [unmarked(cell.strip()) for cell in row]) for row in reader)
    return {line: row for line, row in rows if any(row)}


def _rejoined(rows: Rows, is_found: IsImage) -> Rows:
    """Return rows that were cut at spaces, with the spaces put back in paths and class names."""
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
    """Return the column that names most photos. IDs count once, since labels may be numbers."""
    cells = [(place, cell) for row in rows.values() for place, cell in enumerate(row)]
    if not is_found:
        counts = Counter(place for place, cell in cells if is_image_name(cell))
        for row in islice(rows.values(), _TOP_ROWS):
            for place in (place for place, cell in enumerate(row) if _is_mask_title(cell)):
                if len(counts) > 1:
                    counts.pop(place, None)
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
        is_commented_out = _is_comment(row) and column == 0 and not (is_found and is_found(row[0]))
        if len(row) > column and not is_commented_out:
            # Among paths, a header or a count is not looked for as an ID.
            may_be_id = by_id or place > 0 or "/" in row[column]
            if is_image_name(row[column]) or (may_be_id and is_found and is_found(row[column])):
                named[line] = row
    return named
