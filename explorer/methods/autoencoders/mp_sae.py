"""A matching-pursuit sparse autoencoder (Costa et al., 2025), trained as `validated_sae` says.

Its encoder is K steps of plain matching pursuit over its own decoder.

Departures: it starts from real embeddings, and always takes K steps.
"""

from explorer.arrays import Arrays
from explorer.concepts.bank import Bank
from explorer.concepts.projections import Greedy
from explorer.methods.autoencoders.validated_sae import sae_bank, trained_sae
from explorer.methods.base import Method, Source


def fit(source: Source, prepared: Arrays, k: int) -> Bank:
    """Train the autoencoder, and return a bank that takes K steps of matching pursuit."""
    return sae_bank(source, Greedy(k), trained_sae(source, "MatchingPursuit", k), k)


MP_SAE = Method(
    name="mp-sae",
    title="MP-SAE",
    summary=(
        "A sparse autoencoder of whole images, with an offset, that picks K latents one after "
        "another."
    ),
    revision=2,
    scope="shared",
    fit=fit,
    fit_seconds=lambda k: 0.2 + 0.03 * k * k,
    validates=True,
)
