"""Array types shared by every package. Docstrings give the shapes.

N images, C classes, K concepts a class, M concepts in a shared dictionary,
D embedding width, G x G cells."""

import zlib
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from explorer.errors import UserError

Array: TypeAlias = NDArray[Any]
Arrays: TypeAlias = dict[str, Array]
_EVERY_HALF = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)


def unit_rows(matrix: Array) -> Array:
    """Scale each row of a (..., D) array to length 1. A row of zeros stays as it is."""
    return matrix / np.linalg.norm(matrix, axis=-1, keepdims=True).clip(min=1e-12)


def compact(array: Array) -> Array:
    """Return an array in float16, or in float32 if its largest value does not suit float16."""
    largest = float(np.abs(array).max(initial=0))
    fits = largest == 0 or 2**-10 <= largest <= float(np.finfo(np.float16).max)
    return array.astype(np.float16 if fits else np.float32)


def stored_embeddings(pooled: Array, cells: Array) -> Arrays:
    """Return a network's (N, D) "pooled" embeddings and (N, G, H, D) "cells" as they are stored."""
    if not (np.isfinite(pooled).all() and np.isfinite(cells).all()):
        raise UserError(
            "The model's features are not finite for some images; check its weights, and the mean "
            "and std of its input."
        )
    return {"pooled": pooled, "cells": compact(cells)}


def widened(stored: Array, out: Array | None = None) -> Array:
    """Return an array in float32, as `out` if that is given.

    Looking float16 up in a table is two to five times as fast as NumPy's own conversion.
    """
    if stored.dtype == np.float16:
        return _EVERY_HALF.take(stored.view(np.uint16), out=out, mode="wrap")
    if out is None:
        return stored.astype(np.float32, copy=False)
    out[...] = stored
    return out


def packed(array: Array, has_runs: bool = True) -> Array:
    """Compress an array's bytes into a flat uint8 array, which pays if it has few values.

    Pass `has_runs=False` where the values follow no pattern: coding each on its own is then a sixth
    smaller than seeking runs.
    """
    packer = zlib.compressobj(strategy=zlib.Z_DEFAULT_STRATEGY if has_runs else zlib.Z_HUFFMAN_ONLY)
    return np.frombuffer(packer.compress(array.tobytes()) + packer.flush(), np.uint8)


def unpacked(data: Array, dtype: DTypeLike) -> Array:
    """Undo `packed`. The array comes back flat, since its shape was not kept."""
    return np.frombuffer(zlib.decompress(data.tobytes()), dtype)


def sigmoid(logits: Array) -> Array:
    """Return 1 / (1 + exp(-y)) for each logit y on its own."""
    return (1 + np.tanh(logits / 2)) / 2


def softmax(logits: Array) -> Array:
    """Turn (..., C) logits into probabilities that sum to 1 along the last axis."""
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def average_ranks(values: Array) -> Array:
    """Return the ranks of (..., N) values from 1 to N, where ties share their mean rank.

    This is SciPy's `rankdata`, which takes a second to import.
    """
    order, places = np.argsort(values, axis=-1), np.arange(values.shape[-1])
    rising = np.take_along_axis(values, order, axis=-1)
    starts = np.ones(values.shape, bool)
    starts[..., 1:] = rising[..., 1:] != rising[..., :-1]
    ends = np.roll(starts, -1, axis=-1)[..., ::-1]
    below, above = (np.maximum.accumulate(places * each, axis=-1) for each in (starts, ends))
    ranks = np.empty(values.shape)
    np.put_along_axis(ranks, order, (below - above[..., ::-1] + len(places) + 1) / 2, axis=-1)
    return np.where(np.isnan(values).any(axis=-1, keepdims=True), np.nan, ranks)
