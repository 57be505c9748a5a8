"""The bank of a method whose concepts are one dictionary for all classes."""

import numpy as np

from explorer.arrays import Array
from explorer.concepts.bank import Bank
from explorer.concepts.patches import best_boxes, peaks
from explorer.concepts.projections import Projection
from explorer.methods.base import Source


def dictionary_patches(source: Source, projection: Projection, vectors: Array) -> Array:
    """(M, PATCH_COUNT, 4): where each of the (M, D) concepts peaks, over every class's images."""
    found = []
    for group in source.groups:
        if len(group.images):
            cells = group.cells()
            maps = projection.activations(cells.reshape(-1, cells.shape[-1]), vectors[None])
            boxes, heights = peaks(maps.reshape(*cells.shape[:3], -1))
            found.append((group.images, boxes.astype(np.int16), heights))
    return best_boxes(*(np.concatenate(arrays) for arrays in zip(*found, strict=True)))


def shared_bank(
    projection: Projection,
    vectors: Array,
    importances: Array,
    usage: Array,
    patches: Array,
    k: int,
    facts: dict[str, float],
) -> Bank:
    """From (M, D) vectors and (C, M) importances and usage, with K concepts speaking at once."""
    return Bank(
        projection,
        shared=True,
        targets=np.arange(len(importances)),
        vectors=vectors[None],
        importances=importances.astype(np.float32),
        usage=usage.astype(np.float32),
        patches=patches[None],
        directions=np.ones((1, len(vectors)), dtype=np.int32),
        spans=np.minimum((importances != 0).sum(axis=1), k),
        facts=facts,
    )
