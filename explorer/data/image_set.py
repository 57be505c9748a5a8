"""A labelled set of images and its stratified split."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from explorer.arrays import Array
from explorer.data.decoding.photo_files import SUFFIXES, Decoding, read_file
from explorer.data.output_types import OutputType, TaskKind, output_type_named
from explorer.errors import UserError

# Scores are taken on "evaluation". In Caltech-101 that is as many images of each class as the paper
# takes, and "test" is the rest of those held out. A "copy" would be held out, but for being a copy
# of a training image, and a "related" image but for sharing its group with one.
Role: TypeAlias = Literal["train", "validation", "evaluation", "test", "copy", "related"]

HELD_OUT_SHARE = 0.2
_DIGEST_LENGTH = 10
_VALIDATION_SHARE = 0.08
_VALIDATION_RANGE = (2, 10)


@dataclass(frozen=True)
class ImageSet:
    """A set of images, shuffled within each class so that its first n are a fair sample.

    Attributes:
        classes: C names of what the model predicts: classes, attributes or amounts.
        names: N paths relative to the root.
        digests: N hashes of the files' contents, each followed by one of any choice in
            `decoding` that changes its pixels.
        roles: N parts of the split.
        strata: N class numbers, or none if every name starts with its class's folder. Attribute
            and regression tasks have a single stratum.
        values: (N, C) true attributes or amounts, in those tasks. None is unknown.
        labelled: If not, the strata are the model's own predictions.
        decoded_by: The fields of their `decoding`.
        groups: N names of what ties images together, such as a patient; "" for none.
        masks, mask_digests: N paths of masks, relative to the root, and their hashes; "" for none.
        mask_value: The levels or the colour that mark the object, or "" for all but zero.
        columns: N cells of each of the user's other columns, as text.
        split_here: N truth values: whether the image's side of the split was chosen here.

    The last six are details, which are empty where no image has one. No result's key covers them.
    """

    classes: Sequence[str]
    names: Sequence[str]
    digests: Sequence[str]
    roles: Sequence[Role]
    strata: Sequence[int] = field(default_factory=list)
    values: Sequence[Sequence[float | None]] = field(default_factory=list)
    task: TaskKind = "classes"
    labelled: bool = True
    decoded_by: Mapping[str, Any] = field(default_factory=dict)
    groups: Sequence[str] = field(default_factory=list)
    masks: Sequence[str] = field(default_factory=list)
    mask_digests: Sequence[str] = field(default_factory=list)
    mask_value: str = ""
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    split_here: Sequence[bool] = field(default_factory=list)

    @cached_property
    def decoding(self) -> Decoding:
        """Return how the files become RGB bytes."""
        return Decoding.from_json(self.decoded_by)

    @property
    def outputs(self) -> OutputType:
        """Return what the model's outputs stand for."""
        return output_type_named(self.task)

    @property
    def has_true_classes(self) -> bool:
        """Return whether each image has one class that the data gave it."""
        return self.labelled and self.outputs.exclusive

    @property
    def contents(self) -> tuple[object, ...]:
        """Return all that results depend on. Names count only where they carry the labels."""
        if not self.strata:
            return self.classes, self.names, self.digests, self.roles
        return self.classes, self.strata, self.digests, self.roles, self.values, self.task

    @cached_property
    def labels(self) -> Array:
        """Return the (N,) index of each image's class."""
        if self.strata:
            return np.array(self.strata)
        position = {name: index for index, name in enumerate(self.classes)}
        return np.array([position[name.partition("/")[0]] for name in self.names])

    @cached_property
    def targets(self) -> Array:
        """Return (N,) class numbers, or (N, C) attributes or targets with NaN for the unknown."""
        return np.array(self.values, dtype=float) if self.values else self.labels

    @cached_property
    def index(self) -> dict[str, int]:
        """Return each image's number, by its name."""
        return {name: index for index, name in enumerate(self.names)}

    @cached_property
    def _roles(self) -> Array:
        return np.array(self.roles)

    def having(self, *roles: Role) -> Array:
        """Return the ascending indices of the images with any of these roles."""
        return np.flatnonzero(np.isin(self._roles, roles))

    @cached_property
    def held_out(self) -> Array:
        """Return the indices of the held-out images, without those related to training ones."""
        return self.having("evaluation", "test")

    @cached_property
    def scored(self) -> Array:
        """Return the indices of the images that scores are taken on."""
        return self.having("evaluation")

    @property
    def scored_strata(self) -> Array | None:
        """Return each `scored` image's class, or None for a built-in set, which is balanced."""
        return self.labels[self.scored] if self.strata else None

    @cached_property
    def advising(self) -> Array:
        """Return the images on which K is advised, which are neither fitted on nor `scored`."""
        unscored = self.having("test")
        return unscored if len(unscored) else self.having("validation")

    @property
    def held_out_chosen_here(self) -> bool:
        """Return whether any held-out image was chosen here, and not by the user's data."""
        return bool(self.split_here) and any(self.split_here[image] for image in self.held_out)

    def with_details_of(self, other: Self) -> Self:
        """Return these images with the groups, masks and columns that `other` has for them.

        `other` must hold all of them, in any order.
        """
        places = [other.index[name] for name in self.names]

        def ordered(cells: Sequence[Any]) -> list[Any]:
            return [cells[place] for place in places] if cells else []

        return replace(
            self,
            groups=ordered(other.groups),
            masks=ordered(other.masks),
            mask_digests=ordered(other.mask_digests),
            mask_value=other.mask_value,
            columns={title: ordered(cells) for title, cells in other.columns.items()},
            split_here=ordered(other.split_here),
        )

    def split_of(self, image: int) -> str:
        """Return an image's part of the split, as people see it."""
        return "held-out" if self.roles[image] in ("evaluation", "test") else self.roles[image]

    def label_of(self, image: int) -> object:
        """Return an image's class, or its values by output, or "" if it has neither."""
        if self.values:
            return dict(zip(self.classes, self.values[image], strict=True))
        return self.classes[self.labels[image]] if self.labelled else ""

    def find_file(self, digest: str) -> int | None:
        """Return the first image whose file has this hash, if any."""
        return self._by_file.get(digest)

    @cached_property
    def _by_file(self) -> dict[str, int]:
        return {file_part(each): n for n, each in reversed(list(enumerate(self.digests)))}

    def first_of_each_class(self, count: int, *roles: Role) -> Array:
        """Return the first `count` images of each class that have any of these roles."""
        images = self.having(*roles)
        labels = self.labels[images]
        return np.concatenate([images[labels == c][:count] for c in range(len(self.classes))])


def file_digest(path: Path) -> str:
    """Return a short hash of a file's contents."""
    return data_digest(path.read_bytes())


def data_digest(data: bytes) -> str:
    """Return a short hash of these bytes."""
    return hashlib.sha256(data).hexdigest()[:_DIGEST_LENGTH]


def file_part(digest: str) -> str:
    """Return the hash of a file's contents, from one of a set's `digests`."""
    return digest[:_DIGEST_LENGTH]


def read_unchanged(path: Path, digest: str) -> bytes:
    """Return the bytes of one of a set's files, unless they have changed since it was made."""
    data = read_file(path)
    if data_digest(data) != file_part(digest):
        raise UserError(
            f"{path} has changed since this workspace was built, so its results would not describe "
            "it; restore the file, or run `surf-explorer build` again."
        )
    return data


def split_folders(
    root: Path, classes: Sequence[str], seed: int = 0, hold_out: Collection[str] = ()
) -> ImageSet:
    """Split each class folder 80/20, with a validation slice taken from the 80.

    Images named in `hold_out` are always among the evaluation images.
    """
    files = {name: _image_names(root, name) for name in classes}
    balanced = min(held_out_count(len(found)) for found in files.values())
    random = np.random.default_rng(seed)
    names: list[str] = []
    roles: list[Role] = []
    for found in files.values():
        shuffled = [found[i] for i in random.permutation(len(found))]
        names += sorted(shuffled, key=lambda name: name not in hold_out)
        held_out = held_out_count(len(found))
        rest = len(found) - held_out
        validation = validation_count(rest)
        counts: dict[Role, int] = {
            "evaluation": balanced,
            "test": held_out - balanced,
            "validation": validation,
            "train": rest - validation,
        }
        roles += [role for role, count in counts.items() for _ in range(count)]
    return ImageSet(list(classes), names, [file_digest(root / name) for name in names], roles)


def held_out_count(total: int) -> int:
    """Return how many of a class's images are held out: a fifth, and at least one."""
    return max(1, round(total * HELD_OUT_SHARE))


def validation_count(not_held_out: int) -> int:
    """Return how many of a class's other images are set aside for validation."""
    wanted = int(np.clip(round(not_held_out * _VALIDATION_SHARE), *_VALIDATION_RANGE))
    return min(wanted, not_held_out // 4)


def _image_names(root: Path, folder: str) -> list[str]:
    names = sorted(
        f"{folder}/{path.name}"
        for path in (root / folder).iterdir()
        if path.suffix.lower()[1:] in SUFFIXES and not path.name.startswith(".")
    )
    if len(names) < 2:
        raise UserError(f"{root / folder} holds fewer than two images; add some or remove it.")
    return names
