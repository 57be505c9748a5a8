"""Coding every cell of a layer, which is how concepts are scored below the last one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from explorer.arrays import Array
from explorer.concepts.bank import Bank
from explorer.concepts.projections import NonNegative, Pursuit
from explorer.concepts.solvers.nnls import nonnegative_codes

_MAX_SWEEPS = 300
_TOLERANCE = 1e-4
# Few enough that a sweep stays in the processor's cache.
_CELLS_AT_ONCE = 2**14


@dataclass(frozen=True)
class CodedImages:
    """N images of P cells, in a bank's concepts.

    Attributes:
        scores: (N, B, K) P(cells), each concept's code averaged over the cells.
        rebuilt: Gives the (N, P, D) layer with nothing but concepts left in it: those that the
        projection chose, or the one class's that rebuild it best. The model's answer plays no part
        in that choice.
    """

    scores: Array
    rebuilt: Callable[[], Array]


def code_images(bank: Bank, cells: Array) -> CodedImages:
    """Code the (N, P, D) cells of N images in every set of the bank's concepts."""
    if isinstance(bank.projection, Pursuit):
        return code_by_pursuit(bank.projection, bank.vectors[0], cells)
    if bank.shared and not isinstance(bank.projection, NonNegative):
        return _code_by_encoder(bank, cells)
    count, places, width = cells.shape
    rows = cells.reshape(-1, width)
    scores = np.zeros((count, *bank.vectors.shape[:2]))
    best = np.zeros(count, dtype=int)
    gains, kept = np.full(count, -np.inf), np.zeros((count, places, scores.shape[2]), np.float32)
    products = (bank.vectors.reshape(-1, width) @ rows.T).reshape(*scores.shape[1:], -1)
    for sets in _batches_of_sets(len(products), len(rows)):
        codes = _sweep(_grams(bank.vectors[sets]), products[sets])
        by_image = codes.reshape(*codes.shape[:2], count, places)
        scores[:, sets] = by_image.mean(axis=3, dtype=np.float64).transpose(2, 0, 1)
        # At the optimum, u·Vx is how much of a cell's squared length its code accounts for.
        gained = (codes * products[sets]).reshape(by_image.shape).sum(axis=(1, 3), dtype=np.float64)
        for image in np.flatnonzero(gained.max(axis=0) > gains):
            winner = gained[:, image].argmax()
            best[image], gains[image] = sets.start + winner, gained[winner, image]
            kept[image] = by_image[winner, :, image].T
    return CodedImages(scores, lambda: kept @ bank.vectors[best])


def _code_by_encoder(bank: Bank, cells: Array) -> CodedImages:
    scores, rebuilt = [], []
    for image in cells:
        codes = bank.projection.scores(bank.centred(image, 0), bank.vectors)[:, 0]
        scores.append(codes.mean(axis=0, dtype=np.float64)[None])
        rebuilt.append(codes @ bank.vectors[0] + (bank.offset.vectors[0] if bank.offset else 0))
    return CodedImages(np.array(scores), lambda: np.array(rebuilt, np.float32))


def code_by_pursuit(pursuit: Pursuit, dictionary: Array, cells: Array) -> CodedImages:
    """Code (N, P, D) cells in what pursuit chooses from an (M, D) dictionary for their mean."""
    amounts = pursuit.dictionary.codes(cells.mean(axis=1, dtype=np.float64), pursuit.active)
    chosen = np.argsort(-amounts, axis=1, kind="stable")[:, : pursuit.active]
    vectors = dictionary[chosen] * (np.take_along_axis(amounts, chosen, axis=1) > 0)[..., None]
    codes = _sweep(_grams(vectors), vectors @ cells.transpose(0, 2, 1))
    scores = np.zeros(amounts.shape)
    np.put_along_axis(scores, chosen, codes.mean(axis=2, dtype=np.float64), axis=1)
    return CodedImages(scores[:, None], lambda: codes.transpose(0, 2, 1) @ vectors)


def pursuit_scores(pursuit: Pursuit, dictionary: Array, cells: Array) -> Array:
    """Return the (N, M) scores that `code_by_pursuit` gives (N, P, D) cells."""
    return code_by_pursuit(pursuit, dictionary, cells).scores[:, 0]


def code_cells(vectors: Array, cells: Array) -> Array:
    """Return (..., K) non-negative least-squares codes of (..., D) cells over (K, D) concepts."""
    if not len(vectors):
        return np.zeros((*cells.shape[:-1], 0), np.float32)
    products = vectors @ cells.reshape(-1, cells.shape[-1]).T
    return _sweep(_grams(vectors[None]), products[None])[0].T.reshape(*cells.shape[:-1], -1)


def _sweep(grams: Array, products: Array) -> Array:
    """(B, K, n) codes from (B, K, K) grams and (B, K, n) products, by coordinate descent.

    It solves what `nonnegative_codes` does, but shares each gram among its n cells, and so takes
    a small part of the time. Concepts too alike for it to settle are handed to that solver.
    """
    diagonal = np.einsum("bkk->bk", grams)
    scale = 1 / np.where(diagonal > 0, diagonal, 1)[..., None]
    others = (grams * scale * (1 - np.eye(grams.shape[1]))).astype(np.float32)
    alone = (products * scale).astype(np.float32)
    codes = (np.linalg.pinv(grams, 1e-6, hermitian=True).astype(np.float32) @ products).clip(min=0)
    codes = np.ascontiguousarray(codes * (diagonal > 0)[..., None], dtype=np.float32)
    for _ in range(_MAX_SWEEPS):
        before = codes.copy()
        for row in range(codes.shape[1]):
            np.maximum(alone[:, row] - (others[:, [row]] @ codes)[:, 0], 0, out=codes[:, row])
        if np.abs(codes - before).max() <= _TOLERANCE * codes.max():
            return codes
    exact = nonnegative_codes(grams, products.transpose(2, 0, 1))
    return exact.transpose(1, 2, 0).astype(np.float32)


def _grams(vectors: Array) -> Array:
    wide = vectors.astype(np.float64)
    return wide @ wide.transpose(0, 2, 1)


def _batches_of_sets(sets: int, cells: int) -> Iterator[slice]:
    step = max(1, _CELLS_AT_ONCE // cells)
    return (slice(start, start + step) for start in range(0, sets, step))
