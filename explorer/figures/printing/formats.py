"""The files that a figure can be saved as. This imports no drawing library."""

from pathlib import Path
from typing import Literal, TypeAlias

from explorer.errors import UserError

Width: TypeAlias = Literal["column", "page"]

# Those of a two-column paper, such as CVPR's.
INCHES: dict[Width, float] = {"column": 3.25, "page": 6.875}
MEDIA_TYPES = {"svg": "image/svg+xml", "pdf": "application/pdf", "png": "image/png"}
SUFFIXES = tuple(f".{name}" for name in MEDIA_TYPES)


def format_of(path: Path) -> str:
    """Return "svg", "pdf" or "png" from a file's suffix, and refuse any other."""
    if path.suffix.lower() not in SUFFIXES:
        raise UserError(f"Cannot save a figure as {path.name}; end its name in .svg, .pdf or .png.")
    return path.suffix.lower()[1:]


def inches(width: Width) -> float:
    """Return how many inches wide a "column" or a "page" is, and refuse any other width."""
    if width not in tuple(INCHES):
        raise UserError(f"The width is {width!r}; choose column or page.")
    return INCHES[width]
