"""CDISCO (Graziani et al., 2023) as its released code computes it, beside our repaired `cdisco`.

The rows v_k of V are the right singular vectors of every class's uncentred pooled embeddings,
and P = Vh. With g = ReLU(w) ⊙ h for an image's predicted class, the code scores g against the
columns of V, where the rows are meant, and standardises the result:

    α_ck = (mean of (gV)_k over class c - its mean over the rest) / its deviation over the rest

A class keeps its K highest α, which so belong to other vectors than those that are shown.

Departures: the gradient is the logit's, not the loss's. Vectors outside the span of the images
are left out, and each is signed so that its largest entry is positive, since both would otherwise
depend on the linear algebra library.
"""

import numpy as np

from explorer.arrays import Arrays
from explorer.concepts.bank import Bank, to_half_precision
from explorer.concepts.projections import Linear
from explorer.methods.base import Method, Source
from explorer.methods.shared_bank import dictionary_patches, shared_bank


def prepare(source: Source) -> Arrays:
    """Return all images' (R, D) singular `vectors`, with (C, R) `z_scores` and `presence`."""
    groups = [group for group in source.groups if len(group.images)]
    pooled = np.concatenate([group.pooled() for group in groups]).astype(np.float64)
    owners = np.concatenate([np.full(len(group.images), group.target) for group in groups])
    energies, columns = np.linalg.eigh(pooled.T @ pooled)
    vectors = columns.T[::-1][energies[::-1] > 1e-10 * energies[-1]]
    largest = vectors[np.arange(len(vectors)), np.abs(vectors).argmax(axis=1)]
    vectors *= np.sign(largest)[:, None]

    rank = len(vectors)
    gradients = source.readout.weight[owners].clip(min=0) * pooled
    alignments = gradients[:, :rank] @ vectors[:, :rank]
    z_scores, presence = np.zeros((2, len(source.groups), rank))
    for group in groups:
        own, rest = alignments[owners == group.target], alignments[owners != group.target]
        if len(rest):
            deviation = np.where(rest.std(axis=0) > 0, rest.std(axis=0), np.inf)
            z_scores[group.target] = (own.mean(axis=0) - rest.mean(axis=0)) / deviation
        presence[group.target] = np.abs(pooled[owners == group.target] @ vectors.T).mean(axis=0)
    return {"vectors": to_half_precision(vectors), "z_scores": z_scores, "presence": presence}


def fit(source: Source, prepared: Arrays, k: int) -> Bank:
    """Keep each class's K vectors with the highest z-scores, as one shared bank."""
    places = np.argsort(-prepared["z_scores"], axis=1, kind="stable").argsort(axis=1)
    kept = (places < k).any(axis=0)
    importances = np.where(places < k, prepared["z_scores"], 0)[:, kept]
    vectors, usage = prepared["vectors"][kept], np.abs(importances) * prepared["presence"][:, kept]
    patches = dictionary_patches(source, Linear(), vectors)
    return shared_bank(Linear(), vectors, importances, usage, patches, k, {})


CDISCO_RELEASED = Method(
    name="cdisco-released",
    title="CDISCO as released",
    summary="CDISCO as its authors' code computes it, which ranks one set of vectors and shows "
    "another.",
    revision=1,
    scope="shared",
    prepare=prepare,
    fit=fit,
    prepare_seconds=0.1,
    fit_seconds=lambda k: 0.05 + 0.02 * k,
    needs_classes=True,
)
