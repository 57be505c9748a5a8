"""A Top-K sparse autoencoder (Gao et al., 2024), shared by all classes.

It has K x C latents, of which K are active, and no decoder bias. It is trained on cells and
applied to the pooled embedding. α_ck = w_c·v_k, so the surrogate is the head applied to the
reconstruction. A latent is dead if it is active on none of the training cells.

Departures: training is short (600 steps on up to 800 cells a class, and 160,000 in all), so it
starts from real cells instead of Xavier noise and uses a higher, decaying rate with no gradient
clipping. Dead latents are not revived.
"""

from dataclasses import replace

import numpy as np

from explorer.arrays import Arrays, compact
from explorer.concepts.bank import Bank, to_half_precision
from explorer.concepts.projections import TopK
from explorer.methods.base import Method, Source
from explorer.methods.shared_bank import coded_bank, dictionary_patches

_CELLS_A_CLASS = 800
_MAX_CELLS = 160_000
_CELLS_AT_ONCE = 2048


def prepare(source: Source) -> Arrays:
    """Draw the (n, D) training `cells`, up to the same number from each class."""
    random = np.random.default_rng(source.seed)
    samples, count = [], min(_CELLS_A_CLASS, max(1, _MAX_CELLS // len(source.groups)))
    for group in source.groups:
        if len(group.images):
            cells = group.cells()
            cells = cells.reshape(-1, cells.shape[-1])
            samples.append(compact(cells[random.permutation(len(cells))[:count]]))
    return {"cells": np.concatenate(samples)}


def fit(source: Source, prepared: Arrays, k: int) -> Bank:
    """Train K latents a class on the prepared cells, and return them as one shared bank."""
    from explorer.concepts.solvers.autoencoder import train_autoencoder

    cells, latents = prepared["cells"], k * len(source.groups)
    trained = train_autoencoder(cells, latents, k, source.seed)
    projection = TopK(to_half_precision(trained.encoder), trained.bias, k)
    vectors = to_half_precision(trained.decoder)
    importances = source.readout.weight @ vectors.T

    alive = np.zeros(latents, dtype=bool)
    for start in range(0, len(cells), _CELLS_AT_ONCE):
        batch = cells[start : start + _CELLS_AT_ONCE].astype(np.float32)
        alive |= projection.scores(batch, vectors[None]).any(axis=(0, 1))
    patches = dictionary_patches(source, projection, vectors)
    facts = {"latents": float(latents), "dead_latents": float((~alive).sum())}
    return replace(coded_bank(source, projection, vectors, importances, patches, k), facts=facts)


SAE = Method(
    name="sae",
    title="SAE",
    summary="Trains one sparse autoencoder for all classes; the K latents that an image "
    "activates most speak for every class.",
    revision=1,
    scope="shared",
    prepare=prepare,
    fit=fit,
    prepare_seconds=0.05,
    fit_seconds=lambda k: 0.15 + 0.055 * k,
)
