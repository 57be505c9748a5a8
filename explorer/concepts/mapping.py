"""Laying concepts out on a grid, alike ones together."""

import math

import numpy as np

from explorer.arrays import Array

_ASPECT = 1.6
_FEWEST_FOR_TSNE = 12


def grid_of_neighbours(directions: Array) -> Array:
    """(columns, rows) of the numbers of (M, D) unit vectors, with -1 in the empty places.

    t-SNE puts them on a plane. They then take the places that are nearest overall, which costs M³.
    """
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    count = len(directions)
    rows = max(1, round(math.sqrt(count / _ASPECT)))
    grid = np.full((math.ceil(count / rows), rows), -1)
    points = _on_plane(directions)
    places = np.array(list(np.ndindex(grid.shape)))
    ranks = points.argsort(axis=0).argsort(axis=0) / max(1, count - 1)
    costs = cdist(ranks * (np.array(grid.shape) - 1), places[:count], "sqeuclidean")
    grid.flat[linear_sum_assignment(costs)[1]] = np.arange(count)
    return grid


def _on_plane(directions: Array) -> Array:
    from sklearn.manifold import TSNE

    if len(directions) < _FEWEST_FOR_TSNE:
        return np.column_stack([np.arange(len(directions)), np.arange(len(directions)) % 2])
    perplexity = min(20, len(directions) / 4)
    return TSNE(perplexity=perplexity, max_iter=500, random_state=0).fit_transform(directions)
