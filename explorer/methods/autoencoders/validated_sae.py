"""What BatchTopK and MP-SAE share.

Each has as many latents as Pursuit starts with, or K a class if that is more, and an offset. They
are trained on the pooled embeddings that they are scored on, until their error on the validation
images stops falling. α_ck = w_c·v_k.
"""

from dataclasses import replace

import numpy as np

from explorer.arrays import Arrays
from explorer.concepts.bank import Bank, to_half_precision
from explorer.concepts.projections import Projection
from explorer.errors import UserError
from explorer.methods.base import Source
from explorer.methods.pursuit import concepts_a_class
from explorer.methods.shared_bank import coded_bank, dictionary_patches

# Its weights, gradients and the optimiser's state then take about 1 GB.
_MOST_WEIGHTS = 30_000_000


def trained_sae(source: Source, kind: str, k: int) -> Arrays:
    """Train the class of `validated_autoencoders` that `kind` names, and return its weights."""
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


def sae_bank(source: Source, projection: Projection, trained: Arrays, k: int) -> Bank:
    """Return a trained autoencoder's bank, with its patches and counts of its latents."""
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
