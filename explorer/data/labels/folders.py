"""Class folders, with or without train, val and test around them, or a folder of loose photos."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from explorer.data.labels.folder_tree import Parts, walk
from explorer.data.labels.listing import Entry, Listing, is_image_name
from explorer.data.labels.spelling import label_key, some
from explorer.data.splits.split_names import is_filler, other_words, part_named

_SPLIT_DEPTH = 4


def list_folders(root: Path) -> Listing:
    listing = Listing(root)
    folders = dict(walk(root, listing.skipped))
    images = []
    for parts, files in folders.items():
        for file in files:
            if is_image_name(file):
                images.append((*parts, file))
            else:
                listing.skipped[_name((*parts, file))] = "It is not a kind of image that is read."

    if splits := _split_folders(images):
        entries = _split_entries(images, splits, listing)
    else:
        entries = _class_entries(images, 0)
    _keep_labelled(entries, listing)

    filled = {parts[:depth] for parts in images for depth in range(len(parts))}
    for parts, files in folders.items():
        if parts and parts not in filled and parts[:-1] in filled and not files:
            listing.skipped[f"{_name(parts)}/"] = "The folder holds no images."
    tables = [name for name in listing.skipped if name.lower().endswith((".csv", ".tsv"))]
    if tables and not any(entry.label for entry in listing.entries):
        listing.notes.append(f"If the labels are in {some(tables)}, give that file as the data.")
    return listing


def _class_entries(
    images: Sequence[Parts], depth: int, split: str = "", known: Collection[str] = ()
) -> list[Entry]:
    """Labelled by their folders at this depth, or below any that only wrap the others."""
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
    """The part that each split folder holds, at the first depth that has such folders."""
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
    """Which sibling folders are parts of a split, given the images in each.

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


def _keep_labelled(entries: Sequence[Entry], listing: Listing) -> None:
    """If any images have a class, the others are skipped, and listed a folder at a time."""
    listing.entries = [entry for entry in entries if entry.label] or list(entries)
    if len(listing.entries) == len(entries):
        return
    loose = [entry.name for entry in entries if not entry.label]
    counts = Counter(name.rpartition("/")[0] for name in loose)
    for name in loose:
        folder = name.rpartition("/")[0]
        if folder and counts[folder] > 1:
            listing.skipped[f"{folder}/"] = f"{counts[folder]:,} images in it have no class."
        else:
            listing.skipped[name] = "It is not in a class's folder."


def _name(parts: Parts) -> str:
    return "/".join(parts)
