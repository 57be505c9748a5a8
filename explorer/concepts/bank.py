"""A bank: the concepts of one method at one K, as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from explorer.arrays import Array, Arrays, compact, widened
from explorer.concepts.likeness import likeness
from explorer.concepts.projections import (
    JumpRelu,
    Linear,
    Projection,
    Pursuit,
    TopK,
    load_projection,
)
from explorer.errors import UserError

Tokens: TypeAlias = Literal["all", "patches", "class"]
MAX_K = 50
PATCH_COUNT = 8
MAX_IMPORTANCES = 200_000_000
_FIELDS = ("targets", "vectors", "importances", "usage", "patches", "directions", "spans")


@dataclass(frozen=True)
class Offset:
    """A constant part μ of every embedding, beside a bank's concepts.

    With it, h is rebuilt as Σ_k u_k v_k + μ, and every image gets one more bar, w_c·μ.

    Attributes:
        vectors: (B, D) μ, for each set of concepts.
        centres: (B, D) what is taken off h before that set scores it.
        logits: (T,) w_c·μ.
    """

    vectors: Array
    centres: Array
    logits: Array

    @classmethod
    def of(cls, vectors: Array, centres: Array, weight: Array) -> Self:
        """Return the offset of these (B, D) vectors and centres, under the head's (T, D) rows."""
        return cls(vectors, centres, (weight.astype(np.float64) * vectors).sum(axis=1))

    @classmethod
    def join(cls, parts: Sequence[Self | None], width: int) -> Self | None:
        """Join the offsets of single classes into one, with zero for those that have none."""
        if not any(parts):
            return None
        zero = np.zeros((1, width), np.float32)
        filled = (vars(part or cls(zero, zero, np.zeros(1))).values() for part in parts)
        return cls(*map(np.concatenate, zip(*filled, strict=True)))

    @classmethod
    def from_stored(cls, arrays: Arrays) -> Self | None:
        """Read the offset among a stored bank's arrays, or return None if it has none."""
        if "offset_logits" not in arrays:
            return None
        return cls(arrays["offset_vectors"], arrays["offset_centres"], arrays["offset_logits"])

    def to_stored(self) -> Arrays:
        """Return its arrays under the names that they have in a stored bank."""
        return {f"offset_{name}": array for name, array in vars(self).items()}

    def exported(self) -> Arrays:
        """Return `offset`, and the keys from which an import gets it back, each (D,) or (C, D)."""
        same = (self.vectors == self.vectors[0]).all() and (self.centres == self.centres[0]).all()
        vectors, centres = (each[0] if same else each for each in (self.vectors, self.centres))
        return {"offset": vectors, "input_mean": centres, "decoder_bias": vectors - centres}


class Patch(NamedTuple):
    """A square of the model's view, in 224 units a side. `image` is an index into the image set."""

    image: int
    left: int
    top: int
    side: int


def check_size(classes: int, concepts: int) -> None:
    """Refuse a bank that would need more than `MAX_IMPORTANCES` importances."""
    if classes * concepts > MAX_IMPORTANCES:
        raise UserError(
            f"{concepts:,} concepts for {classes:,} classes need over {MAX_IMPORTANCES:,} "
            "importances; use fewer of either."
        )


def to_half_precision(array: Array) -> Array:
    """Round as storage will, so that what is scored is what is saved."""
    return compact(array).astype(np.float32)


@dataclass(frozen=True)
class Bank:
    """Concepts for T classes: a set of K for each (B = T), or one shared set (B = 1).

    A class with fewer than K concepts has zero vectors in the unused places.

    Attributes:
        targets: (T,) the classes covered, ascending.
        vectors: (B, K, D) concepts.
        importances: (T, K) global importances α.
        usage: (T, K) ranks a class's concepts, and is zero for those it does not use. For a
            shared set, it is the mean |contribution| on the class's training images.
        patches: (B, K, PATCH_COUNT, 4) examples, best first; image -1 marks an empty place.
        directions: (B, K) dimensions of embedding space that each concept holds.
        spans: (T,) dimensions that the surrogate of each class can use on one image.
        facts: Figures from the fit, such as the share of dead latents.
        pictured: (B, K, D) the factors that the patches show, where `vectors` only stand for them.
        tokens: Which of an inner layer's tokens it codes.
    """

    projection: Projection
    shared: bool
    targets: Array
    vectors: Array
    importances: Array
    usage: Array
    patches: Array
    directions: Array
    spans: Array
    facts: Mapping[str, float] = field(default_factory=dict)
    pictured: Array | None = None
    offset: Offset | None = None
    tokens: Tokens = "all"

    @classmethod
    def for_class(
        cls,
        target: int,
        k: int,
        projection: Projection,
        vectors: Array,
        importances: Array,
        patches: Array,
        directions: Array | None = None,
        span: int | None = None,
        pictured: Array | None = None,
    ) -> Self:
        """Return one class's bank, from up to K concepts (rows) in the order to show them."""
        count = len(vectors)

        def padded(array: Array, dtype: type, fill: int = 0) -> Array:
            full: Array = np.full((1, k, *array.shape[1:]), fill, dtype=dtype)
            full[0, :count] = array
            return full

        return cls(
            projection,
            shared=False,
            targets=np.array([target]),
            vectors=padded(vectors, np.float32),
            importances=padded(importances, np.float32),
            usage=padded(1 / np.arange(1, count + 1), np.float32),
            patches=padded(patches, np.int32, fill=-1),
            directions=padded(np.ones(count) if directions is None else directions, np.int32),
            spans=np.array([count if span is None else span]),
            pictured=None if pictured is None else padded(pictured, np.float32),
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Join per-class banks, given in ascending order of class, into one."""
        names = parts[0]._array_names()
        arrays = {name: np.concatenate([getattr(p, name) for p in parts]) for name in names}
        # A class without concepts may not know how the others are scored.
        projection = next((part for part in parts if part.usage.any()), parts[0]).projection
        offset = Offset.join([part.offset for part in parts], parts[0].vectors.shape[2])
        return cls(projection, shared=False, facts={}, offset=offset, tokens="all", **arrays)

    def row(self, target: int) -> int:
        """Return a class's index along T."""
        return self.targets.tolist().index(target)

    def set_of(self, target: int) -> int:
        """Return the index, along B, of the concepts that this class uses."""
        return 0 if self.shared else self.row(target)

    def leading_concepts(self, target: int, limit: int) -> list[int]:
        """Return up to `limit` of the concepts that a class uses, the most used first."""
        usage = self.usage[self.row(target)]
        return [int(c) for c in np.argsort(-usage, kind="stable")[:limit] if usage[c] > 0]

    def patches_of(self, target: int, concept: int) -> list[Patch]:
        """Return the stored patches of one of a class's concepts, best first."""
        rows = self.patches[self.set_of(target), concept].tolist()
        return [Patch(*row) for row in rows if row[0] >= 0]

    @property
    def example_likeness(self) -> Array | None:
        """Return the (K,) usual likeness of each concept's examples, if scores depend on it."""
        return self.projection.example_likeness if isinstance(self.projection, Pursuit) else None

    def presence(self, cells: Array) -> Array | None:
        """Return the (N, K) presence that `scores` needs of (N, G, G, D) cells, if it needs any."""
        if (usual := self.example_likeness) is None:
            return None
        found = likeness(self.centred(widened(cells), 0), self.vectors[0])
        return np.divide(found, usual, out=np.zeros_like(found), where=usual > 0)

    def scores(self, embeddings: Array, presence: Array | None = None) -> Array:
        """Return the (N, B, K) concept scores P(h) of (N, D) pooled embeddings, in float64."""
        if self.offset is None and not self.shared:
            return self.projection.scores(embeddings.astype(np.float64), self.vectors)
        sets = range(len(self.vectors))
        return np.stack([self.set_scores(embeddings, owner, presence) for owner in sets], axis=1)

    def set_scores(self, embeddings: Array, owner: int, presence: Array | None = None) -> Array:
        """Return the (N, K) `scores` of one set of concepts."""
        centred = self.centred(embeddings.astype(np.float64), owner)
        if isinstance(self.projection, Pursuit):
            return self.projection.scores(centred, self.vectors, presence)[:, 0]
        return self.projection.scores(centred, self.vectors[owner][None])[:, 0]

    def constants(self, bias: Array) -> Array:
        """Return the (T,) part of each surrogate logit that no image changes: b_c + w_c·μ."""
        return bias[self.targets] + (self.offset.logits if self.offset else 0)

    def contributions(self, embeddings: Array, presence: Array | None = None) -> Array:
        """Return the (N, T, K) bars α_ck · P_c(h)_k."""
        return self.scores(embeddings, presence) * self.importances

    def surrogate_logits(
        self, embeddings: Array, bias: Array, presence: Array | None = None
    ) -> Array:
        """Return (N, T) ŷ_c = b_c + w_c·μ + Σ_k α_ck · P_c(h)_k, given the head's (C,) bias b."""
        return self.constants(bias) + self.totals(self.scores(embeddings, presence))

    def totals(self, scores: Array) -> Array:
        """Return the (N, T) sums Σ_k α_ck · P_c(h)_k, from (N, B, K) scores."""
        if not self.shared:
            return np.einsum("...k,...k", scores, self.importances)
        used = np.flatnonzero(scores.any(axis=(0, 1)))
        return scores[:, 0, used] @ self.importances[:, used].T

    def heatmaps(self, cells: Array, target: int, concepts: Array | None = None) -> Array:
        """Return (..., G, G, K) maps of a class's concepts, or of some, on (..., G, G, D) cells.

        Every page draws a concept from this, on any photo. A concept's map never depends on which
        others are asked for.
        """
        flat = widened(cells.reshape(-1, cells.shape[-1]))
        flat, vectors = self.centred(flat, self.set_of(target)), self.vectors[self.set_of(target)]
        chosen = slice(None) if concepts is None else concepts
        # Where each map stands alone, a large dictionary's other concepts are not computed.
        if isinstance(projection := self.projection, TopK | JumpRelu):
            projection = projection.only(chosen)
        if isinstance(projection, Linear | TopK | JumpRelu | Pursuit):
            maps = projection.activations(flat, vectors[None, chosen])[:, 0]
        else:
            maps = projection.activations(flat, vectors[None])[:, 0, chosen]
        return maps.reshape(*cells.shape[:-1], maps.shape[-1])

    def likeness(self, cells: Array, target: int, concepts: Array) -> Array:
        """Return the (..., A) `likeness` of (..., G, G, D) cells to some of a class's concepts."""
        owner, shown = self.set_of(target), self.vectors if self.pictured is None else self.pictured
        return likeness(self.centred(widened(cells), owner), shown[owner, concepts])

    @property
    def is_centred(self) -> bool:
        """Return whether its constant is the model's answer to a typical photo."""
        return isinstance(self.projection, Pursuit) and self.offset is not None

    def choosing(self, k: int) -> Self:
        """Return the same dictionary, from which pursuit chooses K concepts an image."""
        if not isinstance(self.projection, Pursuit):
            raise TypeError(f"A {self.projection.name} bank is fitted for one K.")
        spans = np.minimum((self.importances != 0).sum(axis=1), k)
        return replace(self, projection=replace(self.projection, active=k), spans=spans)

    def centred(self, rows: Array, owner: int) -> Array:
        """Return (..., D) embeddings or cells less the centre of this set, if it has one."""
        return rows - self.offset.centres[owner] if self.offset else rows

    def _array_names(self) -> tuple[str, ...]:
        return _FIELDS if self.pictured is None else (*_FIELDS, "pictured")

    def to_stored(self) -> tuple[Arrays, dict[str, Any]]:
        """Return the arrays and details of its file, in float16 where that loses nothing."""
        arrays = {
            name: getattr(self, name) for name in self._array_names()
        } | self.projection.parameters()
        arrays |= self.offset.to_stored() if self.offset else {}
        for name in arrays.keys() & {"vectors", "encoder", "pictured"}:
            if np.array_equal(arrays[name], to_half_precision(arrays[name])):
                arrays[name] = compact(arrays[name])
        details = {"projection": self.projection.name, "shared": self.shared, "facts": self.facts}
        return arrays, details | ({} if self.tokens == "all" else {"tokens": self.tokens})

    @classmethod
    def from_stored(cls, arrays: Arrays, details: Mapping[str, Any]) -> Self:
        """Read what `to_stored` returned."""
        fields = {name: arrays[name] for name in _FIELDS}
        for name in arrays.keys() & {"vectors", "pictured"}:
            fields[name] = widened(arrays[name])
        projection = load_projection(details["projection"], arrays)
        return cls(
            projection,
            details["shared"],
            facts=details["facts"],
            offset=Offset.from_stored(arrays),
            tokens=details.get("tokens", "all"),
            **fields,
        )
