"""Choosing phrases for concepts, in a space that pictures and words share."""

from typing import NamedTuple

import numpy as np

from explorer.arrays import Array, unit_rows

# A phrase that suits every concept, such as "blurry", loses this share of its mean score.
_COMMON_SHARE = 0.5
_OFFERED = 4
_MATCHED_RANK = 5
# The first phrase is sure if each half of the patches, on its own, ranks it this high.
_AGREED_RANK = 12


class Choices(NamedTuple):
    """For M concepts: the (M, n) best `phrases`, by number, and whether the first is `sure`."""

    phrases: Array
    sure: Array


def choose_phrases(looks: Array, words: Array) -> Choices:
    """From the (M, 2, E) embeddings of two halves of each concept's patches, and (V, E) phrases.

    A half without patches is zero, and its concept is never sure.
    """
    halves = unit_rows(looks.reshape(-1, looks.shape[-1])) @ unit_rows(words).T
    halves = halves.reshape(*looks.shape[:2], -1)
    seen = np.count_nonzero(looks, axis=2) > 0
    if seen.any():
        halves = halves - _COMMON_SHARE * halves[seen].mean(axis=0)
    phrases = np.argsort(-(halves * seen[..., None]).sum(axis=1), kind="stable")[:, :_OFFERED]
    first = np.take_along_axis(halves, phrases[:, None, :1], axis=2)
    ranks = (halves > first).sum(axis=2)
    return Choices(phrases, ((ranks < _AGREED_RANK) & seen).all(axis=1))


def likeness(looks: Array, word: Array, words: Array) -> Array:
    """(M,) by how much one (E,) text fits each concept's patches better than its fifth best phrase.

    It is below zero for a concept without patches.
    """
    seen, found = np.flatnonzero(looks.any(axis=(1, 2))), np.full(len(looks), -1.0)
    cosines = unit_rows(looks[seen].sum(axis=1)) @ unit_rows(np.vstack([word, words])).T
    cosines -= _COMMON_SHARE * cosines.mean(axis=0)
    found[seen] = (
        cosines[:, 0] - np.sort(cosines[:, 1:], axis=1)[:, -min(_MATCHED_RANK, len(words))]
    )
    return found
