"""The ways of scoring how present each concept is in an embedding.

A projection's `active` is how many concepts it chooses for an image, or None if it scores all.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self, TypeAlias, get_args

import numpy as np

from explorer.arrays import Array, Arrays, unit_rows
from explorer.concepts.likeness import choice_weights
from explorer.concepts.solvers.matching_pursuit import Dictionary, SparseCodes
from explorer.concepts.solvers.nnls import nonnegative_codes
from explorer.errors import UserError


def _products(embeddings: Array, vectors: Array) -> Array:
    """(N, D) and (B, K, D) to (N, B, K), in one matrix product."""
    # NumPy would convert them after transposing, which takes several times as long.
    converted = vectors.astype(np.result_type(embeddings, vectors), copy=False)
    flat = embeddings @ converted.reshape(-1, vectors.shape[-1]).T
    return flat.reshape(len(embeddings), *vectors.shape[:2])


@dataclass(frozen=True)
class Linear:
    """Scores that are dot products with the concepts: P(h) = Vh."""

    name: ClassVar[str] = "linear"
    active: ClassVar[None] = None

    @classmethod
    def from_parameters(cls, parameters: Arrays) -> Self:
        """Return the projection, which has no parameters to read."""
        return cls()

    def scores(self, embeddings: Array, vectors: Array) -> Array:
        """Return the (N, B, K) scores of (N, D) embeddings on B sets of concepts (B, K, D)."""
        return _products(embeddings, vectors)

    def activations(self, cells: Array, vectors: Array) -> Array:
        """Return the (n, B, K) heatmap values of (n, D) cells, which are their `scores`."""
        return self.scores(cells, vectors)

    def parameters(self) -> Arrays:
        """Return the arrays that a bank stores for it, which are none."""
        return {}


@dataclass(frozen=True)
class NonNegative:
    """Scores that are non-negative least-squares codes over the concepts.

    P(h) = argmin over u >= 0 of ½‖h - uV‖² + ½·ridge·‖u‖².
    """

    ridge: float = 0.0
    name: ClassVar[str] = "nnls"
    active: ClassVar[None] = None

    @classmethod
    def from_parameters(cls, parameters: Arrays) -> Self:
        """Read what `parameters` returned."""
        return cls(float(parameters["ridge"]))

    def scores(self, embeddings: Array, vectors: Array) -> Array:
        """Return the (N, B, K) codes of (N, D) embeddings over B sets of concepts (B, K, D)."""
        grams = vectors @ vectors.transpose(0, 2, 1) + self.ridge * np.eye(vectors.shape[1])
        return nonnegative_codes(grams, _products(embeddings, vectors))

    def activations(self, cells: Array, vectors: Array) -> Array:
        """Return the (n, B, K) heatmap values of (n, D) cells, which are their `scores`."""
        return self.scores(cells, vectors)

    def parameters(self) -> Arrays:
        """Return the ridge, for a bank to store."""
        return {"ridge": np.array(self.ridge)}


@dataclass(frozen=True)
class TopK:
    """The encoder of a Top-K sparse autoencoder.

    P(h) = ReLU(Eh + e), with all but the `active` largest zeroed. E is (M, D), e is (M,).

    A `signed` one has no ReLU.
    """

    encoder: Array
    encoder_bias: Array
    active: int
    signed: bool = False
    name: ClassVar[str] = "topk"

    @classmethod
    def from_parameters(cls, parameters: Arrays) -> Self:
        """Read what `parameters` returned."""
        encoder = parameters["encoder"].astype(np.float32)
        return cls(
            encoder, parameters["encoder_bias"], int(parameters["active"]), "signed" in parameters
        )

    def scores(self, embeddings: Array, vectors: Array) -> Array:
        """Return the (N, 1, M) codes of (N, D) embeddings. The `vectors` play no part."""
        scores = _products(embeddings, self.encoder[None]) + self.encoder_bias
        scores = scores if self.signed else scores.clip(min=0)
        weakest = np.argpartition(-scores, self.active - 1, axis=-1)[..., self.active :]
        np.put_along_axis(scores, weakest, 0, axis=-1)
        return scores

    def activations(self, cells: Array, vectors: Array) -> Array:
        """Return (n, 1, M) codes before Top-K, so a heatmap shows a latent wherever it responds."""
        return (_products(cells, self.encoder[None]) + self.encoder_bias).clip(min=0)

    def only(self, latents: Array | slice) -> Self:
        """Return an encoder that gives the `activations` of only these latents."""
        return replace(self, encoder=self.encoder[latents], encoder_bias=self.encoder_bias[latents])

    def parameters(self) -> Arrays:
        """Return the encoder, its bias and its settings, for a bank to store."""
        return {
            "encoder": self.encoder,
            "encoder_bias": self.encoder_bias,
            "active": np.array(self.active),
        } | ({"signed": np.array(1)} if self.signed else {})


@dataclass(frozen=True)
class JumpRelu:
    """The encoder of a JumpReLU sparse autoencoder.

    P(h) = Eh + e where that is above a concept's own threshold, and otherwise zero.

    E is (M, D); e and the thresholds are (M,). Thresholds of zero make it a plain ReLU.
    """

    encoder: Array
    encoder_bias: Array
    threshold: Array
    name: ClassVar[str] = "jumprelu"

    @classmethod
    def from_parameters(cls, parameters: Arrays) -> Self:
        """Read what `parameters` returned."""
        encoder = parameters["encoder"].astype(np.float32)
        return cls(encoder, parameters["encoder_bias"], parameters["threshold"])

    @property
    def active(self) -> int:
        """Return the most latents that can be active, which is all of them."""
        return len(self.encoder)

    def scores(self, embeddings: Array, vectors: Array) -> Array:
        """Return the (N, 1, M) codes of (N, D) embeddings. The `vectors` play no part."""
        responses = _products(embeddings, self.encoder[None]) + self.encoder_bias
        return np.where(responses > self.threshold, responses, 0)

    def activations(self, cells: Array, vectors: Array) -> Array:
        """Return the (n, 1, M) heatmap values of (n, D) cells, which are their `scores`."""
        return self.scores(cells, vectors)

    def only(self, latents: Array | slice) -> Self:
        """Return an encoder that gives the `activations` of only these latents."""
        thresholds = np.broadcast_to(self.threshold, self.encoder_bias.shape)
        return type(self)(self.encoder[latents], self.encoder_bias[latents], thresholds[latents])

    def parameters(self) -> Arrays:
        """Return the encoder, its bias and its thresholds, for a bank to store."""
        return {
            "encoder": self.encoder,
            "encoder_bias": self.encoder_bias,
            "threshold": self.threshold,
        }


@dataclass(frozen=True)
class Pursuit:
    """Scores that are the non-negative amounts of the `active` concepts that best rebuild h.

    With `example_likeness` (M,), the usual likeness of each concept's own examples, it chooses only
    among the concepts that are present in the photo. One whose value is zero is never present.
    """

    dictionary: Dictionary
    active: int
    example_likeness: Array | None = None
    name: ClassVar[str] = "pursuit"

    @classmethod
    def from_parameters(cls, parameters: Arrays) -> Self:
        """Read a stored bank's `vectors`, and what `parameters` returned."""
        dictionary = Dictionary(parameters["vectors"][0], parameters.get("metric"))
        return cls(dictionary, int(parameters["active"]), parameters.get("example_likeness"))

    def codes(self, embeddings: Array, presence: Array | None = None) -> SparseCodes:
        """Return the codes of (N, D) embeddings, given each concept's (N, M) `Bank.presence`."""
        if presence is None and self.example_likeness is not None:
            raise ValueError("This bank chooses among the concepts that are present; say which.")
        weights = None if presence is None else choice_weights(presence)
        return self.dictionary.pursue(embeddings, self.active, weights)

    def scores(self, embeddings: Array, vectors: Array, presence: Array | None = None) -> Array:
        """Return the `codes` as (N, 1, M) scores."""
        return self.codes(embeddings, presence).dense(vectors.shape[1])[:, None]

    def activations(self, cells: Array, vectors: Array) -> Array:
        """Return how far each of (n, D) cells reaches along (1, A, D) concepts, times its cosine.

        Without the cosine, one long cell would be the peak of every concept in the photo.
        """
        reach = _products(cells, vectors).clip(min=0)
        return reach * _products(unit_rows(cells), unit_rows(vectors))

    def parameters(self) -> Arrays:
        """Return `active`, and any metric and `example_likeness`, for a bank to store."""
        found = {"active": np.array(self.active)}
        if len(self.dictionary.metric):
            found["metric"] = self.dictionary.metric
        if self.example_likeness is not None:
            found["example_likeness"] = self.example_likeness
        return found


@dataclass(frozen=True)
class Greedy:
    """Scores by plain matching pursuit.

    In each of `active` steps, the unit vector that is most like the residual takes its share.
    """

    active: int
    name: ClassVar[str] = "greedy"

    @classmethod
    def from_parameters(cls, parameters: Arrays) -> Self:
        """Read what `parameters` returned."""
        return cls(int(parameters["active"]))

    def scores(self, embeddings: Array, vectors: Array) -> Array:
        """Return the (N, 1, M) codes of (N, D) embeddings over (1, M, D) unit vectors."""
        rows, residual = np.arange(len(embeddings)), embeddings.astype(np.float32)
        codes = np.zeros((len(embeddings), vectors.shape[1]))
        for _ in range(self.active):
            products = residual @ vectors[0].T
            best = products.argmax(axis=1)
            codes[rows, best] += products[rows, best]
            residual -= products[rows, best, None] * vectors[0, best]
        return codes[:, None]

    def activations(self, cells: Array, vectors: Array) -> Array:
        """Return how far each of (n, D) cells reaches along each of (1, M, D) concepts."""
        return _products(cells, vectors).clip(min=0)

    def parameters(self) -> Arrays:
        """Return the number of steps, for a bank to store."""
        return {"active": np.array(self.active)}


@dataclass(frozen=True)
class LayerNormed:
    """An encoder that sees z = (h - m) / s, with each h's own mean m and deviation s.

    Its M scores are multiplied by s again. Two more follow them, s and m themselves, whose concepts
    are the decoder's bias and a vector of ones.
    """

    inner: TopK | JumpRelu
    name: ClassVar[str] = "layer-normed"

    @classmethod
    def from_parameters(cls, parameters: Arrays) -> Self:
        """Read the inner encoder, which is JumpReLU if it has thresholds and otherwise Top-K."""
        return cls((JumpRelu if "threshold" in parameters else TopK).from_parameters(parameters))

    @property
    def active(self) -> int:
        """Return the inner encoder's `active`, plus two for the deviation and the mean."""
        return self.inner.active + 2

    def scores(self, embeddings: Array, vectors: Array) -> Array:
        """Return the (N, 1, M + 2) scores of (N, D) embeddings."""
        return self._around(self.inner.scores, embeddings, vectors)

    def activations(self, cells: Array, vectors: Array) -> Array:
        """Return the (n, 1, M + 2) heatmap values of (n, D) cells."""
        return self._around(self.inner.activations, cells, vectors)

    def parameters(self) -> Arrays:
        """Return the inner encoder's arrays, for a bank to store."""
        return self.inner.parameters()

    def _around(
        self, encode: Callable[[Array, Array], Array], rows: Array, vectors: Array
    ) -> Array:
        mean, spread = rows.mean(axis=1, keepdims=True), rows.std(axis=1, ddof=1, keepdims=True)
        codes = encode((rows - mean) / (spread + 1e-5), vectors)[:, 0]
        return np.hstack([codes * spread, spread, mean])[:, None]


Projection: TypeAlias = Linear | NonNegative | TopK | JumpRelu | Pursuit | Greedy | LayerNormed
PROJECTIONS: dict[str, type[Projection]] = {kind.name: kind for kind in get_args(Projection)}


def load_projection(name: str, parameters: Arrays) -> Projection:
    """Return the projection of this name from a stored bank's arrays, or refuse the name."""
    if name not in PROJECTIONS:
        raise UserError(
            f"There is no projection {name!r}; this version knows {', '.join(PROJECTIONS)}."
        )
    return PROJECTIONS[name].from_parameters(parameters)
