"""Class folders, with or without train, val and test above them, or a folder of loose photos."""

import os
from collections.abc import Iterator
from pathlib import Path

from explorer.data.listing import Entry, Listing, folded, is_clutter, is_image_name, is_workspace

SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "testing", "eval"), "test"),
}


def list_folders(root: Path) -> Listing:
    listing, folders = Listing(root, rules=1), dict(walk(root))
    images = []
    for parts, files in folders.items():
        for file in files:
            if is_image_name(file):
                images.append((*parts, file))
            else:
                listing.skipped["/".join((*parts, file))] = (
                    "It is not a kind of image that is read."
                )

    # Unpacking an archive often leaves a folder around everything.
    top = 0
    while _is_wrapper(images, top):
        top += 1
    leading = {folded(parts[top]) for parts in images if len(parts) > top + 1}
    depth = top + (bool(leading) and leading <= SPLITS.keys())
    labelled = any(len(parts) > depth + 1 for parts in images)
    for parts in images:
        name = "/".join(parts)
        if labelled and len(parts) <= depth + 1:
            listing.skipped[name] = "It is not in a class's folder."
            continue
        split = SPLITS.get(folded(parts[top]), "") if depth > top else ""
        listing.entries.append(Entry(name, parts[depth] if labelled else "", split=split))

    filled = {parts[: depth + 1] for parts in images}
    for parts in folders:
        if len(parts) == depth + 1 and parts not in filled:
            listing.skipped["/".join(parts) + "/"] = "The folder holds no images."
    return listing


def _is_wrapper(images: list[tuple[str, ...]], level: int) -> bool:
    """Whether one folder at this level holds every image, and only in folders of its own."""
    if not images or any(len(parts) < level + 3 for parts in images):
        return False
    names = {parts[level] for parts in images}
    return len(names) == 1 and folded(*names) not in SPLITS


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
