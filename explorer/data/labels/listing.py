"""What a user's folder or table says about their images, before any is opened."""

import os
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from explorer.data.decoding.photo_files import SUFFIXES
from explorer.data.output_types import TaskKind

WORKSPACE_MARK = ".surf-workspace"
_ENDINGS = tuple(f".{suffix}" for suffix in SUFFIXES)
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
        has_evident_labels: The label columns were asked for, or could hardly be anything else.
        is_ours: It was read from a table that we wrote, so nothing is inferred or filled in.
        group_title: What the entries' groups are, as in "No ... has photos on both sides".
        mask_value: What marks the object in the masks, if the table says.
    """

    root: Path
    entries: list[Entry] = field(default_factory=list)
    task: TaskKind = "classes"
    outputs: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    from_tags: bool = False
    has_evident_labels: bool = False
    is_ours: bool = False
    group_title: str = ""
    mask_value: str = ""


class Reading(NamedTuple):
    """What the user said of their data. The fields are the options of `build`."""

    task: TaskKind | None = None
    columns: Sequence[str] = ()
    group: str = ""
    labels: str = ""
    masks: Path | None = None


def folded(name: str) -> str:
    """Return one form for names that differ in letter case, separators or encoding."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def name_within(path: Path, root: Path) -> str:
    """Return a file's name relative to the root, or its whole path if it is on another drive."""
    try:
        return Path(os.path.relpath(path, root)).as_posix()
    except ValueError:
        return path.as_posix()


def is_image_name(name: str) -> bool:
    """Return whether a name ends in the suffix of a kind of image that is read."""
    return name.strip().lower().endswith(_ENDINGS)


def is_clutter(name: str) -> bool:
    """Return whether a file or folder is hidden, or is one that the system leaves behind."""
    return name.startswith((".", "~$")) or name.casefold() in _CLUTTER


def is_workspace(folder: Path) -> bool:
    """Return whether a folder is a workspace, whose files are never taken for data."""
    return (folder / WORKSPACE_MARK).exists()
