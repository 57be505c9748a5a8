"""Finding an earlier bank's concepts again in the one that has replaced it."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

import numpy as np

from explorer.arrays import Array, unit_rows
from explorer.concepts.bank import Bank
from explorer.errors import UserError
from explorer.storage.store import Store
from explorer.workspace import kinds

SAME_CONCEPT_COSINE = 0.7


def same_concepts(before: Array, after: Array, rows: Iterable[int] | None = None) -> dict[int, int]:
    """Map these `rows` of `before` (K, D), or all, to the same concepts in `after` (L, D).

    Two rows are the same concept if they are close, and each is the other's nearest.
    """
    old, new = unit_rows(before.astype(np.float32)), unit_rows(after.astype(np.float32))
    found = {}
    for row in range(len(old)) if rows is None else (each for each in rows if each < len(old)):
        column = int((cosines := new @ old[row]).argmax())
        if cosines[column] >= SAME_CONCEPT_COSINE and (old @ new[column]).argmax() == row:
            found[row] = column
    return found


def looks_of(bank: Bank) -> Array:
    """Return the (B, K, D) vectors that the patches show, since those are what people name."""
    return bank.vectors if bank.pictured is None else bank.pictured


@lru_cache(maxsize=4)
def stored_looks(store: Store, stem: str) -> dict[int, Array]:
    """Return each class's (K, D) concepts in a stored bank, or in what there is of its parts."""
    sets: dict[int, Array] = {}
    whole = kinds.BANK.file(stem)
    for file in [whole] if store.has(whole) else store.names(kinds.PART.file(stem, "*")):
        with suppress(UserError):
            bank = Bank.from_stored(store.read_arrays(file), store.read_details(file))
            targets = [0] if bank.shared else bank.targets.tolist()
            sets |= dict(zip(targets, looks_of(bank), strict=True))
    return sets
