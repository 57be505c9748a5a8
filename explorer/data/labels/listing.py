"""What a user's folder or table says about their images, before any is opened."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from explorer.data.decoding.photo_files import SUFFIXES
from explorer.data.output_types import TaskKind

WORKSPACE_MARK = ".surf-workspace"
_CLUTTER = ("__macosx", "__pycache__", "thumbs.db", "desktop.ini", "@eadir")


@dataclass(frozen=True)
class Entry:
    """One photo's row in the table that every reader makes.

    Attributes:
        name, mask: The paths of the photo and of its mask, relative to the root.
        label, values: Its class, or its attributes or targets, with None for the unknown.
        split: "train", "validation", "test", or "" if that is for us to choose.
        group: Photos of one group stay on one side of the split.
        split_here: The `split` is one that we chose, and wrote into a table.
        columns: The user's other cells, by their titles.
    """

    name: str
    label: str = ""
    values: tuple[float | None, ...] = ()
    split: str = ""
    group: str = ""
    mask: str = ""
    split_here: bool = False
    columns: Mapping[str, str] = field(default_factory=dict, compare=False)


@dataclass
class Listing:
    """The table that describes a user's photos, however they were laid out.

    Attributes:
        outputs: The names of the entries' values.
        skipped: Why each file, folder or row that is not used is left out.
        notes: Sentences on how the data was read.
        from_tags: An attribute is absent wherever it is not named.
        is_ours: It was read from a table that we wrote, so nothing is inferred or filled in.
        group_title: What the entries' groups are, as in "No ... has photos on both sides".
    """

    root: Path
    entries: list[Entry] = field(default_factory=list)
    task: TaskKind = "classes"
    outputs: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    from_tags: bool = False
    is_ours: bool = False
    group_title: str = ""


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
