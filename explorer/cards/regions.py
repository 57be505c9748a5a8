"""Where on a photo a concept responds, as polygons on a scale that concepts share."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from contourpy import LineType, contour_generator
from PIL import Image

from explorer.arrays import Array
from explorer.data.decoding.framing import VIEW_SIZE

Grid: TypeAlias = Sequence[Sequence[float]] | Array
# A closed line of (x, y), in the view's 224 units a side.
Ring: TypeAlias = list[list[float]]

BAND_COUNT = 3
# Bands lie one over another, so the stronger ones come out deeper.
BAND_OPACITY = 0.26
_STEPS = 32
_LOWEST_SHARE = 0.3
_PLACES = np.array([0, *(np.arange(_STEPS) + 0.5) * VIEW_SIZE / _STEPS, VIEW_SIZE])
_EDGES = np.array([0, *_PLACES, VIEW_SIZE])


def spread(heatmaps: Array, scores: Array, values: Array) -> Array:
    """(A, G, G): the size of each bar, spread over the photo as its concept's heatmap is.

    e = |value| · a / mean(a), where a is the part of the heatmap that has the sign of the
    concept's score. So e averages to the size of the bar, and a small bar is faint everywhere.
    """
    responses = (heatmaps * np.where(scores < 0, -1, 1)[:, None, None]).clip(min=0)
    means = responses.mean(axis=(1, 2), dtype=np.float64)
    return responses * (np.abs(values) / np.where(means > 0, means, 1))[:, None, None]


def heat_levels(heatmaps: Sequence[Grid]) -> list[float]:
    """BAND_COUNT rising levels for these heatmaps, or none if all are empty.

    The lowest is never above the largest mean, so the strongest concept always shows.
    """
    peak = max((float(np.max(heatmap)) for heatmap in heatmaps), default=0)
    if peak <= 0:
        return []
    largest = max(float(np.mean(heatmap)) for heatmap in heatmaps)
    lowest = min(largest, _LOWEST_SHARE * peak)
    return np.linspace(lowest, peak, BAND_COUNT, endpoint=False).tolist()


def bands(heatmap: Grid, levels: Sequence[float]) -> list[list[Ring]]:
    """For each level that the heatmap passes, the rings around it. Fill them by the even-odd rule.

    The first band is the concept's region. One that stays below every level has none.
    """
    small = np.asarray(heatmap, np.float32)
    passed = [level for level in levels if small.max() > level]
    if not passed:
        return []
    # A rim below every level closes the lines along the edges of the photo.
    heights = np.full((len(_EDGES), len(_EDGES)), -1.0)
    smooth = Image.fromarray(small).resize((_STEPS, _STEPS), Image.Resampling.BICUBIC)
    heights[1:-1, 1:-1] = np.pad(np.asarray(smooth), 1, "edge")
    contours = contour_generator(_EDGES, _EDGES, heights, line_type=LineType.Separate)
    lines: list[Any] = [contours.lines(level) for level in passed]
    found = ([np.round(ring, 1).tolist() for ring in rings] for rings in lines)
    return [rings for rings in found if rings]
