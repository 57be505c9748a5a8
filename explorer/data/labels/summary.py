"""What was understood of a user's data, and how it has changed, in sentences."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from explorer.arrays import Array
from explorer.data.image_set import ImageSet, Role
from explorer.data.labels.listing import Listing
from explorer.data.labels.spelling import merged_spellings, some
from explorer.option_names import option

_NAMES_SHOWN = 200


def describe_labels(images: ImageSet) -> str:
    """Return a sentence with the classes, attributes or targets, and each one's images."""
    if not images.labelled:
        return "Classes: none are given, so the model's predictions stand in for them."
    if images.outputs.exclusive:
        sizes = np.bincount(images.labels, minlength=len(images.classes))
        counts = [f"{size:,}" for size in sizes]
    else:
        counts = [_count_values(column, images.outputs.discrete) for column in images.targets.T]
    items = (f"{name} ({count})" for name, count in zip(images.classes, counts, strict=True))
    return f"{images.outputs.plural.capitalize()}: {some(items, _NAMES_SHOWN)}."


def describe_split(images: ImageSet) -> str:
    """Return a sentence with the size of each part, and who chose the held-out images."""
    # A built-in set records no choices, and its whole split is ours.
    ours = sum(not images.split_here or images.split_here[image] for image in images.held_out)
    if not images.labelled and ours == len(images.held_out):
        return "Split: a fifth of each predicted class is held out."
    train, validation = (len(images.having(role)) for role in ("train", "validation"))
    text = f"Split: {train:,} train, {validation:,} validation, {len(images.held_out):,} held out"
    if ours == len(images.held_out):
        return f"{text}, chosen here."
    if ours:
        return f"{text}, of which {ours:,} are training images of classes that had none held out."
    return f"{text}."


def describe_spellings(listing: Listing) -> list[str]:
    """Return a sentence for each class whose spellings were merged."""
    return [
        f"{' and '.join(map(repr, spellings))} are read as one class."
        for spellings in merged_spellings(listing.entries)
    ]


def describe_copies(images: ImageSet, originals: Mapping[str, str]) -> list[str]:
    """Return sentences on any copies. `originals` takes a copy's hash to its original's."""
    groups = _copies(images, originals)
    if not groups:
        return []
    example = " and ".join(images.names[image] for image in groups[0][:2])
    extra = sum(map(len, groups)) - len(groups)
    lines = [f"Copies of other images: {extra:,}, such as {example}."]
    if not len(images.having("copy")):
        lines[0] += " Each is on the same side of the split as its original."
    for group in groups:
        if any(images.label_of(image) != images.label_of(group[0]) for image in group):
            names = some(images.names[image] for image in group)
            return [*lines, f"Some copies have different labels, such as {names}."]
    return lines


def describe_groups(images: ImageSet, title: str) -> str:
    """Return a sentence on the groups, which are of this `title`, or "" if there are none."""
    if not images.groups:
        return ""
    count = len(set(images.groups) - {""})
    if len(related := images.having("related")):
        both = sorted({images.groups[image] for image in related})
        found = f"Your split has {len(both):,} of them on both sides: {some(both)}."
    else:
        found = "None has both training images and scored ones."
    return f"Groups: {count:,}, by {title}, unless you give {option('--group none')}. {found}"


def describe_leak(images: ImageSet) -> str:
    """Return which images of the user's held-out part are not scored, or "" if all are."""
    total = len(images.having("evaluation", "test", "copy", "related"))
    reasons: dict[Role, str] = {
        "copy": "being copies of training images",
        "related": "sharing a patient or other group with training images",
    }
    return " ".join(
        f"Held-out images that are not scored, {reason}: {len(found):,} of {total:,}, such as "
        f"{images.names[found[0]]}."
        for role, reason in reasons.items()
        if len(found := images.having(role))
    )


def _copies(images: ImageSet, originals: Mapping[str, str]) -> list[list[int]]:
    groups = defaultdict(list)
    for image, digest in enumerate(images.digests):
        groups[originals.get(digest, digest)].append(image)
    return [group for group in groups.values() if len(group) > 1]


def _count_values(column: Array, discrete: bool) -> str:
    known = column[~np.isnan(column)]
    parts = []
    if discrete:
        parts.append(f"{int(known.sum()):,} present, {int((1 - known).sum()):,} absent")
    elif len(known):
        parts.append(f"{len(known):,} from {known.min():g} to {known.max():g}")
    if len(known) < len(column):
        parts.append(f"{len(column) - len(known):,} unknown")
    return ", ".join(parts)


def image_changes(before: ImageSet, after: ImageSet) -> list[str]:
    """Return a sentence for each way in which the images, labels or split differ.

    Without labels, classes and the split follow the model's predictions, and are not compared.
    """
    pairs = {
        name: (n, after.index[name]) for name, n in before.index.items() if name in after.index
    }
    changes = {
        "Images added": [name for name in after.names if name not in pairs],
        "Images left out": [name for name in before.names if name not in pairs],
        "Images with other pixels": [
            name for name, (a, b) in pairs.items() if before.digests[a] != after.digests[b]
        ],
    }
    if before.labelled or after.labelled:
        learnt = [set(images.having("train", "validation").tolist()) for images in (before, after)]
        unscored = [set(images.having("copy", "related").tolist()) for images in (before, after)]
        used = (
            set(before.labels.tolist()) if before.outputs.exclusive else range(len(before.classes))
        )
        changes |= {
            "Classes added": [name for name in after.classes if name not in before.classes],
            "Classes gone": [
                name
                for n, name in enumerate(before.classes)
                if n in used and name not in after.classes
            ],
            "Images with another label": [
                name for name, (a, b) in pairs.items() if before.label_of(a) != after.label_of(b)
            ],
            "Images on the other side of the split": [
                name for name, (a, b) in pairs.items() if (a in learnt[0]) != (b in learnt[1])
            ],
            "Held-out images that would not be scored, being related to training images": [
                name for name, (a, b) in pairs.items() if a not in unscored[0] and b in unscored[1]
            ],
            "Held-out images that would now be scored": [
                name
                for name, (a, b) in pairs.items()
                if a in unscored[0] and b not in unscored[1] and b not in learnt[1]
            ],
        }
    return [f"{change}: {some(names)}." for change, names in changes.items() if names]
