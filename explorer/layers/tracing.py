"""Sharing out a logit, or a concept's score, among the concepts of an earlier layer."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from PIL import Image

from explorer.arrays import Array, Arrays
from explorer.concepts.bank import Bank, Patch
from explorer.concepts.cell_codes import code_cells
from explorer.concepts.explanation import Embedding
from explorer.concepts.projections import JumpRelu, Linear, Pursuit, TopK
from explorer.layers.features import layers_of
from explorer.methods.ice import ICE
from explorer.methods.spec import BankSpec
from explorer.models.layers import InnerLayer
from explorer.storage.cache import cached_arrays
from explorer.storage.store import make_key
from explorer.storage.tasks import Task
from explorer.workspace.workspace import Workspace

# Takes (n, P, D) cells to the (n,) values of what is traced, and their (n, P, D) gradients.
Slopes: TypeAlias = Callable[[Array], tuple[Array, Array]]

TOLERANCE = 0.03
_FIRST_POINTS, _POINTS_A_ROUND, _MOST_POINTS = 8, 4, 128
TRACED_CONCEPTS = 10
# Raise this whenever a trace would change.
REVISION = 1


class Shares(NamedTuple):
    """The parts that K concepts, and what they leave out, play in a traced value f.

    `total` is f(cells) − f(0), from the model. The (K,) `concepts` and the `remainder` are
    integrated gradients, and miss it by the error of that integral.
    """

    total: float
    concepts: Array
    remainder: float


@dataclass(frozen=True, kw_only=True)
class Trace:
    """The `target` class's K concepts at a `layer`, and what each gives to what is traced.

    Attributes:
        total: How far that is above its value when the layer is all zeros.
        contributions: (K,).
        remainder: What comes from the part of the layer that these concepts do not rebuild.
        heatmaps: (K, G, H) their codes in this image.
    """

    layer: str
    target: int
    total: float
    contributions: Array
    remainder: float
    heatmaps: Array
    patches: list[list[Patch]]

    @property
    def ranking(self) -> list[int]:
        """Return the concepts' indices, the largest contribution of either sign first."""
        return np.argsort(-np.abs(self.contributions), kind="stable").tolist()

    @property
    def summed(self) -> float:
        """Return the contributions plus the remainder, which should come close to `total`."""
        return float(self.contributions.sum()) + self.remainder

    def text(self, title: str) -> str:
        """Return the trace as `explain` prints it, for the class of this title."""
        rows = [(f"Concept {each + 1}", self.contributions[each]) for each in self.ranking]
        rows += [("Left out", self.remainder), ("Their sum", self.summed), ("Model", self.total)]
        heading = f"{title}, from the concepts of {self.layer}, above that layer at zero"
        return "\n".join([heading, *(f"  {label:<10} {value:+9.3f}" for label, value in rows)])

    def record(self, classes: Sequence[str]) -> dict[str, Any]:
        """Return the trace as plain data for JSON, with its concepts in order of size."""
        name = classes[self.target]
        concepts = [
            {"id": f"{name}:{each + 1}", "contribution": float(self.contributions[each])}
            for each in self.ranking
        ]
        sums = {"total": self.total, "remainder": self.remainder}
        return {"layer": self.layer, "class": name, **sums, "concepts": concepts}


def share_out(cells: Array, codes: Array, vectors: Array, slopes: Slopes) -> Shares:
    """Share what `slopes` traces among K concepts and a remainder, by integrated gradients.

    For (P, D) cells = (P, K) codes × (K, D) vectors + residuals, with ḡ the mean gradient, concept
    k gets Σ_p u_pk v_k·ḡ_p, and the remainder is Σ_p residual_p·ḡ_p.
    """
    total, gradient = _mean_gradient(cells, slopes)
    concepts = np.einsum("pk,pk->k", codes, gradient @ vectors.T)
    return Shares(total, concepts, float((cells * gradient).sum() - concepts.sum()))


def _mean_gradient(cells: Array, slopes: Slopes) -> tuple[float, Array]:
    """The trapezoid rule on the straight path from zero.

    Each step's true change is known, so the steps that the rule gets most wrong are halved until
    the whole is within TOLERANCE of the total, or the points run out.
    """
    found: dict[float, tuple[float, Array]] = {}
    # Most of a network's units switch on early along the path.
    new = np.linspace(0, 1, _FIRST_POINTS) ** 1.5
    while True:
        values, gradients = slopes(new[:, None, None].astype(np.float32) * cells)
        found |= zip(new.tolist(), zip(values.tolist(), gradients, strict=True), strict=True)
        points = np.array(sorted(found))
        heights = np.array([found[t][0] for t in points])
        along = np.array([np.vdot(found[t][1], cells) for t in points], dtype=np.float64)
        steps, total = np.diff(points), float(heights[-1] - heights[0])
        errors = steps * (along[:-1] + along[1:]) / 2 - np.diff(heights)
        if abs(errors.sum()) <= TOLERANCE * abs(total) or len(points) >= _MOST_POINTS:
            weights = (np.append(steps, 0) + np.append(0, steps)) / 2
            parts = (weight * found[t][1] for weight, t in zip(weights, points, strict=True))
            return total, sum(parts, np.zeros(cells.shape))
        worst = np.argsort(-np.abs(errors))[:_POINTS_A_ROUND]
        new = points[worst] + steps[worst] / 2


def score_direction(bank: Bank, target: int, concept: int, embedding: Embedding) -> Array:
    """Return (D,) d, such that near this embedding the concept's score changes as d·h does.

    For a code, that holds the other active concepts to be the ones that they are here.
    """
    projection, vectors = bank.projection, bank.vectors[bank.set_of(target)].astype(np.float64)
    if isinstance(projection, Linear):
        return vectors[concept]
    presence = bank.presence(embedding.cells[None])
    scores = bank.scores(embedding.pooled[None], presence)[0, bank.set_of(target)]
    if not scores[concept]:
        return np.zeros(len(embedding.pooled))
    if isinstance(projection, TopK | JumpRelu):
        return projection.encoder[concept]
    active = np.flatnonzero(scores)
    readers = vectors[active]
    if isinstance(projection, Pursuit):
        readers = readers + readers @ projection.dictionary.metric.T @ projection.dictionary.metric
    ridge = getattr(projection, "ridge", 0) * np.eye(len(active))
    coders = np.linalg.pinv(readers @ vectors[active].T + ridge) @ readers
    return coders[active.tolist().index(concept)]


def trace_plan(workspace: Workspace, layer: InnerLayer, target: int) -> list[Task]:
    """Return the work that finds the class's concepts at this layer."""
    return workspace.banks.plan(_spec(layer), [target])


def trace(
    workspace: Workspace, photo: Image.Image, layer: InnerLayer, target: int, direction: Array
) -> Trace:
    """Share direction·h among the layer's concepts. For a logit, give its (D,) head weights."""
    layers_of(workspace).at_zero(layer)
    bank, cells = (
        workspace.banks.get(_spec(layer), [target]),
        layers_of(workspace).of_photo(photo, layer),
    )
    concepts = bank.leading_concepts(target, TRACED_CONCEPTS)
    vectors = bank.vectors[bank.set_of(target), concepts]
    codes = code_cells(vectors, cells)

    def integrate() -> Arrays:
        halves = layers_of(workspace).halves()
        shares = share_out(
            cells, codes, vectors, lambda points: halves.slopes(layer, points, direction)
        )
        return {name: np.atleast_1d(value) for name, value in shares._asdict().items()}

    digest = hashlib.sha256(cells.tobytes() + vectors.tobytes() + direction.tobytes()).hexdigest()
    shares = cached_arrays(
        make_key("trace", REVISION, workspace.model.embedding_key, layer.name, digest), integrate
    )
    return Trace(
        layer=layer.name,
        target=target,
        total=shares["total"].item(),
        contributions=shares["concepts"],
        remainder=shares["remainder"].item(),
        heatmaps=layer.on_grid(codes).transpose(2, 0, 1),
        patches=[bank.patches_of(target, concept) for concept in concepts],
    )


def _spec(layer: InnerLayer) -> BankSpec:
    return BankSpec(ICE, TRACED_CONCEPTS, layer=layer.name)
