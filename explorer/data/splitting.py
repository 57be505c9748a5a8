"""From a user's listing to an image set, keeping their split where they gave one."""

import unicodedata
from collections.abc import Mapping, Sequence

from explorer.data.image_set import ImageSet, Role, held_out_count, validation_count
from explorer.data.listing import Entry, Listing, folded

_ROLE_ORDER: tuple[Role, ...] = ("evaluation", "test", "validation", "train")


def class_names(entries: Sequence[Entry]) -> list[str]:
    """One spelling for each class, in alphabetical order."""
    spellings = {folded(e.label): unicodedata.normalize("NFC", e.label) for e in entries[::-1]}
    return [spellings[key] for key in sorted(spellings) if key]


def split_listing(
    listing: Listing, digests: Mapping[str, str], classes: Sequence[str], labelled: bool = True
) -> ImageSet:
    """Images are ordered by their contents' hash, so renaming one changes nothing else.

    Entries without a label, as all are in attribute and regression tasks, form one stratum.
    """
    position = {folded(name): index for index, name in enumerate(classes)}
    strata: dict[int, list[Entry]] = {}
    for entry in sorted(listing.entries, key=lambda entry: (digests[entry.name], entry.name)):
        strata.setdefault(position.get(folded(entry.label), 0), []).append(entry)
    singles = [members[0] for _, members in sorted(strata.items()) if len(members) == 1]
    # A class's only image is needed for fitting, unless nothing else could be held out.
    spared = singles[::5] if len(singles) == len(strata) else []
    has_test = any(entry.split == "test" for entry in listing.entries)
    parts = {label: _parts(strata[label], has_test, spared) for label in sorted(strata)}

    balanced = min(len(held_out) for held_out, _, _ in parts.values() if held_out)
    rows = [
        (entry, label, role)
        for label, (held_out, *rest) in parts.items()
        for role, members in zip(
            _ROLE_ORDER, (held_out[:balanced], held_out[balanced:], *rest), strict=True
        )
        for entry in members
    ]
    return ImageSet(
        list(classes),
        names=[entry.name for entry, _, _ in rows],
        digests=[digests[entry.name] for entry, _, _ in rows],
        roles=[role for _, _, role in rows],
        strata=[label for _, label, _ in rows],
        values=[list(entry.values) for entry, _, _ in rows if entry.values],
        task=listing.task,
        labelled=labelled,
    )


def _parts(
    members: list[Entry], has_test: bool, spared: Sequence[Entry]
) -> tuple[list[Entry], list[Entry], list[Entry]]:
    """Held out, validation and training. Without a test part, a given "val" is held out."""
    held_out = [e for e in members if e.split == ("test" if has_test else "validation")]
    validation = [e for e in members if e.split == "validation" and has_test]
    rest = [e for e in members if e.split in ("", "train")]
    if not rest:
        held_out, validation, rest = [], [], members
    if not held_out:
        count = held_out_count(len(rest)) if len(rest) > 1 else int(rest[0] in spared)
        held_out, rest = rest[:count], rest[count:]
    if not validation:
        count = validation_count(len(rest))
        validation, rest = rest[:count], rest[count:]
    return held_out, validation, rest
