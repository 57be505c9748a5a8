"""Two newer sparse autoencoders: BatchTopK (Bussmann et al., 2024) and MP-SAE (Costa et al., 2025).

Each has as many latents as Pursuit starts with, or K a class if that is more, and an offset. They
are trained on the pooled embeddings that they are scored on, until their error on the validation
images stops falling. α_ck = w_c·v_k. BatchTopK has K active latents on average, not on each image.

Departures: training starts from real embeddings, and dead latents are not revived.
"""

from dataclasses import replace

import numpy as np

from explorer.arrays import Arrays
from explorer.concepts.bank import Bank, to_half_precision
from explorer.concepts.projections import Greedy, JumpRelu, Projection
from explorer.errors import UserError
from explorer.methods.base import Method, Source
from explorer.methods.pursuit import concepts_a_class
from explorer.methods.shared_bank import coded_bank, dictionary_patches

# Its weights, gradients and the optimiser's state then take about 1 GB.
_MOST_WEIGHTS = 30_000_000


def _trained(source: Source, kind: str, k: int) -> Arrays:
    from explorer.concepts.solvers import validated_autoencoders as autoencoders

    latents = max(k, concepts_a_class(len(source.groups))) * len(source.groups)
    if latents * source.layer.width > _MOST_WEIGHTS:
        raise UserError(
            f"{latents:,} latents of width {source.layer.width:,} are too many to train here; "
            "choose a smaller K, or import an SAE."
        )
    rows, _ = source.embeddings()
    validation = source.validation() if source.validation else rows
    return autoencoders.train(
        getattr(autoencoders, kind), rows, validation, latents, k, source.seed
    )


def _bank(source: Source, projection: Projection, trained: Arrays, k: int) -> Bank:
    vectors, centre = to_half_precision(trained["decoder"]), trained["offset"]
    patches = dictionary_patches(source, projection, vectors, centre)
    bank = coded_bank(
        source, projection, vectors, source.readout.weight @ vectors.T, patches, k, centre
    )
    used = [bank.scores(group.pooled())[:, 0] != 0 for group in source.groups if len(group.images)]
    facts = {
        "latents": len(vectors),
        "dead_latents": len(vectors) - np.any([each.any(axis=0) for each in used], axis=0).sum(),
        "active_concepts": np.concatenate([each.sum(axis=1) for each in used]).mean(),
        "steps": trained["steps"],
    }
    return replace(bank, facts={name: float(value) for name, value in facts.items()})


def fit_batch_topk(source: Source, prepared: Arrays, k: int) -> Bank:
    trained = _trained(source, "BatchTopK", k)
    thresholds = np.full_like(trained["bias"], trained["threshold"])
    return _bank(
        source,
        JumpRelu(to_half_precision(trained["encoder"]), trained["bias"], thresholds),
        trained,
        k,
    )


def fit_mp_sae(source: Source, prepared: Arrays, k: int) -> Bank:
    return _bank(source, Greedy(k), _trained(source, "MatchingPursuit", k), k)


BATCH_TOPK = Method(
    name="batch-topk",
    title="BatchTopK SAE",
    summary="A sparse autoencoder of whole images, with an offset, that uses K latents on average.",
    revision=1,
    scope="shared",
    fit=fit_batch_topk,
    fit_seconds=lambda k: 0.3 + 0.04 * k,
    validates=True,
)
MP_SAE = Method(
    name="mp-sae",
    title="MP-SAE",
    summary=(
        "A sparse autoencoder of whole images, with an offset, that picks K latents one after "
        "another."
    ),
    revision=1,
    scope="shared",
    fit=fit_mp_sae,
    fit_seconds=lambda k: 0.2 + 0.03 * k * k,
    validates=True,
)
