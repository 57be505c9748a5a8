"""A data frame or an ImageFolder, as a folder of photos and a table of them."""

import io
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from statistics import mode
from typing import Any

from explorer.api.arguments import described
from explorer.data.decoding.photo_files import SUFFIXES, is_image_file
from explorer.data.labels.listing import is_image_name, name_within
from explorer.data.labels.table_files import frame_csv
from explorer.data.masks import has_mask_word
from explorer.errors import UserError
from explorer.paths import expanded


def given_data(data: Any) -> tuple[Path | None, str]:
    """Return the path that was given, or else the folder of a data set's photos and its CSV.

    Every row is kept, so that one which names no image is listed as skipped.
    """
    if data is None or isinstance(data, str | os.PathLike):
        return Path(data) if data else None, ""
    import pandas as pd

    if hasattr(data, "samples") and hasattr(data, "classes"):
        rows = [(path, data.classes[label]) for path, label in data.samples]
        data = pd.DataFrame(rows, columns=["image", "label"])
    if isinstance(data, pd.Series):
        data = data.to_frame("values" if data.name is None else data.name)
    if not isinstance(data, pd.DataFrame):
        raise UserError(
            f"data is {described(data)}; give a folder, a table's path, a data frame or an "
            "ImageFolder."
        )
    # The paths may be in the index too, and the CSV has made that a column.
    text = frame_csv(data.convert_dtypes()) if len(data) else "image"
    frame = pd.read_csv(io.StringIO(text), dtype=str, na_filter=False, skip_blank_lines=False)
    titles = sorted(frame, key=has_mask_word)
    counts = {title: sum(map(_names_a_file, _sample(frame[title]))) for title in titles}
    if not any(counts.values()):
        missing = next(
            (cell for title in titles for cell in frame[title] if is_image_name(cell)), ""
        )
        raise UserError(
            f"There is no file {_absolute(missing)}; give paths that are absolute, or relative to "
            "the current folder."
            if missing
            else "No column of the data frame holds paths of image files; add one."
        )
    columns = [title for title in titles if 2 * counts[title] > max(counts.values())]
    columns += [
        title for title in titles if counts[title] and title not in columns and has_mask_word(title)
    ]
    paths = {title: [cell and _absolute(cell) for cell in frame[title]] for title in columns}
    root = _shared_folder({path.parent for path in paths[columns[0]] if path})
    for title in columns:
        frame[title] = [path and name_within(path, root) for path in paths[title]]
    return root, frame.to_csv(index=False)


def _absolute(cell: str) -> Path:
    return Path(os.path.abspath(expanded(cell)))  # noqa: PTH100


def _sample(cells: Any) -> list[str]:
    filled = [cell for cell in cells if cell]
    return filled[:: max(1, len(filled) // 200)]


def _names_a_file(cell: str) -> bool:
    """Return whether a cell is the path of an image, with or without the suffix."""
    with suppress(OSError, ValueError, UserError):
        if (path := _absolute(cell)).is_file():
            return is_image_name(cell) or is_image_file(path)
        suffixes = (*SUFFIXES, *map(str.upper, SUFFIXES)) if Path(cell).parent.name else ()
        return any(Path(f"{path}.{suffix}").is_file() for suffix in suffixes)
    return False


def _shared_folder(folders: Iterable[Path]) -> Path:
    """Return the deepest folder above all that exist, on the drive that has most of them."""
    found = [folder for folder in folders if os.path.isdir(folder)]  # noqa: PTH112
    drive = mode(folder.drive for folder in found)
    return Path(os.path.commonpath([folder for folder in found if folder.drive == drive]))
