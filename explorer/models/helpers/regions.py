"""Turning overlapping masks into the disjoint regions that HU-MCD embeds."""

from collections.abc import Iterable

import numpy as np
from scipy import ndimage

from explorer.arrays import Array

_MIN_REGION = 0.01
_MIN_ISLAND = 0.005
_LARGE_REGION = 0.25
# Sides of the morphological squares, as shares of the image's side.
_COVER_MARGIN = 8 / 224
_EROSION = 14 / 224


def disjoint_regions(masks: Iterable[Array], side: int) -> Array:
    """Combine boolean (side, side) masks, best first, into one map of regions 1 to S, with 0 for
    none.

    Where a mask overlaps an earlier region by 1% of the image, the overlap becomes a region of
    its own. What no mask comes near is one more region. Islands under 0.5% are removed, and
    then regions of 1% or less.
    """
    labels = np.zeros((side, side), dtype=np.int32)
    for mask in masks:
        overlaps = np.bincount(labels[mask], minlength=1)
        for region in np.flatnonzero(overlaps):
            if region == 0 or overlaps[region] >= _MIN_REGION * labels.size:
                labels[mask & (labels == region)] = labels.max() + 1
    covered = ndimage.maximum_filter(labels > 0, size=max(1, round(_COVER_MARGIN * side)))
    labels[~covered] = labels.max() + 1

    kept = np.zeros((side, side), dtype=np.uint8)
    for region in np.unique(labels[labels > 0]):
        islands, _ = ndimage.label(labels == region)
        large = np.bincount(islands.ravel()) >= _MIN_ISLAND * labels.size
        mask = large[islands] & (islands > 0)
        if mask.mean() > _MIN_REGION:
            kept[mask] = kept.max() + 1
    return kept


def region_masks(regions: Array, side: int) -> Array:
    """Return the (S, side, side) masks of a map of S regions.

    Regions over a quarter of the image are eroded, so that a background does not carry the
    outline of the object in front of it.
    """
    scale = side // len(regions)
    enlarged = regions.repeat(scale, axis=0).repeat(scale, axis=1)
    masks = enlarged == np.arange(1, int(regions.max()) + 1)[:, None, None]
    for mask in masks:
        if mask.mean() > _LARGE_REGION:
            mask[:] = ndimage.minimum_filter(mask, size=round(_EROSION * side))
    return masks
