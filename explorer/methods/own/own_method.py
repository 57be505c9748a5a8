"""What a user's own method is handed, and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from explorer.arrays import Array
from explorer.methods.base import Group


@dataclass(frozen=True)
class ClassData:
    """The training images that the model predicts as one class, and that class's part of the head.

    Attributes:
        cells: (n, G, G, D) local embeddings.
        embeddings: (n, D) inputs of the head.
        weight: (D,), so that the class's logit is embeddings @ weight + bias.
    """

    cells: Array
    embeddings: Array
    weight: Array
    bias: float
    seed: int = 0

    def sample_cells(self, count: int) -> Array:
        """Return up to `count` of the cells as (n, D) rows, drawn with the seed."""
        return _sample(self.cells, count, np.random.default_rng(self.seed))


@dataclass(frozen=True)
class TrainingData:
    """Every class's training images and the whole head, for a shared dictionary.

    Attributes:
        weight: (C, D), so that the logits are embeddings @ weight.T + bias.
    """

    weight: Array
    bias: Array
    seed: int
    _groups: Sequence[Group] = field(repr=False)

    @cached_property
    def embeddings(self) -> Array:
        """Return the (N, D) inputs of the head."""
        return np.concatenate([group.pooled() for group in self._groups])

    @cached_property
    def predictions(self) -> Array:
        """Return the (N,) class that each image stands for."""
        return np.concatenate([np.full(len(group.images), group.target) for group in self._groups])

    @cached_property
    def cells(self) -> Array:
        """Return the (N, G, G, D) cells, which are read on first use and can be gigabytes."""
        return np.concatenate([group.cells() for group in self._groups])

    def sample_cells(self, count: int) -> Array:
        """Return up to `count` cells as (n, D) rows, as many from each class, by the seed."""
        random, share = np.random.default_rng(self.seed), max(1, count // len(self._groups))
        return np.concatenate([_sample(group.cells(), share, random) for group in self._groups])


@dataclass(frozen=True)
class Concepts:
    """A class's `vectors` (up to K, D), or a shared dictionary's (M, D).

    Attributes:
        importances: (K,), or (C, M) if shared. Without them, α_ck = w_c·v_k.
        projection: "linear" or "nnls", or for a shared dictionary "topk", "jumprelu" or "pursuit".
        encoder, encoder_bias: (M, D) and (M,), for "topk" and "jumprelu".
        threshold: (M,), for "jumprelu".
        active: How many concepts "topk" and "pursuit" choose. Without it, K.
        input_mean, input_scale, decoder_bias: A number or (D,). Concepts are scored on
            z = (h - mean) / scale, and rebuild h as (uV + decoder_bias) · scale + mean.
    """

    vectors: Array
    importances: Array | None = None
    projection: str = "linear"
    ridge: float = 0.0
    _: KW_ONLY
    encoder: Array | None = None
    encoder_bias: Array | None = None
    threshold: Array | None = None
    active: int | None = None
    input_mean: Array | float | None = None
    input_scale: Array | float | None = None
    decoder_bias: Array | float | None = None


# From `ClassData` or `TrainingData`, and K, to `Concepts` or a trained autoencoder.
Finder: TypeAlias = Callable[[Any, int], Any]


def _sample(cells: Array, count: int, random: np.random.Generator) -> Array:
    rows = cells.reshape(-1, cells.shape[-1])
    return rows if len(rows) <= count else rows[random.permutation(len(rows))[:count]]
