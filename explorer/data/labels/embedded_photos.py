"""Parquet files that hold the photos themselves, as the Hugging Face hub's do."""

import io
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from explorer.data.decoding.photo_files import is_image_file, read_file
from explorer.data.labels.listing import is_clutter, is_image_name, is_workspace
from explorer.data.labels.spelling import some
from explorer.data.labels.table_files import hub_class_names, parquet_batches, plain_cell
from explorer.data.masks import has_mask_word
from explorer.data.splits.split_names import part_named
from explorer.errors import UserError
from explorer.option_names import option

_PATTERNS = ("*.parquet", "*/*.parquet", "*/*/*.parquet")
_PHOTO_TITLES = ("image", "img", "photo", "pixel_values")


def parquet_with_photos(data: Path) -> list[Path]:
    """Return that file, or those of that folder, if they have a column of images' bytes.

    A folder that holds several configurations of a data set is refused.
    """
    if not data.is_dir():
        return [data] if data.suffix.lower() == ".parquet" and _image_columns(data) else []
    files = [
        file
        for file in sorted(file for pattern in _PATTERNS for file in data.glob(pattern))
        if not any(map(is_clutter, file.relative_to(data).parts))
        and not is_workspace(file.parent)
        and _image_columns(file)
    ]
    if len(found := sorted({_configuration(file.relative_to(data)) for file in files})) > 1:
        raise UserError(
            f"{data} holds several configurations of a data set ({some(found, 6)}); give "
            f"{option('--data')} a folder with the files of only one."
        )
    if any(map(_part, files)) and (unclear := [file for file in files if not _part(file)]):
        raise UserError(
            f"It is unclear which part of the split {unclear[0]} is; put train, val or test in its "
            "name, or move it away."
        )
    return files


def unpack(files: Sequence[Path], folder: Path, table: str) -> None:
    """Write the photos into `folder`, and last a CSV `table` of them, so that it marks the end."""
    import pandas as pd

    rows = []
    for number, file in enumerate(files):
        (photo, *others), names = _image_columns(file), hub_class_names(file)
        mask = next((title for title in others if has_mask_word(title)), None)
        split = {"split": _part(file)} if len(files) > 1 and _part(file) else {}
        stored = (row for batch in parquet_batches(file) for row in batch.to_pylist())
        for place, row in enumerate(stored):
            paths = {photo: _write(row.pop(photo), file, folder, f"{number}/{place}")}
            for n, title in enumerate(others):
                image, stem = row.pop(title), f"{number}-column-{n + 2}/{place}"
                paths["mask" if title == mask else title] = image and _write(
                    image, file, folder, stem
                )
            cells = {title: plain_cell(each, names.get(title)) for title, each in row.items()}
            rows.append(paths | cells | split)
    pd.DataFrame(rows).to_csv(draft := folder / f".{table}", index=False)
    draft.replace(folder / table)


def _image_columns(file: Path) -> list[str]:
    """Return the titles of the columns whose first rows hold images, that of the photos first."""
    rows: list[dict[str, Any]] = next((batch.to_pylist() for batch in parquet_batches(file)), [])
    titles = [
        title
        for title in (rows[0] if rows else ())
        if any(is_image_file(io.BytesIO(_photo_bytes(row[title]))) for row in rows)
    ]
    return sorted(titles, key=lambda title: (title not in _PHOTO_TITLES, has_mask_word(title)))


def _photo_bytes(cell: Any) -> bytes:
    content = cell.get("bytes") if isinstance(cell, dict) else cell
    return content if isinstance(content, bytes) else b""


def _write(cell: Any, file: Path, folder: Path, stem: str) -> str:
    """Write one image and return its name. One that is missing is left empty, to be skipped."""
    content, path = _photo_bytes(cell), (isinstance(cell, dict) and cell.get("path")) or ""
    for base in file.parents[: len(_PATTERNS)] if is_image_name(path) else ():
        with suppress(UserError):
            content = content or read_file(base / path)
    given = re.sub(r"[^\w.-]+", "_", Path(path).name)[-80:]
    name = f"{stem}-{given}" if is_image_name(given) else f"{stem}.jpg"
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content)
    return name


def _part(file: Path) -> str:
    return part_named(file.stem) or part_named(file.parent.name)


def _configuration(file: Path) -> str:
    """Return what a file's path says besides its split, as "small" in small/train/0.parquet."""
    words = re.split(r"[-_]", file.stem)
    prefix = next((words[:n] for n, word in enumerate(words) if part_named(word)), [])
    return "/".join([*(name for name in file.parts[:-1] if not part_named(name)), *prefix]) or "."
