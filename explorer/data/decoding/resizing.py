"""Resizing pixels as PyTorch does, without importing it.

Most of transformers' image processors resize bytes with PyTorch, which rounds otherwise than
Pillow. That is enough to move a logit, so its fixed-point arithmetic is followed exactly.
"""

from collections.abc import Callable

import numpy as np

from explorer.arrays import Array

_MOST_BITS = 22
# So few outputs are made at a time that they read only a narrow band of the inputs.
_OUTPUTS_AT_ONCE = 16


def resized_bytes(pixels: Array, size: tuple[int, int], cubic: bool, antialias: bool) -> Array:
    """Return (H, W, 3) bytes at another (height, width), as torchvision's `resize` gives them."""

    def along_rows(planes: Array, count: int) -> Array:
        firsts, weights = _weights(planes.shape[2], count, cubic, antialias)
        # Weights are whole numbers of 2 ** -bits, with as many bits as 16-bit integers allow.
        too_many = (n for n in range(_MOST_BITS) if weights.max() * 2 ** (n + 1) + 0.5 >= 2**15)
        unit = 2.0 ** -next(too_many, _MOST_BITS)
        rounded = np.trunc(weights / unit + np.copysign(0.5, weights)) * unit
        sums = _weighted_sums(planes, firsts, rounded)
        sums += 0.5
        return sums.clip(0, 255, out=sums).astype(np.uint8)

    return _across_then_down(pixels, size, along_rows)


def resized_levels(pixels: Array, size: tuple[int, int]) -> Array:
    """Return (H, W, 3) levels at another (height, width), bilinearly and without rounding."""

    def along_rows(planes: Array, count: int) -> Array:
        firsts, weights = _weights(planes.shape[2], count, cubic=False, antialias=True)
        return _weighted_sums(planes, firsts, weights.astype(np.float32))

    return _across_then_down(pixels, size, along_rows)


def _across_then_down(
    pixels: Array, size: tuple[int, int], along_rows: Callable[[Array, int], Array]
) -> Array:
    planes = pixels.transpose(2, 0, 1)
    for count in reversed(size):
        if planes.shape[2] != count:
            planes = along_rows(np.ascontiguousarray(planes), count)
        planes = planes.swapaxes(1, 2)
    return np.stack(list(planes), axis=2)


def _weighted_sums(planes: Array, firsts: Array, weights: Array) -> Array:
    """Return the (3, H, count) sums that these `_weights` make of (3, H, length) planes."""
    sums = np.empty((*planes.shape[:2], len(weights)), weights.dtype)
    for start in range(0, len(weights), _OUTPUTS_AT_ONCE):
        block = slice(start, start + _OUTPUTS_AT_ONCE)
        places = firsts[block, None] - firsts[start] + np.arange(weights.shape[1])
        matrix = np.zeros((len(places), places.max() + 1), weights.dtype)
        np.put_along_axis(matrix, places, weights[block], axis=1)
        band = planes[..., firsts[start] : firsts[start] + matrix.shape[1]]
        sums[..., block] = band.astype(weights.dtype) @ matrix.T[: band.shape[2]]
    return sums


def _weights(length: int, count: int, cubic: bool, antialias: bool) -> tuple[Array, Array]:
    """Return each output's (count,) first input, and the (count, T) weights from there on."""
    scale, outputs = length / count, np.arange(count)[:, None]
    spread = max(scale, 1) if antialias else 1
    reach, centres = (2 if cubic else 1) * spread, scale * (outputs + 0.5)
    places = np.floor(centres - reach + 0.5).astype(int) + np.arange(2 * int(np.ceil(reach)) + 1)
    x = np.abs((places - centres + 0.5) * (1 / spread))
    if cubic:
        a = -0.5 if antialias else -0.75
        near, far = ((a + 2) * x - (a + 3)) * x * x + 1, ((a * x - 5 * a) * x + 8 * a) * x - 4 * a
        taps = np.select([x < 1, x < 2], [near, far])
    else:
        taps = (1 - x).clip(min=0)
    # Beyond the edge, antialiasing leaves inputs out, and otherwise the last one is repeated.
    inside = places.clip(0, length - 1)
    if antialias:
        taps = taps * (places == inside)
        taps /= taps.sum(axis=1, keepdims=True)
    weights = np.zeros_like(taps)
    np.add.at(weights, (outputs, inside - inside[:, :1]), taps)
    return inside[:, 0], weights
