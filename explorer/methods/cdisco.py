"""CDISCO (Graziani et al., 2023): singular vectors as concepts, ranked by a gradient score.

Concepts are the right singular vectors of a class's uncentred pooled embeddings, and P = Vh.
With g = ReLU(w) ⊙ h, the positive gradient of the logit times the embedding, α_k is the mean
of g·v_k over the class's images. The K concepts with the highest α are kept.

Departures: as in SURF's benchmark, the SVD and the importance use only the class's own images,
so the original's comparison with all other images (subtracting their mean, dividing by their
deviation) is dropped. The gradient is the logit's, not the loss's. Vectors outside the span of
the images are not eligible, and each is signed so that its mean score is positive.
"""

import numpy as np

from explorer.arrays import Arrays
from explorer.concepts.bank import Bank, to_half_precision
from explorer.concepts.patches import peak_patches
from explorer.concepts.projections import Linear
from explorer.methods.base import Method, Source, empty_bank


def prepare(source: Source) -> Arrays:
    """Return a class's singular vectors, importances and patches, most important first."""
    group = source.group
    if not len(group.images):
        return {}
    pooled = group.pooled()
    _, values, vectors = np.linalg.svd(pooled, full_matrices=False)
    vectors = vectors[values > 1e-5 * values[0]]
    mean = pooled.mean(axis=0)
    vectors = to_half_precision(vectors * np.where(vectors @ mean < 0, -1, 1)[:, None])
    importances = vectors @ (source.readout.weight[group.target].clip(min=0) * mean)
    order = np.argsort(-importances, kind="stable")
    vectors = vectors[order]
    patches = peak_patches(group.images, np.tensordot(group.cells(), vectors.T, axes=1))
    return {"vectors": vectors, "importances": importances[order], "patches": patches}


def fit(source: Source, prepared: Arrays, k: int) -> Bank:
    """Keep the K most important of a class's prepared vectors."""
    if not prepared:
        return empty_bank(source, k, Linear())
    kept = (prepared[name][:k] for name in ("vectors", "importances", "patches"))
    vectors, importances, patches = kept
    return Bank.for_class(source.group.target, k, Linear(), vectors, importances, patches)


CDISCO = Method(
    name="cdisco",
    title="CDISCO",
    summary="Takes the singular vectors of a class's embeddings, and ranks them by a gradient "
    "score.",
    revision=1,
    scope="class",
    prepare=prepare,
    fit=fit,
    prepare_seconds=0.1,
    fit_seconds=lambda k: 0.01,
)
