"""How well a dictionary rebuilds the embeddings that it reads."""

from typing import NamedTuple

import numpy as np

from explorer.arrays import Array
from explorer.concepts.bank import Bank
from explorer.concepts.projections import LayerNormed

_ROWS_AT_ONCE = 256


class Rebuilding(NamedTuple):
    """The share of `variance` that is rebuilt, and the mean number of `active` concepts."""

    variance: float
    active: float


def rebuilding(bank: Bank, rows: Array) -> Rebuilding:
    """Of a shared bank, on (N, D) rows. Their mean alone would rebuild a share of 0."""
    missed, active = 0.0, 0
    for part in np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE)):
        codes = bank.scores(part)[:, 0]
        rebuilt = codes @ bank.vectors[0] + (bank.offset.vectors[0] if bank.offset else 0)
        missed += float(np.square(part - rebuilt).sum())
        latents = codes[:, :-2] if isinstance(bank.projection, LayerNormed) else codes
        active += int(np.count_nonzero(latents))
    spread = float(np.square(rows - rows.mean(axis=0), dtype=np.float64).sum())
    return Rebuilding(1 - missed / (spread or 1), active / len(rows))
