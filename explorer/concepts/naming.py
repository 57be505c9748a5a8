"""Choosing phrases for concepts, in a space that pictures and words share."""

from typing import NamedTuple

import numpy as np

from explorer.arrays import Array, unit_rows

# A phrase that suits every concept, such as "blurry", loses this share of its mean score.
_COMMON_SHARE = 0.5
_OFFERED = 4
_MATCHED_RANK = 5
# Both were chosen on model-labelled concepts. benchmarks/naming.py tests them on others.
_SURE_SCORE, _SURE_KINSHIP = 0.077, 0.25


class Choices(NamedTuple):
    """The (M, n) best `phrases` of M concepts, by number, and whether each first is `sure`."""

    phrases: Array
    sure: Array


def choose_phrases(looks: Array, words: Array, origins: Array) -> Choices:
    """Choose the best few of (V, E) phrases for each of M concepts.

    `looks` (M, 2, E) embeds two halves of each concept's patches, and `origins` (M, P, E) the names
    of the classes that they come from.

    A phrase is sure if it fits the patches well and is akin to those names: a patch alone does not
    tell a rotor blade from a wiper. What is missing is zero, and counts against the phrase.
    """
    words = unit_rows(words)
    halves = (unit_rows(looks.reshape(-1, looks.shape[-1])) @ words.T).reshape(len(looks), 2, -1)
    seen = np.count_nonzero(looks, axis=2) > 0
    if seen.any():
        halves = halves - _COMMON_SHARE * halves[seen].mean(axis=0)
    scores = (halves * seen[..., None]).mean(axis=1)
    phrases = np.argsort(-scores, kind="stable")[:, :_OFFERED]
    middle = words.mean(axis=0)
    names = unit_rows(origins - middle) * origins.any(axis=2, keepdims=True)
    kinship = np.einsum("mpe,me->mp", names, unit_rows(words[phrases[:, 0]] - middle)).mean(axis=1)
    return Choices(phrases, (scores.max(axis=1) >= _SURE_SCORE) & (kinship >= _SURE_KINSHIP))


def likeness(looks: Array, word: Array, words: Array) -> Array:
    """Return (M,) how much better an (E,) text fits each concept than its fifth best phrase.

    It is below zero for a concept without patches.
    """
    seen, found = np.flatnonzero(looks.any(axis=(1, 2))), np.full(len(looks), -1.0)
    cosines = unit_rows(looks[seen].sum(axis=1)) @ unit_rows(np.vstack([word, words])).T
    cosines -= _COMMON_SHARE * cosines.mean(axis=0)
    found[seen] = (
        cosines[:, 0] - np.sort(cosines[:, 1:], axis=1)[:, -min(_MATCHED_RANK, len(words))]
    )
    return found
