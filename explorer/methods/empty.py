"""The bank of a class that has too little data for any concept."""

import numpy as np

from explorer.concepts.bank import Bank
from explorer.concepts.patches import no_patches
from explorer.concepts.projections import Projection
from explorer.methods.base import Source


def empty_bank(source: Source, k: int, projection: Projection) -> Bank:
    """Its surrogate logit is the bias alone."""
    vectors = np.empty((0, source.layer.width))
    return Bank.for_class(source.group.target, k, projection, vectors, np.empty(0), no_patches(0))
