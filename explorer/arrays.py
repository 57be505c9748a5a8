"""Array types shared by every package. Docstrings give the shapes.

N images, C classes, K concepts a class, M concepts in a shared dictionary,
D embedding width, G x G cells."""

import zlib
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Arrays: TypeAlias = dict[str, Array]


def unit_rows(matrix: Array) -> Array:
    return matrix / np.linalg.norm(matrix, axis=-1, keepdims=True).clip(min=1e-12)


def compact(array: Array) -> Array:
    """In float16, unless its largest value is too large or too small for that; then float32."""
    largest = float(np.abs(array).max(initial=0))
    fits = largest == 0 or 2**-10 <= largest <= float(np.finfo(np.float16).max)
    return array.astype(np.float16 if fits else np.float32)


def packed(array: Array, has_runs: bool = True) -> Array:
    """Its bytes, compressed. Worth it for an array of few distinct values.

    Where values follow no pattern, coding each on its own is a sixth smaller than seeking runs.
    """
    packer = zlib.compressobj(strategy=zlib.Z_DEFAULT_STRATEGY if has_runs else zlib.Z_HUFFMAN_ONLY)
    return np.frombuffer(packer.compress(array.tobytes()) + packer.flush(), np.uint8)


def unpacked(data: Array, dtype: DTypeLike) -> Array:
    """The flat array that was `packed`."""
    return np.frombuffer(zlib.decompress(data.tobytes()), dtype)


def sigmoid(logits: Array) -> Array:
    """1 / (1 + exp(-y)), for each logit on its own."""
    return (1 + np.tanh(logits / 2)) / 2


def softmax(logits: Array) -> Array:
    """Probabilities along the last axis."""
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)
