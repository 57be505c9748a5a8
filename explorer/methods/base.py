"""What a method is, and what it is given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

import numpy as np

from explorer.arrays import Array, Arrays
from explorer.concepts.bank import MAX_K, Bank, Tokens
from explorer.concepts.patches import no_patches
from explorer.concepts.projections import Projection
from explorer.data.output_types import CLASSES, OutputType
from explorer.errors import UserError
from explorer.models.layers import LAST_LAYER, Layer, Readout
from explorer.processors import in_threads

SAMPLED_CELLS = 1000
Value = TypeVar("Value")


class Pieces(NamedTuple):
    """n crops or segments: their `images` (n,), `boxes` (n, 3) and `embeddings` (n, D)."""

    images: Array
    boxes: Array
    embeddings: Array


class Group(Protocol):
    """Training images that the model predicts as one class. There may be none."""

    @property
    def target(self) -> int:
        """Return the class that the model predicts for these images."""

    @property
    def images(self) -> Array:
        """Return the (n,) indices of its images in the image set."""

    def cells(self) -> Array:
        """Return its images' (n, G, G, D) cells."""

    def pooled(self) -> Array:
        """Return its images' (n, D) embeddings."""

    def rivals(self) -> Array:
        """Return other training images, on which this class is most often a runner-up."""

    def cells_of(self, images: Array) -> Array:
        """Return the (n, G, G, D) cells of any of its images and rivals."""

    def random_pooled(self, count: int) -> Array:
        """Return up to (count, D) embeddings of any class's images, the same for every group."""

    def crops(self, boxes: Array) -> Pieces:
        """Return these squares (left, top, side) of the first few images, each embedded alone."""

    def superpixels(self, images: int, count: int) -> Pieces:
        """Return about `count` superpixels of each of the first `images`, embedded on grey."""

    def segments(self) -> Pieces:
        """Return SAM's regions of the first few images, embedded by layer masking."""


@dataclass(frozen=True, kw_only=True)
class Source:
    """What a method is fitted on. A per-class method gets one group at a time, the others all.

    A method that compares every pair of a class's cells takes at most `sampled_cells` of them.
    Where no head reads the layer, `examples` takes a function of cells to its (N, ...) values on
    the training images, and their (N, C) logits. Where one does, `validation` gives the (V, D)
    embeddings of images that are neither fitted on nor scored.
    """

    layer: Layer
    readout: Readout
    groups: Sequence[Group] = ()
    seed: int = 0
    options: Mapping[str, Any] = field(default_factory=dict)
    outputs: OutputType = CLASSES
    sampled_cells: int = SAMPLED_CELLS
    validation: Callable[[], Array] | None = None
    examples: Callable[[Callable[[Array], Array]], tuple[Array, Array]] | None = None

    @property
    def group(self) -> Group:
        """Return the one group that a per-class method is given."""
        (only,) = self.groups
        return only

    def each_group(self, work: Callable[[Group], Value]) -> list[Value]:
        """Return what `work` makes of each group that has images, in order, on a thread a core.

        Use it where the linear algebra is held to one thread, as in a task that has `one_core`.
        """
        return list(in_threads(work, [group for group in self.groups if len(group.images)]))

    def embeddings(self) -> tuple[Array, Array]:
        """Return the (N, D) embeddings of all the groups' images, and their (N,) groups."""
        parts = [(group.target, group.pooled()) for group in self.groups if len(group.images)]
        targets = np.repeat([target for target, _ in parts], [len(rows) for _, rows in parts])
        return np.concatenate([rows for _, rows in parts]), targets


def prepare_nothing(source: Source) -> Arrays:
    """Return no arrays, as the `prepare` of a method whose work all depends on K."""
    return {}


@dataclass(frozen=True)
class Method:
    """Two pure steps from embeddings to a bank, and what the app says about them.

    Attributes:
        summary: One sentence, shown wherever the method is chosen.
        revision: Part of every result's key. Raise it whenever the results would change.
        scope: Fitted for each "class", "shared" by all, or a "control" made from the head alone.
        prepare: The costly part, which does not depend on K.
        fit: (source, prepared, K) to a bank.
        prepare_seconds, fit_seconds: Rough time for each class on two CPU cores, besides
            embedding. The second is a function of K.
        pieces: What has to be embedded besides whole images.
        pairs_cells: Its `prepare_seconds` are for SAMPLED_CELLS, and grow with their number.
        uses_rivals: It also reads the cells of a class's rival images.
        one_dictionary: Its concepts are the same at every K, so one stored bank serves all.
        reads_head: Its scores, and not only its importances, are computed from the head's weights.
        demonstration: It is fitted like a method, but is there to show that SURF can be gamed.
        fixed_k: The only K at which the method is defined, if there is one.
        imported: Its concepts are given, and are not fitted to images.
        obstacle: Why it can't be fitted in this process, if it can't.
        validates: It reads the validation images, to choose a variant or when to stop.
        layer: The only one that it can read, if that is not the last.
        tokens: Which of that layer's tokens it codes.
        prepared_as: Another method, whose stored `prepare` this one shares.
    """

    name: str
    title: str
    summary: str
    revision: int | str
    scope: Literal["class", "shared", "control"]
    fit: Callable[[Source, Arrays, int], Bank]
    prepare: Callable[[Source], Arrays] = prepare_nothing
    prepare_seconds: float = 0.0
    fit_seconds: Callable[[int], float] = lambda k: 0.0
    pieces: Literal["crops", "superpixels", "segments"] | None = None
    pairs_cells: bool = False
    uses_rivals: bool = False
    needs_nonnegative_features: bool = False
    has_sobol_indices: bool = False
    one_dictionary: bool = False
    reads_head: bool = False
    demonstration: bool = False
    fixed_k: int | None = None
    needs_classes: bool = False
    needs_discrete_outputs: bool = False
    imported: bool = False
    obstacle: str = ""
    validates: bool = False
    layer: str = LAST_LAYER
    tokens: Tokens = "all"
    prepared_as: "Method | None" = None

    @property
    def is_control(self) -> bool:
        """Return whether it is there only for comparison, as a control or a demonstration."""
        return self.scope == "control" or self.demonstration

    @property
    def needs_images(self) -> bool:
        """Return whether making its bank reads the training images.

        Even imported concepts do if they are shared, since their patches may be of any class.
        """
        if self.imported:
            return self.scope == "shared" and self.layer == LAST_LAYER
        return self.scope != "control"

    @property
    def fits_in_parts(self) -> bool:
        """Return whether each class's concepts are fitted and stored on their own."""
        return self.scope == "class" and not self.imported

    def valid_k(self, k: int) -> int:
        """Return the K that it is fitted at when `k` is asked for, or refuse one out of range."""
        if self.fixed_k is not None:
            return self.fixed_k
        if not 1 <= k <= MAX_K:
            raise UserError(f"K = {k} is out of range; choose a whole number from 1 to {MAX_K}.")
        return k


def empty_bank(source: Source, k: int, projection: Projection) -> Bank:
    """Return a class's bank with no concepts, whose surrogate logit is the bias alone."""
    vectors = np.empty((0, source.layer.width))
    return Bank.for_class(source.group.target, k, projection, vectors, np.empty(0), no_patches(0))
