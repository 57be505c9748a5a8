"""From a user's listing to an image set, keeping their split where they gave one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from explorer.data.image_set import (
    ImageSet,
    Role,
    data_digest,
    file_part,
    held_out_count,
    validation_count,
)
from explorer.data.labels.listing import Entry, Listing
from explorer.data.labels.spelling import label_key
from explorer.errors import UserError
from explorer.option_names import option

_ROLE_ORDER: tuple[Role, ...] = ("evaluation", "validation", "train")
_SIDES = ("test", "validation", "train")
_OURS_TO_SPLIT = ("", "train")


class _Parts(NamedTuple):
    held_out: list[Entry]
    validation: list[Entry]
    train: list[Entry]


def split_listing(
    listing: Listing,
    digests: Mapping[str, str],
    classes: Sequence[str],
    labelled: bool = True,
    originals: Mapping[str, str] | None = None,
) -> ImageSet:
    """Return the listed images, split where the listing leaves that open.

    Images are ordered by their contents' hash, so renaming one changes nothing else.
    Entries without a label, as all are in attribute and regression tasks, form one stratum.
    `originals` takes a hash to that of the photo that it copies, where the two differ.
    """
    position = {label_key(name): index for index, name in enumerate(classes)}
    entries = sorted(listing.entries, key=lambda e: (_group_order(e) or digests[e.name], e.name))
    stratum = {entry.name: position.get(label_key(entry.label), 0) for entry in entries}
    entries = _with_something_to_train_on(entries)
    photos = {name: (originals or {}).get(digest, digest) for name, digest in digests.items()}
    # A table that we wrote has its whole split, which stands even where labels were corrected.
    is_settled = listing.is_ours and {e.split for e in entries} - {"validation"} == {
        "train",
        "test",
    }
    ours = [e for e in entries if e.split in _OURS_TO_SPLIT or (is_settled and e.split_here)]
    leaders = _leaders(ours, photos)

    strata: dict[int, list[Entry]] = {label: [] for label in sorted(set(stratum.values()))}
    for entry in entries:
        if entry.name not in leaders:
            strata[stratum[entry.name]].append(entry)
    singles = [members[0] for members in strata.values() if len(members) == 1]
    # A class's only image is needed for fitting, unless nothing else could be held out.
    spared = singles[::5] if all(len(members) <= 1 for members in strata.values()) else []
    has_test = any(entry.split == "test" for entry in entries)
    parts = {label: _parts(members, has_test, spared) for label, members in strata.items()}
    if is_settled:
        parts = {
            label: _Parts(*([e for e in members if e.split == side] for side in _SIDES))
            for label, members in strata.items()
        }
    side = {e.name: n for each in parts.values() for n, part in enumerate(each) for e in part}
    for entry in entries:
        if entry.name in leaders:
            place = _SIDES.index(entry.split) if is_settled else side[leaders[entry.name]]
            parts[stratum[entry.name]][place].append(entry)
    if leaders and not any(each.train for each in parts.values()):
        if any(entry.group for entry in entries):
            raise UserError(
                f"The images in {listing.root} form too few groups, by {listing.group_title}, to "
                f"hold one out; add others, or split them freely with {option('--group none')}."
            )
        raise UserError(f"The images in {listing.root} are all copies of one photo; add others.")

    rows = [
        (entry, label, role)
        for label, sides in parts.items()
        for role, members in zip(_ROLE_ORDER, sides, strict=True)
        for entry in members
    ]
    listed = [entry for entry, _, _ in rows]
    titles = dict.fromkeys(title for entry in listing.entries for title in entry.columns)
    images = ImageSet(
        list(classes),
        names=[entry.name for entry in listed],
        digests=[digests[entry.name] for entry in listed],
        roles=[role for _, _, role in rows],
        strata=[label for _, label, _ in rows],
        values=[list(entry.values) for entry in listed if entry.values],
        task=listing.task,
        labelled=labelled,
        groups=_if_any([entry.group for entry in listed]),
        masks=_if_any([entry.mask for entry in listed]),
        columns={title: [entry.columns.get(title, "") for entry in listed] for title in titles},
        split_here=[_is_placed_here(entry, role) for entry, _, role in rows],
    )
    images = with_copies_unscored(images, originals or {})
    if not len(images.scored) and len(images.having("related")):
        raise UserError(
            f"Every held-out image in {listing.root} shares its {listing.group_title} with a "
            "training image, so none can be scored; give no split, to have one made here, or "
            f"accept yours with {option('--group none')}."
        )
    if not len(images.scored):
        raise UserError(
            f"Every held-out image in {listing.root} is a copy of a training image; hold out other "
            "photos, or give no split, to have one made here."
        )
    return images


def with_copies_unscored(images: ImageSet, originals: Mapping[str, str]) -> ImageSet:
    """Return the images with every held-out one scored, unless training has its photo or group."""
    photos = [originals.get(digest, digest) for digest in map(file_part, images.digests)]
    groups = images.groups or [""] * len(photos)
    learnt, roles = images.having("train", "validation"), list(images.roles)
    seen_photos, seen_groups = {photos[n] for n in learnt}, {groups[n] for n in learnt} - {""}
    for image in images.held_out:
        if photos[image] in seen_photos:
            roles[image] = "copy"
        else:
            roles[image] = "related" if groups[image] in seen_groups else "evaluation"
    return replace(images, roles=roles)


def _is_placed_here(entry: Entry, role: Role) -> bool:
    return entry.split_here or not entry.split or (entry.split == "train" and role != "train")


def _if_any(cells: list[str]) -> list[str]:
    return cells if any(cells) else []


def untrained_classes(entries: Sequence[Entry], classes: Sequence[str]) -> list[str]:
    """Return the classes that the user's split keeps out of training altogether."""
    usable = _with_something_to_train_on(entries)
    trained = {label_key(entry.label) for entry in usable if entry.split in _OURS_TO_SPLIT}
    return [name for name in classes if label_key(name) not in trained]


def _with_something_to_train_on(entries: Sequence[Entry]) -> list[Entry]:
    """A split without a training part gives up its validation part, or else its test part."""
    given = {entry.split for entry in entries}
    if given.intersection(_OURS_TO_SPLIT):
        return list(entries)
    freed = "validation" if "validation" in given else "test"
    return [replace(entry, split="") if entry.split == freed else entry for entry in entries]


def _group_order(entry: Entry) -> str:
    """By its images' hashes, a large group would come early, and so be held out more often."""
    return entry.group and data_digest(entry.group.encode())


def _leaders(ours: Sequence[Entry], photos: Mapping[str, str]) -> dict[str, str]:
    """For each later copy of a photo or member of a group, the first, whose side it takes."""
    # Photos that are tied share one list. SciPy's DisjointSet would slow every command's start.
    tied = {photos[entry.name]: [photos[entry.name]] for entry in ours}
    founders: dict[str, str] = {}
    for entry in ours:
        if entry.group:
            founder = founders.setdefault(entry.group, photos[entry.name])
            small, large = sorted((tied[photos[entry.name]], tied[founder]), key=len)
            if small is not large:
                large += small
                tied |= dict.fromkeys(small, large)
    firsts: dict[str, str] = {}
    leaders = {e.name: firsts.setdefault(tied[photos[e.name]][0], e.name) for e in ours}
    return {name: first for name, first in leaders.items() if first != name}


def _parts(members: list[Entry], has_test: bool, spared: Sequence[Entry]) -> _Parts:
    """Return one class's parts. Without a test part, a given "val" is held out."""
    held_out = [e for e in members if e.split == ("test" if has_test else "validation")]
    validation = [e for e in members if e.split == "validation" and has_test]
    rest = [e for e in members if e.split in _OURS_TO_SPLIT]
    if rest and not held_out:
        count = held_out_count(len(rest)) if len(rest) > 1 else int(rest[0] in spared)
        held_out, rest = rest[:count], rest[count:]
    if not validation:
        count = validation_count(len(rest))
        validation, rest = rest[:count], rest[count:]
    return _Parts(held_out, validation, rest)
