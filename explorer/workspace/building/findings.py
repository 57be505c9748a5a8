"""What a build found in the images and the model, as data that every front shows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from explorer.data.image_set import ImageSet
from explorer.data.labels.listing import Listing
from explorer.data.labels.spelling import merged_spellings
from explorer.data.labels.summary import describe_labels, describe_leak, describe_split
from explorer.data.output_types import TaskKind
from explorer.workspace.building.scan import SCAN
from explorer.workspace.manifest import UNSCORED, Caveat

_SKIPPED_NAMED = 50


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What a build, or a dry run of one, found.

    Attributes:
        images: How many are used.
        classes: How many images each class has. An attribute counts those that have it, and a
            regression target those with a value.
        split: How many images are in "train", "validation" and "held-out", and how many more are
            not scored, being a "copy" of a training image or "related" to one.
        merged_spellings: The spellings of each class that has several.
        shared_groups: The patients, or other groups, that the user's split puts on both sides.
        skipped: Each file or row that is left out, and why.
        caveats: The reasons to doubt the held-out figures.
        about_data, about_model: The same in sentences, with how the files were read.
        warnings: A sentence on each fitted method whose cards are not to be relied on, with the
            K that would do.
    """

    images: int
    task: TaskKind
    classes: dict[str, int]
    split: dict[str, int]
    merged_spellings: list[list[str]] = field(default_factory=list)
    shared_groups: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    caveats: Sequence[Caveat] = ()
    about_data: Sequence[str] = ()
    about_model: Sequence[str] = ()
    warnings: Sequence[str] = ()

    @classmethod
    def of_images(cls, images: ImageSet) -> Self:
        """Return what can be told from a split set alone."""
        leak = describe_leak(images)
        return cls(
            images=len(images.names),
            task=images.task,
            classes=_class_sizes(images),
            split=dict(Counter(map(images.split_of, range(len(images.names))))),
            shared_groups=_shared_groups(images),
            caveats=(Caveat(UNSCORED, leak),) if leak else (),
            about_data=[describe_labels(images), describe_split(images)],
        )

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        """Return the findings that `to_json` wrote."""
        caveats = tuple(Caveat(**each) for each in content["caveats"])
        return replace(cls(**content), caveats=caveats)

    def to_json(self) -> dict[str, Any]:
        """Return the findings as plain values."""
        return asdict(self)

    def with_listing(self, listing: Listing, sentences: Sequence[str]) -> Self:
        """Return these findings with what was learnt in reading the user's files."""
        return replace(
            self,
            merged_spellings=merged_spellings(listing.entries),
            skipped=dict(sorted(listing.skipped.items())),
            about_data=list(sentences),
        )

    def skipped_lines(self) -> list[str]:
        """Return a line for each of the first few skipped items, and a count of the rest."""
        named = list(self.skipped.items())[:_SKIPPED_NAMED]
        lines = [f"Skipped {name}: {why}" for name, why in named]
        if more := len(self.skipped) - len(named):
            lines.append(f"Skipped {more:,} more. A workspace lists them all in its {SCAN}.")
        return lines

    def __str__(self) -> str:
        lines = [*self.about_data, *self.skipped_lines(), *self.about_model, *self.warnings]
        return "\n".join(lines)


def _class_sizes(images: ImageSet) -> dict[str, int]:
    if not images.labelled:
        return {}
    if images.outputs.exclusive:
        sizes = np.bincount(images.labels, minlength=len(images.classes))
    else:
        counted = images.targets == 1 if images.outputs.discrete else ~np.isnan(images.targets)
        sizes = counted.sum(axis=0)
    return dict(zip(images.classes, sizes.tolist(), strict=True))


def _shared_groups(images: ImageSet) -> list[str]:
    if not images.groups:
        return []
    trained = {images.groups[image] for image in images.having("train", "validation")}
    unscored = {images.groups[image] for image in images.having("related", "copy")}
    return sorted(trained & unscored - {""})
