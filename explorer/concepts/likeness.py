"""How like a concept a photo is, and whether two photos are copies of each other."""

from collections.abc import Iterable, Sequence

import numpy as np

from explorer.arrays import Array, unit_rows, widened

SHOWN_EXAMPLES = 4
# A concept's presence is a photo's likeness to it, over that of its own examples. Below this, the
# concept is only loosely like anything in the photo.
LEAST_PRESENCE = 0.5
_CLOSEST_CELLS = 3
_COPY_COSINE = 0.9


def likeness(cells: Array, vectors: Array) -> Array:
    """Return (..., M): the mean of the three highest cosines of each concept with a photo's cells.

    The cells are (..., G, G, D), and the concepts (M, D).
    """
    places = cells.shape[-3] * cells.shape[-2]
    cosines = unit_rows(cells.reshape(-1, cells.shape[-1])) @ unit_rows(vectors).T
    by_concept = cosines.reshape(*cells.shape[:-3], places, len(vectors)).swapaxes(-1, -2)
    return np.sort(np.ascontiguousarray(by_concept))[..., -_CLOSEST_CELLS:].mean(axis=-1)


def usual_likeness(examples: Sequence[float] | Array) -> float:
    """Return the median likeness of a concept's first four examples, or NaN if not above zero."""
    median = float(np.median(examples[:SHOWN_EXAMPLES])) if len(examples) else 0
    return median if median > 0 else np.nan


def choice_weights(presence: Array) -> Array:
    """Return how much pursuit favours concepts of this presence. A loose likeness gets zero."""
    return np.where(presence >= LEAST_PRESENCE, presence.clip(max=1), 0)


def layout(cells: Array) -> Array:
    """Return a unit vector of how a photo's (G, G, D) cells differ from their own mean."""
    wide = widened(cells)
    return unit_rows((wide - wide.mean(axis=(0, 1))).ravel())


def is_copy(new: Array, earlier: Iterable[Array]) -> bool:
    """Return whether a photo's `layout` repeats one of the earlier ones."""
    return any(new @ each > _COPY_COSINE for each in earlier)
