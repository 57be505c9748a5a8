"""What a user's folder or table says about their images, before any is opened."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from explorer.data.decoding.photo_files import SUFFIXES
from explorer.data.output_types import TaskKind

WORKSPACE_MARK = ".surf-workspace"
_CLUTTER = ("__macosx", "__pycache__", "thumbs.db", "desktop.ini", "@eadir")


@dataclass(frozen=True)
class Entry:
    """`name` is relative to the root. It has a class `label`, or `values`, or neither.

    A value is None where it is unknown. Images of one `group` stay on one side of a split.
    """

    name: str
    label: str = ""
    values: tuple[float | None, ...] = ()
    split: str = ""
    group: str = ""


@dataclass
class Listing:
    """`outputs` name the entries' values, and `skipped` says what is left out and why.

    `notes` are sentences on how the data was read. `from_tags` says that an attribute is absent
    wherever it is not named.
    """

    root: Path
    entries: list[Entry] = field(default_factory=list)
    task: TaskKind = "classes"
    outputs: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    from_tags: bool = False


class Reading(NamedTuple):
    """What the user said of a table. Unless it `asks`, a doubtful one is read the plainer way."""

    task: TaskKind | None = None
    columns: Sequence[str] = ()
    group: str = ""
    asks: bool = True


def folded(name: str) -> str:
    """The same for names that differ in letter case, separators or how accents are encoded."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def is_image_name(name: str) -> bool:
    return name.strip().lower().endswith(tuple(f".{suffix}" for suffix in SUFFIXES))


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name.casefold() in _CLUTTER


def is_workspace(folder: Path) -> bool:
    return (folder / WORKSPACE_MARK).exists()
