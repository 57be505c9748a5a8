"""The bank of MCD and HU-MCD, whose concepts are subspaces."""

from collections.abc import Callable, Sequence

import numpy as np

from explorer.arrays import Array
from explorer.concepts.bank import Bank, to_half_precision
from explorer.concepts.projections import Linear
from explorer.concepts.solvers.subspaces import oblique_relevances
from explorer.methods.base import Source
from explorer.methods.empty import empty_bank


def subspace_bank(
    source: Source,
    k: int,
    clusters: Sequence[Array],
    basis_of: Callable[[Array], Array],
    patches_of: Callable[[Array], Array],
) -> Bank:
    """One unit vector v and one importance α a subspace, with α v·h its part of the logit.

    v is signed so that it scores its own cluster above zero, which leaves α to say whether the
    concept speaks for the class or against it. Clusters without any variance are dropped.

    Args:
        clusters: The (n_l, D) members of each cluster.
        basis_of: A cluster's members to its orthonormal (d_l, D) basis.
        patches_of: (K, D) vectors to their patches.
    """
    found = [(members, basis) for members in clusters if len(basis := basis_of(members))]
    if not found:
        return empty_bank(source, k, Linear())
    target = source.group.target
    bases = [basis for _, basis in found]
    relevances, span = oblique_relevances(bases, source.readout.weight[target])
    centres = np.array([members.mean(axis=0) for members, _ in found])
    on_own_cluster = (relevances * centres).sum(axis=1)
    importances = np.where(on_own_cluster < 0, -1, 1) * np.linalg.norm(relevances, axis=1)
    vectors = to_half_precision(relevances / np.where(importances, importances, 1)[:, None])

    order = np.argsort(-on_own_cluster, kind="stable")
    directions = np.array([len(basis) for basis in bases])[order]
    vectors, importances = vectors[order], importances[order]
    return Bank.for_class(
        target, k, Linear(), vectors, importances, patches_of(vectors), directions, span
    )
