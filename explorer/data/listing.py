"""What a user's folder or table says about their images, before any is opened."""

import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from explorer.data.images import SUFFIXES
from explorer.data.output_types import TaskKind

SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "testing", "eval"), "test"),
}
WORKSPACE_MARK = ".surf-workspace"
_CLUTTER = ("__macosx", "__pycache__", "thumbs.db", "desktop.ini", "@eadir")


@dataclass(frozen=True)
class Entry:
    """`name` is relative to the root. It has a class `label`, or `values`, or neither."""

    name: str
    label: str = ""
    values: tuple[float, ...] = ()
    split: str = ""


@dataclass
class Listing:
    """`outputs` name the entries' values, and `skipped` says what is left out and why."""

    root: Path
    entries: list[Entry] = field(default_factory=list)
    task: TaskKind = "classes"
    outputs: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)


def folded(name: str) -> str:
    """The same for names that differ in letter case, separators or how accents are encoded."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def is_image_name(name: str) -> bool:
    return name.strip().lower().endswith(tuple(f".{suffix}" for suffix in SUFFIXES))


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name.casefold() in _CLUTTER


def is_workspace(folder: Path) -> bool:
    return (folder / WORKSPACE_MARK).exists()


def walk(root: Path) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    """Each folder's path below `root`, and its files. Linked folders are followed, once each."""
    seen = {root.resolve()}
    for folder, children, files in os.walk(root, followlinks=True):
        wanted = [Path(folder, name) for name in sorted(children) if not is_clutter(name)]
        children.clear()
        for child in wanted:
            if child.resolve() not in seen and not is_workspace(child):
                seen.add(child.resolve())
                children.append(child.name)
        yield Path(folder).relative_to(root).parts, sorted(f for f in files if not is_clutter(f))
