"""Turning the files that tables are saved in into text, within limits, and naming other files."""

import csv
import io
import json
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from explorer.errors import UserError

MAX_TABLE_MEGABYTES, MAX_ROWS, MAX_CELLS = 100, 2_000_000, 20_000_000
# A workbook's XML is about five times as long as the same table in CSV.
_MAX_UNPACKED_BYTES = 5 * MAX_TABLE_MEGABYTES * 2**20
_ROWS_AT_ONCE = 64

_AS_FILES = "save the photos as PNG or JPEG files, in a folder for each class"
_OTHER_KINDS = {
    "zip tar gz tgz bz2 xz zst 7z rar": "an archive; unpack it, and give what it holds",
    "npz npy h5 hdf5 mat": f"a file of arrays; {_AS_FILES}",
    "pkl pickle pt pth": f"a pickle, which is never opened here; {_AS_FILES}",
    "tfrecord tfrecords rec mdb arrow": f"a file of packed records; {_AS_FILES}",
    "dcm dicom nii": f"a DICOM or NIfTI scan; {_AS_FILES}",
    "mp4 mov avi mkv webm": "a video; save its frames as PNG or JPEG, in a folder for each video",
    "xls ods numbers": "a kind of spreadsheet that is not read; save it as .xlsx or CSV",
}


def other_kind(name: str) -> str:
    """Return what a file that holds data but is not read is, and the remedy, or else ""."""
    suffix = Path(name).suffix.lower()[1:]
    return next((said for kinds, said in _OTHER_KINDS.items() if suffix in kinds.split()), "")


def table_texts(path: Path) -> dict[str, str]:
    """Return the text of each sheet of a workbook by its name, or that of any other table by ""."""
    if kind := other_kind(path.name):
        raise UserError(f"{path} is {kind}.")
    suffix = path.suffix.lower()
    try:
        if path.stat().st_size > MAX_TABLE_MEGABYTES * 2**20:
            raise _too_long(path)
        if suffix == ".xlsx":
            return _workbook_texts(path)
        if suffix == ".parquet":
            return {"": _parquet_text(path)}
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise UserError(f"Cannot read {path} ({error.strerror}); check the path.") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text; save it as CSV UTF-8.") from error
    check_size(path, text.count("\n"), 1)
    return {"": _json_lines_text(path, text) if suffix == ".jsonl" else text}


def check_size(source: object, rows: int, columns: int) -> None:
    """Refuse a table of this many rows and columns if it is past the limits."""
    if rows > MAX_ROWS or rows * columns > MAX_CELLS:
        size = f"{rows:,} rows" if rows > MAX_ROWS else f"{rows:,} rows of {columns:,} columns"
        raise UserError(
            f"{source} reaches to {size}, and the limit is {MAX_ROWS:,} rows and {MAX_CELLS:,} "
            "cells; delete any stray cells, or list fewer images."
        )


def frame_csv(frame: Any) -> str:
    """Return a data frame as CSV, with its index unless that only numbers the rows."""
    names = list(frame.index.names)
    for level, name in enumerate(names):
        values = frame.index.get_level_values(level)
        # Row numbers repeat too, where frames were joined.
        may_be_labels = not values.is_unique and (values.dtype.kind != "i" or frame.shape[1] == 1)
        if name is None and may_be_labels:
            names[level] = "index label"
        elif name is None and values.dtype.kind not in "iu":
            names[level] = "index"
    kept = [n for n, name in enumerate(names) if name is not None and name not in frame.columns]
    frame = frame.rename_axis(names).reset_index(kept, allow_duplicates=True) if kept else frame
    return frame.to_csv(index=False)


@contextmanager
def opened_parquet(path: Path) -> Iterator[Any]:
    """Open a Parquet file within the limits. Damage that is met in the block is a `UserError`."""
    from pyarrow.parquet import ParquetFile

    with _refusing_damage(path), ParquetFile(path) as parquet:
        check_size(path, parquet.metadata.num_rows, parquet.metadata.num_columns)
        yield parquet


def parquet_batches(path: Path) -> Iterator[Any]:
    """Yield the rows of a Parquet file as Arrow batches, a few at a time."""
    with opened_parquet(path) as parquet:
        yield from parquet.iter_batches(_ROWS_AT_ONCE)


def hub_class_names(path: Path) -> dict[str, list[str]]:
    """Return the names that a hub's Parquet file gives to each of its columns of class numbers."""
    with opened_parquet(path) as parquet:
        header = json.loads((parquet.schema_arrow.metadata or {}).get(b"huggingface", b"{}"))
        features = header.get("info", {}).get("features", {})
        inner = {k: v.get("feature", v) for k, v in features.items() if isinstance(v, dict)}
        return {title: each["names"] for title, each in inner.items() if "names" in each}


def plain_cell(value: Any, class_names: Sequence[str] | None = None) -> Any:
    """Return a Parquet value for a CSV: a class by its name, an image by its path, no bytes."""
    if isinstance(value, dict) and "path" in value:
        return value["path"]
    if getattr(value, "ndim", 0) or isinstance(value, list):
        items = value if isinstance(value, list) else value.tolist()
        return [plain_cell(each, class_names) for each in items]
    if class_names is not None:
        return class_names[int(value)] if value in range(len(class_names)) else ""
    return "" if isinstance(value, bytes) else value


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (UserError, MemoryError):
        raise
    except Exception as error:  # The parsers raise a dozen kinds, from OSError to RecursionError.
        cause = " ".join(str(error).split())[:120] or type(error).__name__
        raise UserError(
            f"{path} cannot be read as a table ({cause}); save or download it again."
        ) from error


def _too_long(path: Path) -> UserError:
    return UserError(f"{path} holds over {MAX_TABLE_MEGABYTES} MB of table; list fewer images.")


def _parquet_text(path: Path) -> str:
    import pyarrow as pa

    batches, size = [], 0
    for batch in parquet_batches(path):
        batches.append(batch)
        if (size := size + batch.nbytes) > MAX_TABLE_MEGABYTES * 2**20:
            raise _too_long(path)
    if not batches:
        return ""
    names = hub_class_names(path)
    with _refusing_damage(path):
        frame = pa.Table.from_batches(batches).to_pandas()
        for title in frame:
            if title in names or frame[title].dtype == object:
                frame[title] = [plain_cell(each, names.get(title)) for each in frame[title]]
        return frame_csv(frame)


def _json_lines_text(path: Path, text: str) -> str:
    with _refusing_damage(path):
        rows = [json.loads(line) for line in text.split("\n") if line.strip()]
        titles = list(dict.fromkeys(title for row in rows for title in row.keys()))  # noqa: SIM118
        check_size(path, len(rows), len(titles))
        return _csv(path, [titles, *([plain_cell(row.get(t)) for t in titles] for row in rows)])


def _workbook_texts(path: Path) -> dict[str, str]:
    from openpyxl import load_workbook

    with _refusing_damage(path), warnings.catch_warnings(action="ignore", category=UserWarning):
        with ZipFile(path) as archive:
            if sum(each.file_size for each in archive.infolist()) > _MAX_UNPACKED_BYTES:
                raise _too_long(path)
        with closing(load_workbook(path, read_only=True, data_only=True)) as book:
            return {sheet.title: _csv(path, _sheet_rows(path, sheet)) for sheet in book.worksheets}


def _sheet_rows(path: Path, sheet: Any) -> Iterator[list[object]]:
    # With the size that the sheet states, one far cell would pad every row out to it.
    sheet.reset_dimensions()
    source, width, seen = f"The sheet {sheet.title!r} of {path}", 0, 0
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = [int(c) if isinstance(c, float) and c.is_integer() else c for c in row]
        seen += len(cells)
        while cells and cells[-1] is None:
            cells.pop()
        width = max(width, len(cells))
        check_size(source, number, max(width if cells else 0, seen // number))
        yield cells


def _csv(path: Path, rows: Iterable[Sequence[object]]) -> str:
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    for row in rows:
        writer.writerow(row)
        if text.tell() > MAX_TABLE_MEGABYTES * 2**20:
            raise _too_long(path)
    return text.getvalue()
