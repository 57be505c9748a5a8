"""Choosing the example patches that show a concept."""

import numpy as np

from explorer.arrays import Array
from explorer.concepts.bank import PATCH_COUNT
from explorer.data.decoding.framing import VIEW_SIZE

PATCH_SIDE = 80


def best_boxes(images: Array, boxes: Array, strengths: Array) -> Array:
    """Choose each concept's strongest boxes, at most one an image and only where it fires.

    Args:
        images: (n,) the image that each candidate lies in.
        boxes: (n, K, 3) or (n, 1, 3) squares, as left, top and side.
        strengths: (n, K).

    Returns:
        (K, PATCH_COUNT, 4) patches, as a bank holds them.
    """
    boxes = np.broadcast_to(boxes, (*strengths.shape, 3))
    patches = no_patches(strengths.shape[1])
    for concept, strength in enumerate(strengths.T):
        order = np.argsort(-strength, kind="stable")[: (strength > 0).sum()]
        _, first_in_image = np.unique(images[order], return_index=True)
        best = order[np.sort(first_in_image)[:PATCH_COUNT]]
        patches[concept, : len(best)] = np.column_stack([images[best], boxes[best, concept]])
    return patches


def peaks(heatmaps: Array, side: int = PATCH_SIDE) -> tuple[Array, Array]:
    """Return (n, K, 3) squares around the peaks of (n, G, G, K) heatmaps, and (n, K) heights."""
    count, height, width, k = heatmaps.shape
    flat = heatmaps.reshape(count, height * width, k)
    rows, columns = np.divmod(flat.argmax(axis=1), width)
    centres = (np.stack([columns, rows], axis=-1) + 0.5) * VIEW_SIZE / [width, height]
    return _squares(centres, np.full(rows.shape, side)), flat.max(axis=1)


def _squares(centres: Array, sides: Array) -> Array:
    """(..., 2) centres (x, y) and (...) sides to (..., 3) squares, moved to lie in the view."""
    sides = sides[..., None]
    corners = (centres - sides / 2).round().clip(0, VIEW_SIZE - sides)
    return np.concatenate([corners, sides], axis=-1).astype(np.int32)


def squares_around(masks: Array) -> Array:
    """Return the (S, 3) squares that just cover (S, 224, 224) non-empty masks."""
    touched = np.stack([masks.any(axis=1), masks.any(axis=2)], axis=1)
    starts, ends = touched.argmax(axis=2), VIEW_SIZE - touched[..., ::-1].argmax(axis=2)
    return _squares((starts + ends) / 2, (ends - starts).max(axis=1))


def peak_patches(images: Array, heatmaps: Array, side: int = PATCH_SIDE) -> Array:
    """Return (K, PATCH_COUNT, 4) patches around the highest peaks of (n, G, G, K) heatmaps."""
    return best_boxes(images, *peaks(heatmaps, side))


def no_patches(concept_count: int) -> Array:
    """Return the (K, PATCH_COUNT, 4) patches of concepts that have none: -1 throughout."""
    return np.full((concept_count, PATCH_COUNT, 4), -1, dtype=np.int32)


def region_embedding(cells: Array, left: float, top: float, side: float) -> Array:
    """Return the (D,) mean of (G, H, D) cells, weighted by how much of each a square covers."""
    down, across = (
        _overlap_with_cells(top, side, cells.shape[0]),
        _overlap_with_cells(left, side, cells.shape[1]),
    )
    return np.einsum("g,h,ghd->d", down / down.sum(), across / across.sum(), cells)


def square_in(text: str) -> tuple[int, int, int] | None:
    """Return the left, top and side that "0,160,64" spells, or None unless it is in the view."""
    parts = [part.strip() for part in text.split(",")]
    if len(parts) != 3 or not all(part.isdecimal() and len(part) < 4 for part in parts):
        return None
    left, top, side = map(int, parts)
    return (left, top, side) if 0 < side <= VIEW_SIZE - max(left, top) else None


def _overlap_with_cells(start: float, side: float, count: int) -> Array:
    edges = np.linspace(0, VIEW_SIZE, count + 1)
    return (np.minimum(edges[1:], start + side) - np.maximum(edges[:-1], start)).clip(min=0)
