"""Going through a folder of images, and through the links in it."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from explorer.data.labels.listing import is_clutter, is_workspace
from explorer.data.splits.split_names import part_named

Parts: TypeAlias = tuple[str, ...]


def walk(root: Path, skipped: dict[str, str]) -> Iterator[tuple[Parts, list[str]]]:
    """Each folder's path below `root`, and its files. What is passed over goes into `skipped`.

    A link never takes the place of a folder that is read under its own name.
    """
    real_root = root.resolve()
    seen: set[tuple[Path, bool]] = set()

    def unreadable(error: OSError) -> None:
        name = Path(error.filename).relative_to(root).as_posix()
        skipped[f"{name}/"] = f"It cannot be read ({error.strerror})."

    for folder, children, files in os.walk(root, onerror=unreadable, followlinks=True):
        parts = Path(folder).relative_to(root).parts
        wanted = [Path(folder, name) for name in sorted(children) if not is_clutter(name)]
        children.clear()
        for child in (child for child in wanted if not is_workspace(child)):
            target, place = child.resolve(), (*parts, child.name)
            if child.parent.resolve().is_relative_to(target):
                continue  # a loop
            visit = (target, _in_a_split(place))
            if visit in seen or (child.is_symlink() and _is_alias(place, target, real_root)):
                skipped["/".join(place) + "/"] = f"It is only another name for {target}."
            else:
                seen.add(visit)
                children.append(child.name)
        yield parts, sorted(file for file in files if not is_clutter(file))


def _is_alias(link: Parts, target: Path, root: Path) -> bool:
    """Whether a link leads back into the data, other than to build a split from unsplit folders."""
    if not target.is_relative_to(root):
        return root.is_relative_to(target)
    place = target.relative_to(root).parts
    if any(map(is_clutter, place)):
        return False
    return not _in_a_split(link) or _in_a_split(place)


def _in_a_split(parts: Iterable[str]) -> bool:
    return any(map(part_named, parts))
