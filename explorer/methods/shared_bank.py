"""The bank of a method whose concepts are one dictionary for all classes."""

from dataclasses import replace

import numpy as np

from explorer.arrays import Array
from explorer.concepts.bank import PATCH_COUNT, Bank, Offset
from explorer.concepts.patches import no_patches, peaks
from explorer.concepts.projections import Projection
from explorer.methods.base import Source

_ENTRIES_AT_ONCE = 2**25


def dictionary_patches(
    source: Source, projection: Projection, vectors: Array, centre: Array | float = 0
) -> Array:
    """Return (M, PATCH_COUNT, 4) patches where (M, D) concepts peak, over all classes' images."""
    count = len(vectors)
    # An image offers each concept one patch, so the best so far are all that need be kept.
    best, heights = no_patches(count), np.zeros((count, PATCH_COUNT))
    for group in source.groups:
        grids = group.cells() if len(group.images) else np.empty((0, 1, 1, 1))
        step = max(1, _ENTRIES_AT_ONCE // (count * grids.shape[1] * grids.shape[2]))
        for at in range(0, len(grids), step):
            cells = grids[at : at + step]
            maps = projection.activations(
                cells.reshape(-1, cells.shape[-1]) - centre, vectors[None]
            )
            boxes, peak = peaks(maps.reshape(*cells.shape[:3], -1))
            images = np.broadcast_to(group.images[at : at + step, None, None], (*peak.shape, 1))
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
    """Return the bank of (M, D) vectors and (C, M) importances and usage, K speaking at once."""
    return Bank(
        projection,
        shared=True,
        targets=np.arange(len(importances)),
        vectors=vectors[None],
        importances=importances.astype(np.float32, copy=False),
        usage=usage.astype(np.float32, copy=False),
        patches=patches[None],
        directions=np.ones((1, len(vectors)), dtype=np.int32),
        spans=np.minimum(np.count_nonzero(importances, axis=1), k),
        facts=facts,
    )


def coded_bank(
    source: Source,
    projection: Projection,
    vectors: Array,
    importances: Array,
    patches: Array,
    k: int,
    centre: Array | None = None,
) -> Bank:
    """Return a `shared_bank` with its usage measured.

    It scores h less the (D,) `centre`, if there is one, which is then its offset.
    """
    bank = shared_bank(projection, vectors, importances, importances, patches, k, {})
    if centre is not None:
        bank = replace(bank, offset=Offset.of(centre[None], centre[None], source.readout.weight))
    return with_usage(source, bank)


def with_usage(source: Source, bank: Bank) -> Bank:
    """Return the shared bank, with each concept's mean bar on each class's images as usage."""
    usage = np.zeros_like(bank.importances)
    for group in source.groups:
        if len(group.images):
            presence = None if bank.example_likeness is None else bank.presence(group.cells())
            amounts = np.abs(bank.scores(group.pooled(), presence)).mean(axis=(0, 1))
            usage[group.target] = amounts * np.abs(bank.importances[group.target])
    return replace(bank, usage=usage)


def illustrated(source: Source, bank: Bank) -> Bank:
    """Return a given dictionary's bank with its usage, and patches from every class's images."""
    centre = bank.offset.centres if bank.offset else 0
    patches = dictionary_patches(source, bank.projection, bank.vectors[0], centre)
    return with_usage(source, replace(bank, patches=patches[None]))
