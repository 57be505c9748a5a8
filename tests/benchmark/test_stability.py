"""Stability, of made-up methods whose concepts in each half of the images are known."""

import numpy as np
import pytest

from explorer.benchmark.checks.stability import stability_of
from explorer.concepts.bank import Bank
from explorer.concepts.patches import no_patches
from explorer.concepts.projections import Linear
from explorer.methods.base import Method
from explorer.methods.spec import BankSpec


def stability(workspace, concepts_of):
    def fit(source, prepared, k):
        vectors = concepts_of(source).astype(np.float32)
        importances, patches = np.ones(len(vectors)), no_patches(len(vectors))
        return Bank.for_class(source.group.target, k, Linear(), vectors, importances, patches)

    method = Method(name="known", title="Known", summary="", revision=1, scope="class", fit=fit)
    spec = BankSpec(method, 2)
    stability_of(workspace).task(spec).run()
    return stability_of(workspace).stored(spec).mean


def test_the_halves_have_their_own_seeds_and_concepts_are_matched_up_to_order_and_sign(tiny):
    by_seed = np.array([[[1, 0, 0], [0, 1, 0]], [[0, 3, 4], [-2, 0, 0]]])
    by_seed = np.pad(by_seed, [(0, 0), (0, 0), (0, tiny.model.last_layer.width - 3)])
    assert stability(tiny, lambda source: by_seed[source.seed]) == pytest.approx((1 + 3 / 5) / 2)


def test_the_halves_are_every_second_training_image_of_each_class(tiny):
    centre = tiny.embeddings.pooled(tiny.images.having("train")).mean(axis=0)
    cosines = []
    for target in range(len(tiny.images.classes)):
        pooled = tiny.embeddings.pooled(tiny.predictions.training_images(target)) - centre
        even, odd = pooled[::2].mean(axis=0), pooled[1::2].mean(axis=0)
        cosines.append(abs(even @ odd) / np.linalg.norm(even) / np.linalg.norm(odd))
    assert np.mean(cosines) < 0.999
    found = stability(tiny, lambda source: source.group.pooled().mean(axis=0)[None] - centre)
    assert found == pytest.approx(np.mean(cosines), abs=1e-5)
