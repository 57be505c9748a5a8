"""A data frame or an ImageFolder, as a folder of photos and a table of them."""

import os
from pathlib import Path
from typing import Any

from explorer.api.arguments import described
from explorer.data.labels.listing import is_image_name
from explorer.errors import UserError
from explorer.paths import expanded


def given_data(data: Any) -> tuple[Path | None, str]:
    """The path that was given; or the folder that holds a data set's photos, and a CSV of them."""
    if data is None or isinstance(data, str | os.PathLike):
        return Path(data) if data else None, ""
    import pandas as pd

    if hasattr(data, "samples") and hasattr(data, "classes"):
        rows = [(path, data.classes[label]) for path, label in data.samples]
        data = pd.DataFrame(rows, columns=["image", "label"])
    if not isinstance(data, pd.DataFrame):
        raise UserError(
            f"data is {described(data)}; give a folder, a table's path, a data frame or an "
            "ImageFolder."
        )
    frame = data.reset_index(drop=data.index.dtype.kind in "iu")
    counts = {name: sum(map(_is_path, frame[name])) for name in frame}
    if not any(counts.values()):
        raise UserError("No column of the data frame holds paths of image files; add one.")
    column = max(counts, key=counts.__getitem__)
    frame = frame[frame[column].map(_is_path)]
    paths = [Path(os.path.abspath(expanded(str(path)))) for path in frame[column]]  # noqa: PTH100
    if not (found := [path.parent for path in paths if path.is_file()]):
        raise UserError(
            f"There is no file {paths[0]}; give paths that are absolute, or relative to the "
            "current folder."
        )
    root = Path(os.path.commonpath(found))
    frame[column] = [Path(os.path.relpath(path, root)).as_posix() for path in paths]
    return root, frame.convert_dtypes().to_csv(index=False)


def _is_path(cell: object) -> bool:
    return isinstance(cell, str | os.PathLike) and is_image_name(str(cell))
