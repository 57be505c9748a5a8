"""A BatchTopK sparse autoencoder (Bussmann et al., 2024), trained as `validated_sae` says.

Training keeps a batch's largest codes. Afterwards a latent is active above their mean cut-off, so
an image has K on average.

Departures: it starts from real embeddings, and has no auxiliary loss to revive dead latents.
"""

import numpy as np

from explorer.arrays import Arrays
from explorer.concepts.bank import Bank, to_half_precision
from explorer.concepts.projections import JumpRelu
from explorer.methods.autoencoders.validated_sae import sae_bank, trained_sae
from explorer.methods.base import Method, Source


def fit(source: Source, prepared: Arrays, k: int) -> Bank:
    """Train the autoencoder, and return its bank, with the mean cut-off as every threshold."""
    trained = trained_sae(source, "BatchTopK", k)
    thresholds = np.full_like(trained["bias"], trained["threshold"])
    return sae_bank(
        source,
        JumpRelu(to_half_precision(trained["encoder"]), trained["bias"], thresholds),
        trained,
        k,
    )


BATCH_TOPK = Method(
    name="batch-topk",
    title="BatchTopK SAE",
    summary="A sparse autoencoder of whole images, with an offset, that uses K latents on average.",
    revision=2,
    scope="shared",
    fit=fit,
    fit_seconds=lambda k: 0.3 + 0.04 * k,
    validates=True,
)
