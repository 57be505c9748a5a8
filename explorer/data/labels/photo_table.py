"""The one table that describes a set's photos: writing it, and knowing it when it comes back.

Its columns are `image`, the labels, `split`, `split_by`, `group`, `mask`, and then the user's own.
The `split_by` column marks the table as ours, so that nothing about it has to be inferred.
"""

import csv
import io
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from explorer.data.image_set import ImageSet
from explorer.data.labels.columns import distinct_cells, is_row_number
from explorer.data.labels.table import Table, parse_table
from explorer.data.labels.table_files import table_texts
from explorer.data.labels.values import NUMBER, as_text
from explorer.data.output_types import TaskKind
from explorer.errors import UserError

CLASS, SPLIT, SPLIT_BY, GROUP, MASK = "class", "split", "split_by", "group", "mask"
MASK_VALUE = "mask_value"
BY_US, BY_DATA = "surf-explorer", "data"
_USERS = " (yours)"
_ANSWERS = {1: "yes", 0: "no"}


class OurColumns(NamedTuple):
    """The places of the columns that `table_csv` wrote. The last three may be missing."""

    labels: list[int]
    task: TaskKind
    split: int
    split_by: int
    group: int | None
    mask: int | None
    mask_value: int | None


def table_csv(images: ImageSet, root: Path, corrected: Mapping[int, str] | None = None) -> str:
    """Return a CSV with a row for each image, which `--data` reads back to the same images.

    Paths are absolute, so it may be saved anywhere. `corrected` gives some images another class.
    """
    root, count = root.resolve(), len(images.names)
    labels = [CLASS] if images.outputs.exclusive else list(images.classes)
    ours = ["image", *labels, SPLIT, SPLIT_BY, GROUP, MASK]
    value = [images.mask_value] if images.mask_value else []
    ours += [MASK_VALUE] if value else []
    groups, masks = images.groups or [""] * count, images.masks or [""] * count
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(map(_cell, [*ours, *(free_title(title, ours) for title in images.columns)]))
    for n, name in enumerate(images.names):
        row = [
            os.path.normpath(root / name),
            *([corrected[n]] if corrected and n in corrected else _label_cells(images, n)),
            *_split_cells(images, n),
            groups[n],
            masks[n] and os.path.normpath(root / masks[n]),
            *value,
            *(cells[n] for cells in images.columns.values()),
        ]
        writer.writerow(map(_cell, row))
    return text.getvalue()


def free_title(title: str, taken: Collection[str]) -> str:
    """Return the title of a user's column, marked as theirs if one of ours has it."""
    return title + _USERS if title in taken else title


def users_title(title: str) -> str:
    """Return the title that a column had before `free_title`."""
    return title.removesuffix(_USERS)


def our_columns(table: Table) -> OurColumns | None:
    """Return the columns of a table that `table_csv` wrote, or None for any other table."""
    header = table.header
    if SPLIT_BY not in header or header[(by := header.index(SPLIT_BY)) - 1] != SPLIT:
        return None
    labels = [n for n in range(by - 1) if n != table.path_column and not is_row_number(header[n])]
    task: TaskKind = "regression"
    if [header[n] for n in labels] in ([CLASS], []):
        task = "classes"
    elif distinct_cells(table, labels) <= {"", *_ANSWERS.values()}:
        task = "attributes"
    rest = (header.index(t, by) if t in header[by:] else None for t in (GROUP, MASK, MASK_VALUE))
    return OurColumns(labels, task, by - 1, by, *rest)


def photos_folder(path: Path) -> Path | None:
    """Return the deepest folder that holds all the files of a table of ours, or else None."""
    try:
        text = table_texts(path)[""] if path.suffix.lower() == ".csv" else ""
        table = parse_table(text, path.name) if SPLIT_BY in text else None
    except UserError:
        return None
    if not table or not (ours := our_columns(table)):
        return None
    columns = [table.path_column] if ours.mask is None else [table.path_column, ours.mask]
    files = [Path(cell) for column in columns for cell in table.counts[column] if cell]
    try:
        folder = Path(os.path.commonpath({file.parent for file in files}))
    except ValueError:  # They are on several drives, or only some are absolute.
        return None
    return folder if folder.is_absolute() and folder.is_dir() else None


def _label_cells(images: ImageSet, image: int) -> list[str]:
    if images.outputs.exclusive:
        return [str(images.label_of(image))]
    return [
        "" if value is None else _ANSWERS[int(value)] if images.outputs.discrete else repr(value)
        for value in images.values[image]
    ]


def _split_cells(images: ImageSet, image: int) -> tuple[str, str]:
    is_ours = bool(images.split_here and images.split_here[image])
    if is_ours and not images.labelled:
        return "", ""  # That split follows the model's predictions.
    role = images.roles[image]
    return role if role in ("train", "validation") else "test", BY_US if is_ours else BY_DATA


def _cell(text: str) -> str:
    return text if NUMBER.fullmatch(text) else as_text(text)
