"""A labelled set of images and its stratified split."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from explorer.arrays import Array
from explorer.data.images import SUFFIXES
from explorer.errors import UserError

# "evaluation" is the class-balanced part of the held-out images, and "test" is the rest of them.
Role: TypeAlias = Literal["train", "validation", "evaluation", "test"]

HELD_OUT_SHARE = 0.2
_VALIDATION_SHARE = 0.08
_VALIDATION_RANGE = (2, 10)


@dataclass(frozen=True)
class ImageSet:
    """Images by class, shuffled within each, so that the first n of a class are a fair sample.

    Attributes:
        classes: C folder names.
        names: N paths relative to the root, as "class/file".
        digests: N hashes of the files' contents.
        roles: N parts of the split.
    """

    classes: Sequence[str]
    names: Sequence[str]
    digests: Sequence[str]
    roles: Sequence[Role]

    @cached_property
    def labels(self) -> Array:
        """(N,) index of each image's class."""
        position = {name: index for index, name in enumerate(self.classes)}
        return np.array([position[name.partition("/")[0]] for name in self.names])

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    @cached_property
    def _roles(self) -> Array:
        return np.array(self.roles)

    def having(self, *roles: Role) -> Array:
        """Ascending indices of the images with any of these roles."""
        return np.flatnonzero(np.isin(self._roles, roles))

    @cached_property
    def held_out(self) -> Array:
        return self.having("evaluation", "test")

    def first_of_each_class(self, count: int, *roles: Role) -> Array:
        images = self.having(*roles)
        labels = self.labels[images]
        return np.concatenate([images[labels == c][:count] for c in range(len(self.classes))])


def file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:10]


def split_folders(
    root: Path, classes: Sequence[str], seed: int = 0, hold_out: Collection[str] = ()
) -> ImageSet:
    """Split each class folder 80/20, with a validation slice taken from the 80.

    Images named in `hold_out` are always among the evaluation images.
    """
    files = {name: _image_names(root, name) for name in classes}
    balanced = min(_held_out_count(len(found)) for found in files.values())
    random = np.random.default_rng(seed)
    names: list[str] = []
    roles: list[Role] = []
    for found in files.values():
        shuffled = [found[i] for i in random.permutation(len(found))]
        names += sorted(shuffled, key=lambda name: name not in hold_out)
        held_out = _held_out_count(len(found))
        rest = len(found) - held_out
        validation = int(np.clip(round(rest * _VALIDATION_SHARE), *_VALIDATION_RANGE))
        validation = min(validation, rest // 4)
        counts: dict[Role, int] = {
            "evaluation": balanced,
            "test": held_out - balanced,
            "validation": validation,
            "train": rest - validation,
        }
        roles += [role for role, count in counts.items() for _ in range(count)]
    return ImageSet(list(classes), names, [file_digest(root / name) for name in names], roles)


def _held_out_count(total: int) -> int:
    return max(1, round(total * HELD_OUT_SHARE))


def _image_names(root: Path, folder: str) -> list[str]:
    names = sorted(
        f"{folder}/{path.name}"
        for path in (root / folder).iterdir()
        if path.suffix.lower()[1:] in SUFFIXES and not path.name.startswith(".")
    )
    if len(names) < 2:
        raise UserError(f"{root / folder} holds fewer than two images; add some or remove it.")
    return names
