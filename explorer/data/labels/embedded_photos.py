"""Parquet files that hold the photos themselves, as the Hugging Face hub's do."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from explorer.data.labels.listing import is_image_name
from explorer.data.splits.split_names import part_named
from explorer.errors import UserError

_ROWS_AT_ONCE = 64


def parquet_with_photos(data: Path) -> list[Path]:
    """That file, or those of that folder, if they have a column of images' bytes."""
    files = (
        sorted([*data.glob("*.parquet"), *data.glob("*/*.parquet")]) if data.is_dir() else [data]
    )
    return [
        file for file in files if file.suffix.lower() == ".parquet" and _photo_column(_opened(file))
    ]


def unpack(files: Sequence[Path], folder: Path, table: str) -> None:
    """Write the photos into `folder`, and last a CSV `table` of them, so that it marks the end."""
    import pandas as pd

    rows = []
    for number, file in enumerate(files):
        parquet = _opened(file)
        column, names = _photo_column(parquet), _label_names(parquet)
        split = part_named(file.stem) or part_named(file.parent.name) if len(files) > 1 else ""
        batches = parquet.iter_batches(_ROWS_AT_ONCE)
        for place, row in enumerate(row for batch in batches for row in batch.to_pylist()):
            photo = row.pop(column)
            content, path = (
                (photo["bytes"], photo.get("path")) if isinstance(photo, dict) else (photo, "")
            )
            given = re.sub(r"[^\w.-]+", "_", Path(path or "").name)[-80:]
            name = f"{number}/{place}-{given}" if is_image_name(given) else f"{number}/{place}.jpg"
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content or b"")
            labels = {key: _named(row[key], each) for key, each in names.items()}
            rows.append({column: name, **row, **labels, **({"split": split} if split else {})})
    pd.DataFrame(rows).to_csv(draft := folder / f".{table}", index=False)
    draft.replace(folder / table)


def _opened(file: Path) -> Any:
    from pyarrow.parquet import ParquetFile

    try:
        return ParquetFile(file)
    except (OSError, ValueError) as error:
        raise UserError(f"{file} cannot be read as a table ({error}); save it again.") from error


def _photo_column(parquet: Any) -> str:
    kinds = {field.name: str(field.type) for field in parquet.schema_arrow}
    return next(
        (
            name
            for name, kind in kinds.items()
            if re.match(r"(struct<.*bytes: )?(large_)?binary", kind)
        ),
        "",
    )


def _label_names(parquet: Any) -> dict[str, list[str]]:
    """For each column of class numbers, the names that the hub keeps in the file's header."""
    header = json.loads((parquet.schema_arrow.metadata or {}).get(b"huggingface", b"{}"))
    features = header.get("info", {}).get("features", {})
    inner = {
        key: each.get("feature", each) for key, each in features.items() if isinstance(each, dict)
    }
    return {key: each["names"] for key, each in inner.items() if "names" in each}


def _named(value: Any, names: Sequence[str]) -> object:
    if isinstance(value, list):
        return [_named(each, names) for each in value]
    return names[value] if value in range(len(names)) else ""
