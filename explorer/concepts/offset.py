"""The constant part of a dictionary's reconstruction, such as a decoder's bias or a PCA's mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from explorer.arrays import Array, Arrays


@dataclass(frozen=True)
class Offset:
    """With it, h is rebuilt as Σ_k u_k v_k + μ, and every image gets one more bar, w_c·μ.

    Attributes:
        vectors: (B, D) μ, for each set of concepts.
        centres: (B, D) what is taken off h before that set scores it.
        logits: (T,) w_c·μ.
    """

    vectors: Array
    centres: Array
    logits: Array

    @classmethod
    def of(cls, vectors: Array, centres: Array, weight: Array) -> Self:
        """From the head's (T, D) rows."""
        return cls(vectors, centres, (weight.astype(np.float64) * vectors).sum(axis=1))

    @classmethod
    def join(cls, parts: Sequence[Self | None], width: int) -> Self | None:
        """The offsets of single classes as one, with zero for those that have none."""
        if not any(parts):
            return None
        zero = np.zeros((1, width), np.float32)
        filled = (vars(part or cls(zero, zero, np.zeros(1))).values() for part in parts)
        return cls(*map(np.concatenate, zip(*filled, strict=True)))

    @classmethod
    def from_stored(cls, arrays: Arrays) -> Self | None:
        if "offset_logits" not in arrays:
            return None
        return cls(arrays["offset_vectors"], arrays["offset_centres"], arrays["offset_logits"])

    def to_stored(self) -> Arrays:
        return {f"offset_{name}": array for name, array in vars(self).items()}

    def exported(self) -> Arrays:
        """`offset`, and the keys from which an import gets it back. Each is (D,), or (C, D)."""
        same = (self.vectors == self.vectors[0]).all() and (self.centres == self.centres[0]).all()
        vectors, centres = (each[0] if same else each for each in (self.vectors, self.centres))
        return {"offset": vectors, "input_mean": centres, "decoder_bias": vectors - centres}
