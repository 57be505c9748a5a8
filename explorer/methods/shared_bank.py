"""The bank of a method whose concepts are one dictionary for all classes."""

import numpy as np

from explorer.arrays import Array
from explorer.concepts.bank import PATCH_COUNT, Bank
from explorer.concepts.patches import no_patches, peaks
from explorer.concepts.projections import Projection
from explorer.methods.base import Source


def dictionary_patches(
    source: Source, projection: Projection, vectors: Array, centre: Array | float = 0
) -> Array:
    """(M, PATCH_COUNT, 4): where each of the (M, D) concepts peaks, over every class's images."""
    count = len(vectors)
    # An image offers each concept one patch, so the best so far are all that need be kept.
    best, heights = no_patches(count), np.zeros((count, PATCH_COUNT))
    for group in source.groups:
        if len(group.images):
            cells = group.cells()
            maps = projection.activations(
                cells.reshape(-1, cells.shape[-1]) - centre, vectors[None]
            )
            boxes, peak = peaks(maps.reshape(*cells.shape[:3], -1))
            images = np.broadcast_to(group.images[:, None, None], (*peak.shape, 1))
            offered = np.concatenate([images, boxes], axis=-1).transpose(1, 0, 2)
            best, heights = np.hstack([best, offered]), np.hstack([heights, peak.T])
            kept = np.arange(count)[:, None], np.argsort(-heights, kind="stable")[:, :PATCH_COUNT]
            best, heights = best[kept], heights[kept]
    return best.astype(np.int32)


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
