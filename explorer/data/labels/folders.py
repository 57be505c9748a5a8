"""Class folders, with or without train, val and test around them, or a folder of loose photos."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import TypeAlias

from explorer.data.labels.listing import Entry, Listing, is_clutter, is_image_name, is_workspace
from explorer.data.labels.spelling import label_key, some
from explorer.data.splits.split_names import is_filler, other_words, part_named

Parts: TypeAlias = tuple[str, ...]

_SPLIT_DEPTH = 4


def list_files(root: Path, skipped: dict[str, str]) -> tuple[list[str], list[str]]:
    """Return the paths of the images below `root`, and those of the other files.

    Folders that are empty, unreadable or a second name for another go into `skipped`.
    """
    folders = dict(_walk(root, skipped))
    files = [(*parts, file) for parts, found in folders.items() for file in found]
    images = [parts for parts in files if is_image_name(parts[-1])]
    filled = {parts[:depth] for parts in images for depth in range(len(parts))}
    for parts, found in folders.items():
        if parts and parts not in filled and parts[:-1] in filled and not found:
            skipped[f"{_name(parts)}/"] = "The folder holds no images."
    return list(map(_name, images)), [_name(each) for each in files if not is_image_name(each[-1])]


def folder_entries(names: Sequence[str], listing: Listing) -> list[Entry]:
    """Return the images with the classes and the split that their folders give.

    Those outside the split's folders go into the listing's `skipped`.
    """
    images = [tuple(name.split("/")) for name in names]
    splits = _split_folders(images)
    entries = _split_entries(images, splits, listing) if splits else _class_entries(images, 0)
    labels = {entry.label for entry in entries} - {""}
    if len(labels) == 1 and is_filler(min(labels)):
        return [replace(entry, label="") for entry in entries]
    return entries


def folder_classes(names: Sequence[str]) -> dict[str, str]:
    """Return the class that its folders give to each of these images, wherever they lie."""
    start, inner = _below_shared_folder(names)
    return {start + entry.name: entry.label for entry in folder_entries(inner, Listing(Path()))}


def folder_parts(names: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """Return the part of the split for each image that lies in one, and those parts' folders."""
    start, inner = _below_shared_folder(names)
    images = [tuple(name.split("/")) for name in inner]
    splits = _split_folders(images)
    depth = len(next(iter(splits), ()))
    parts = {start + _name(each): splits[each[:depth]] for each in images if each[:depth] in splits}
    return parts, [_name(folder) for folder in splits]


def keep_labelled(listing: Listing) -> None:
    """Skip the images without a class, if any have one, and list them a folder at a time."""
    loose = [entry.name for entry in listing.entries if not entry.label]
    if len(loose) == len(listing.entries):
        return
    listing.entries = [entry for entry in listing.entries if entry.label]
    counts = Counter(name.rpartition("/")[0] for name in loose)
    for name in loose:
        folder = name.rpartition("/")[0]
        if folder and counts[folder] > 1:
            listing.skipped[f"{folder}/"] = f"{counts[folder]:,} images in it have no class."
        else:
            listing.skipped[name] = "It is not in a class's folder."


def _below_shared_folder(names: Sequence[str]) -> tuple[str, list[str]]:
    ends = (end(names, default="").split("/")[:-1] for end in (min, max))
    shared = takewhile(lambda pair: pair[0] == pair[1], zip(*ends, strict=False))
    start = "".join(f"{folder}/" for folder, _ in shared)
    return start, [name.removeprefix(start) for name in names]


def _class_entries(
    images: Sequence[Parts], depth: int, split: str = "", known: Collection[str] = ()
) -> list[Entry]:
    """Label images by their folders at this depth, or below any that only wrap the others."""
    while True:
        below = [parts for parts in images if len(parts) > depth + 1]
        names = {label_key(parts[depth]) for parts in below}
        nested = sum(len(parts) > depth + 2 for parts in below)
        if len(names) != 1 or names.pop() in known or 2 * nested <= len(images):
            break
        depth += 1
    return [
        Entry(_name(parts), parts[depth] if len(parts) > depth + 1 else "", split=split)
        for parts in images
    ]


def _split_folders(images: Sequence[Parts]) -> dict[Parts, str]:
    """Return the part that each split folder holds, at the first depth that has such folders."""
    for depth in range(_SPLIT_DEPTH):
        families: dict[Parts, dict[str, list[Parts]]] = defaultdict(lambda: defaultdict(list))
        for parts in images:
            if len(parts) > depth + 1:
                families[parts[:depth]][parts[depth]].append(parts[depth + 1 :])
        found = {
            (*parent, name): part_named(name)
            for parent, children in families.items()
            for name in _splits_among(children)
        }
        inside = [parts for parts in images if parts[: depth + 1] in found]
        # Further down, a few images under such names may only be one class's own folders.
        is_whole = len(set(found.values())) > 1 and all(len(each) > depth + 2 for each in inside)
        if found and (depth == 0 or is_whole or 2 * len(inside) >= len(images)):
            return found
    return {}


def _splits_among(folders: dict[str, list[Parts]]) -> list[str]:
    """Return which sibling folders are parts of a split, given the images in each.

    "train" and "bullet_train" may be classes, so a name alone is not enough.
    """
    named = [name for name in folders if part_named(name)]
    inner = {
        name: {label_key(parts[0]) for parts in images if len(parts) > 1}
        for name, images in folders.items()
    }
    total = sum(map(len, folders.values()))

    def is_split(name: str) -> bool:
        partners = [other for other in named if part_named(other) != part_named(name)]
        if any(other_words(other) == other_words(name) for other in partners):
            return True
        if not inner[name]:
            return len(folders) == 1 and not other_words(name)
        if any(len(inner[name] & inner[other]) > 1 for other in folders if other != name):
            return len(folders) <= 2 * len(named) + 2
        return 2 * len(folders[name]) > total

    splits = list(filter(is_split, named))
    classes = set().union(*(inner[name] for name in splits))
    return [name for name in named if name in splits or inner[name] & classes]


def _split_entries(
    images: Sequence[Parts], splits: dict[Parts, str], listing: Listing
) -> list[Entry]:
    depth = len(next(iter(splits)))
    listing.notes.append(f"The split is that of the folders {some(map(_name, splits), 4)}.")
    members: dict[Parts, list[Parts]] = defaultdict(list)
    for parts in images:
        members[parts[:depth]].append(parts)
    flat = all(len(parts) == depth + 1 for folder in splits for parts in members[folder])
    if flat and len({folder[:-1] for folder in splits}) > 1:
        # Each class has split folders of its own.
        entries = _class_entries(images, depth - 2)
        return [
            replace(entry, split=splits.get(parts[:depth], ""))
            for entry, parts in zip(entries, images, strict=True)
        ]

    for place in members.keys() - splits.keys():
        folder = place[:-1] if place in members[place] else place
        has_splits = any(split[: len(folder)] == folder for split in splits)
        name = _name(place) if has_splits else f"{_name(folder)}/"
        listing.skipped[name] = "It is outside the split's folders."
    entries = []
    known: set[str] = set()
    for folder in sorted(splits, key=lambda folder: splits[folder] != "train"):
        found = _class_entries(members[folder], depth, splits[folder], known)
        labels = {label_key(entry.label) for entry in found} - {""}
        if len(labels) == 1 and not labels & known:
            (only,) = labels
            # Loaders want a class folder, so unlabelled photos are often put in a dummy one.
            if len(known) > 1 or is_filler(only) or only == label_key(folder[-1]):
                found, labels = [replace(entry, label="") for entry in found], set()
        entries += found
        known |= labels
    return sorted(entries, key=lambda entry: entry.name)


def _walk(root: Path, skipped: dict[str, str]) -> Iterator[tuple[Parts, list[str]]]:
    """Yield each folder's path below `root`, and its files. The rest goes into `skipped`.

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
    """Return whether a link leads back into the data, other than to build a split of it."""
    if not target.is_relative_to(root):
        return root.is_relative_to(target)
    place = target.relative_to(root).parts
    if any(map(is_clutter, place)):
        return False
    return not _in_a_split(link) or _in_a_split(place)


def _in_a_split(parts: Iterable[str]) -> bool:
    return any(map(part_named, parts))


def _name(parts: Parts) -> str:
    return "/".join(parts)
