"""A concept's map is the same whether it is asked for alone or with all the others."""

from dataclasses import replace

import numpy as np
import pytest

from explorer.concepts.bank import Bank
from explorer.concepts.patches import no_patches
from explorer.concepts.projections import JumpRelu, Linear, NonNegative, TopK

RANDOM = np.random.default_rng(0)
VECTORS, ENCODER, BIAS = RANDOM.random((6, 8)), RANDOM.normal(size=(6, 8)), RANDOM.normal(size=6)


@pytest.mark.parametrize(
    "projection",
    [Linear(), NonNegative(), TopK(ENCODER, BIAS, 2), JumpRelu(ENCODER, BIAS, np.arange(6) / 5)],
    ids=lambda projection: projection.name,
)
def test_some_concepts_have_the_maps_that_they_have_among_all(projection):
    part = Bank.for_class(0, 6, projection, VECTORS, np.ones(6), no_patches(6))
    bank, cells = replace(part, shared=True), np.random.default_rng(1).random((3, 3, 8), np.float32)
    every = projection.activations(cells.reshape(9, 8), bank.vectors).reshape(3, 3, 6)
    assert every[..., [4, 1]].any()
    some = bank.heatmaps(cells, 0, np.array([4, 1]))
    np.testing.assert_allclose(some, every[..., [4, 1]], atol=1e-5)
