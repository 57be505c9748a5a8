"""Variants of Exact at K = 5, compared on the validation images, which no concept is fitted on.

python benchmarks/exact_variants.py WORKSPACE

Needs a workspace with every image embedded, and the distinctness extra. It takes every second
class. A class has few validation images, so distinctness tops them up with training images.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from explorer.arrays import Array
from explorer.concepts.bank import Bank
from explorer.concepts.explanation import unillustrated_share
from explorer.concepts.nmf import factorise, svd_start
from explorer.concepts.patches import no_patches
from explorer.concepts.probes import complete, ridge_probes
from explorer.concepts.projections import Linear, NonNegative, Projection
from explorer.concepts.subspaces import unit_rows
from explorer.methods import exact
from explorer.methods.spec import BankSpec
from explorer.workspace.stored_group import StoredGroup
from explorer.workspace.workspace import Workspace

K = 5
BACKGROUND_WEIGHT, PLAIN_RIDGE = 0.3, 0.01
PATCH_IMAGES = 10


def rows(cells: Array) -> Array:
    return cells.reshape(-1, cells.shape[-1])


def nmf(data: Array, k: int) -> Array:
    return unit_rows(factorise(data, svd_start(data), k)[1])


def codes_of(data: Array, factors: Array) -> Array:
    return NonNegative().scores(data, factors[None])[:, 0].astype(np.float32)


def variants(
    workspace: Workspace, group: StoredGroup, weight: Array, background: Array
) -> Iterator[tuple[str, Array, Array | None]]:
    """Each one's name, factors and completed probes."""
    own, rivals = rows(group.cells()), rows(group.cells_of(group.rivals()))
    both = np.concatenate([own, rivals])

    def probes(data: Array, factors: Array, quiet_on: Array | float = 0) -> Array:
        codes = codes_of(data, factors)
        found = ridge_probes(data, codes, PLAIN_RIDGE, quiet_on)
        return complete(found, factors @ weight, codes.var(axis=0), weight)[0]

    alone, together, all_but_one = nmf(own, K), nmf(both, K), nmf(own, K - 1)
    yield "ICE", alone, None
    yield "Own cells only", alone, probes(own, alone, background)
    yield "One NMF of own and rival cells", together, probes(both, together)
    for name, last in (
        ("One factor from the rivals' NMF", nmf(rivals, 1)),
        ("One factor of evidence against", unit_rows(exact.evidence_against(rivals, weight))),
    ):
        factors = np.concatenate([all_but_one, last])
        yield name, factors, probes(both, factors)
    bank = workspace.banks.get(BankSpec(exact.EXACT, K), [group.target])
    assert bank.pictured is not None
    yield "Exact", bank.pictured[bank.row(group.target)], bank.vectors[bank.row(group.target)]


def main(workspace: Workspace) -> None:
    images, embeddings, head = workspace.images, workspace.embeddings, workspace.head
    validation = images.having("validation")
    pooled = embeddings.pooled(validation)
    choices = np.argsort(-head.logits(pooled), axis=1)[:, :3]
    sample = rows(embeddings.cells(images.first_of_each_class(3, "train")))
    background = BACKGROUND_WEIGHT * sample.T @ sample / len(sample)

    results: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for target in range(0, len(images.classes), 2):
        group, weight = workspace.banks.groups[target], head.weight[target]
        own = validation[images.labels[validation] == target]
        shown, cells = (
            np.concatenate([own, group.images])[:PATCH_IMAGES],
            rows(embeddings.cells(own)),
        )
        for name, factors, probes in variants(workspace, group, weight, background):
            found, shares = results[name], unillustrated_share(factors, weight, pooled)
            found["predicted"] += shares[choices[:, 0] == target].tolist()
            found["rivals"] += shares[(choices[:, 1:] == target).any(axis=1)].tolist()
            vectors, count = factors if probes is None else probes, len(factors)
            projection: Projection = NonNegative() if probes is None else Linear()
            bank = Bank.for_class(target, K, projection, vectors, np.ones(count), no_patches(count))
            value = workspace.distinctness.of_class(bank, target, K, shown)
            found["distinctness"] += [] if value is None else [value]
            pairs = zip(codes_of(cells, factors).T, bank.heatmaps(cells, target).T, strict=False)
            found["correlation"] += [np.corrcoef(u, score)[0, 1] for u, score in pairs if u.any()]
    for name, found in results.items():
        print(
            f"{name}:", ", ".join(f"{key} {np.mean(values):.3f}" for key, values in found.items())
        )


if __name__ == "__main__":
    main(Workspace(Path(sys.argv[1])))
