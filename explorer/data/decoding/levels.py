"""Bringing images of more than eight bits to the 256 levels that a model sees."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from explorer.arrays import Array
from explorer.errors import UserError

_USUAL_TOPS = tuple(2**bits - 1 for bits in (8, 10, 12, 14, 16))
_STRAY_SHARE = 1e-4
# Resampling and filtering leave floats somewhat outside their range.
_OVERSHOOT = 0.25


class PixelRange(NamedTuple):
    """The values that become black and white."""

    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}"


def given_range(values: str | Sequence[float]) -> PixelRange:
    """Return the range in "LOW,HIGH", or in a pair of numbers."""
    try:
        low, high = map(float, values.split(",") if isinstance(values, str) else values)
    except (TypeError, ValueError):
        low = high = math.nan
    if not (math.isfinite(high - low) and low < high):
        raise UserError(f"The pixel range is {values!r}; give two rising numbers, as in 0,4095.")
    return PixelRange(low, high)


def span(values: Array) -> PixelRange:
    """Return the lowest and highest finite values, but for a few stray pixels at either end."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        return PixelRange(0, 0)
    strays = min(math.ceil(finite.size * _STRAY_SHARE), (finite.size - 1) // 2)
    ends = [strays, finite.size - 1 - strays]
    return PixelRange(*np.partition(finite, ends)[ends].astype(float).tolist())


def choose_range(spans: Sequence[Sequence[float]], floating: bool) -> PixelRange:
    """Return the narrowest usual range that holds all these spans, or else their own extent."""
    low, high = min(each[0] for each in spans), max(each[1] for each in spans)
    slack = _OVERSHOOT if floating else 0
    usual = [PixelRange(0, 1), PixelRange(-1, 1)] if floating else []
    for each in usual + [PixelRange(0, top) for top in _USUAL_TOPS]:
        if each.low - slack * each.high <= low and high <= each.high * (1 + slack):
            # Floats in other units, such as metres, would be left nearly black.
            if not floating or max(high, -low) >= each.high / 8 or low == high:
                return each
            break
    return PixelRange(low, max(high, low + 1e-6))


def to_bytes(values: Array, within: PixelRange) -> Array:
    """Return the values as levels from 0 to 255, in the same shape."""
    scaled = (values.astype(np.float32) - within.low) * (255 / (within.high - within.low))
    return np.nan_to_num(scaled).round().clip(0, 255).astype(np.uint8)
