"""Picture match: whether a concept's patches tell on which images of a class its score is high."""

import numpy as np

from explorer.arrays import Array, unit_rows

PATCHES_A_CONCEPT = 4
_STRONGEST = 4


def guesses(crops: Array, patches: Array) -> Array:
    """(N,) how much each image looks like a concept: the mean of its four highest cosines.

    From a judge's unit embeddings of (N, P, E) crops of the images, and of the (n, E) patches.
    """
    cosines = (crops @ patches.T).reshape(len(crops), -1)
    return np.sort(cosines, axis=1)[:, -_STRONGEST:].mean(axis=1)


def picture_match(guessed: Array, scores: Array, weights: Array) -> float | None:
    """Pearson's r of each concept's score with its own guess, less that with the others' guesses.

    From the (N, K) guesses and scores of one class's images. It is a mean by the (K,) weights, and
    None with under two concepts whose scores vary.
    """
    varies = np.ptp(scores, axis=0) > 0
    if varies.sum() < 2 or not weights[varies].any():
        return None
    guessed, scores = (
        unit_rows((each - each.mean(axis=0)).T[varies]) for each in (guessed, scores)
    )
    correlations = scores @ guessed.T
    own = np.diag(correlations)
    others = (correlations.sum(axis=1) - own) / (len(own) - 1)
    return float(np.average(own - others, weights=weights[varies]))
