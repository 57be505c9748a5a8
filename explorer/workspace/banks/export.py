"""A bank and everything needed to check its score, as plain arrays."""

from typing import Literal, TypeAlias, get_args

import numpy as np

from explorer.arrays import Array, Arrays
from explorer.data.image_set import ImageSet, Role
from explorer.errors import UserError
from explorer.methods.spec import BankSpec
from explorer.workspace.workspace import Workspace

Split: TypeAlias = Literal["evaluation", "held-out", "train"]

_SPLITS: dict[str, tuple[Role, ...]] = {
    "train": ("train",),
    "validation": ("validation",),
    "evaluation": ("evaluation",),
    "test": ("test",),
    "held-out": ("evaluation", "test"),
    "copy": ("copy",),
    "related": ("related",),
    "all": get_args(Role),
}
EXPORT_FORMAT = 1
_MAX_GIGABYTES = 4
_IMAGES_AT_ONCE = 32


def split_images(images: ImageSet, split: str) -> Array:
    """Return the ascending indices of the images in a split, or in "held-out" or "all"."""
    if split not in _SPLITS:
        raise UserError(f"There is no split {split!r}; choose from {', '.join(_SPLITS)}.")
    return images.having(*_SPLITS[split])


def check_export_size(workspace: Workspace, spec: BankSpec, split: Split) -> None:
    """Refuse an export whose contributions would take over 4 GB, unless it is of evaluation."""
    count = len(split_images(workspace.images, split))
    size = 4 * count * workspace.banks.get(spec).importances.size / 2**30
    if split != "evaluation" and size > _MAX_GIGABYTES:
        raise UserError(
            f"The contributions of {spec.title} on this split would take {size:.0f} GB; export "
            "--method bias-only for the embeddings alone, or a method with fewer concepts."
        )


def export_arrays(workspace: Workspace, spec: BankSpec, split: Split = "evaluation") -> Arrays:
    """Return the arrays of `export`, over the N images of this split.

    docs/reference/cli.md lists the keys and their shapes.
    """
    images, head, bank = workspace.images, workspace.head, workspace.banks.get(spec)
    chosen = split_images(images, split)
    embeddings = workspace.embeddings.pooled(chosen)
    contributions = np.empty((len(chosen), *bank.importances.shape), dtype=np.float32)
    surrogate = np.empty((len(chosen), len(bank.targets)))
    presence = workspace.banks.presence(spec, chosen)
    for start in range(0, len(chosen), _IMAGES_AT_ONCE):
        run = slice(start, start + _IMAGES_AT_ONCE)
        scores = bank.scores(embeddings[run], None if presence is None else presence[run])
        contributions[run] = scores * bank.importances
        surrogate[run] = bank.constants(head.bias) + bank.totals(scores)
    return {
        "format": np.array(EXPORT_FORMAT),
        "method": np.array(spec.method.name),
        "task": np.array(images.task),
        "note": np.array(workspace.manifest.model.note),
        "split": np.array(split),
        "k": np.array(spec.k),
        "images": np.array([images.names[image] for image in chosen]),
        "labels": images.targets[chosen],
        "classes": np.array(images.classes),
        "embeddings": embeddings,
        "head_weight": head.weight,
        "head_bias": head.bias,
        "model_logits": head.logits(embeddings),
        "surrogate_logits": surrogate,
        "contributions": contributions,
        "concept_vectors": bank.vectors[0] if bank.shared else bank.vectors,
        "importances": bank.importances,
        "projection": np.array(bank.projection.name),
        **bank.projection.parameters(),
        **(bank.offset.exported() if bank.offset else {}),
        **({} if presence is None else {"presence": presence}),
    }
