"""The training examples that show a concept: where it is on each, and how like it each is."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import lru_cache
from threading import Lock
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from explorer.arrays import Array
from explorer.concepts.bank import Patch
from explorer.concepts.explanation import Explanation
from explorer.concepts.likeness import SHOWN_EXAMPLES, is_copy, layout, usual_likeness
from explorer.methods.spec import BankSpec
from explorer.storage.kinds import Kind
from explorer.storage.tasks import Result, Task
from explorer.workspace.banks.banks import Banks
from explorer.workspace.embedded_set import EmbeddedSet
from explorer.workspace.kinds import BANK
from explorer.workspace.stored_results import bank_result
from explorer.workspace.workspace import Workspace

EXAMPLES = Kind(name="examples", path="examples/{}.safetensors", needs=(BANK,), revision=1)
_LEVELS = 255
_SECONDS_A_CONCEPT = 0.01
_REMEMBERED_BYTES = 2**25


class Example(NamedTuple):
    """A training photo that shows a concept.

    Attributes:
        patch: The photo, and the square of it that the method chose.
        heatmap: (G, G) the part of `Bank.heatmaps` that is above zero, scaled to a peak of 1.
            It is None at an earlier layer, and where the photo has not been embedded.
        likeness: As `Bank.likeness` gives it, or NaN where there is no heatmap.
    """

    patch: Patch
    heatmap: Array | None = None
    likeness: float = math.nan


class Examples:
    """The examples of a workspace's concepts, for any method.

    They are worked out from the photos' stored cells, and asking for them never embeds a photo.
    Shipped banks come without cells, so theirs are stored, by `task`.
    """

    def __init__(self, embedded: EmbeddedSet, banks: Banks) -> None:
        self._embedded, self._banks = embedded, banks
        self._known: LRUCache[Hashable, list[Example]] = LRUCache(4096)
        self._lock = Lock()
        self._stored = lru_cache(maxsize=12)(lambda spec: self.task(spec).arrays())
        # One photo is an example of several concepts, and at several K.
        photos: LRUCache[Hashable, tuple[Array, Array]] = LRUCache(
            _REMEMBERED_BYTES, lambda arrays: sum(each.nbytes for each in arrays)
        )
        self._photo = cached(photos, lock=Lock())(self._cells_and_layout)
        self._own_maps = lru_cache(maxsize=256)(self._maps_of_class)

    def of(
        self, spec: BankSpec, target: int, concept: int, count: int | None = None
    ) -> list[Example]:
        """Return the best `count` examples of one of a class's concepts, or all, without copies."""
        key = spec.stored, 0 if spec.method.scope == "shared" else int(target), int(concept)
        with self._lock:
            if (key, count) in self._known:
                return self._known[key, count]
        if not (found := [] if spec.inner else self._read(*key)[:count]):
            patches, embeddings = (
                self._banks.patches(spec, target, concept),
                self._embedded.embeddings,
            )
            # These are not remembered, since the photos may be embedded later.
            if spec.inner or not all(embeddings.has(patch.image) for patch in patches):
                return list(map(Example, patches[:count]))
            found = self._measure(*key, count)
        with self._lock:
            self._known[key, count] = found
        return found

    def with_presence(self, spec: BankSpec, explanation: Explanation, cells: Array) -> Explanation:
        """Add each concept's presence in the photo's (G, G, D) cells, at the last layer only."""
        if spec.inner:
            return explanation
        target, concepts = explanation.target, explanation.concepts
        shown = (self.of(spec, target, concept, SHOWN_EXAMPLES) for concept in concepts)
        usual = [usual_likeness([each.likeness for each in examples]) for examples in shown]
        found = self._banks.get(spec, [target]).likeness(cells, target, concepts)
        return replace(explanation, presence=found / usual)

    def task(self, spec: BankSpec, targets: Sequence[int] | None = None) -> Task:
        """Return the task that stores the examples of these classes' concepts, or of all."""
        spec = spec.stored

        def make() -> Result:
            bank = self._banks.get(spec, targets)
            rows = [
                ((target, concept), *example)
                for target in ([0] if bank.shared else bank.targets.tolist())
                for concept in range(bank.vectors.shape[1])
                for example in self._measure(spec, target, concept)
            ]
            concepts, patches, heatmaps, likeness = zip(*rows, strict=True)
            arrays = {
                "concepts": np.array(concepts, np.int32),
                "patches": np.array(patches, np.int32),
                "heatmaps": (np.array(heatmaps) * _LEVELS).round().astype(np.uint8),
                "likeness": np.array(likeness, np.float32),
            }
            return arrays, {}

        file = bank_result(EXAMPLES, self._embedded, self._banks, spec)
        seconds = len(targets or self._banks.groups) * spec.k * _SECONDS_A_CONCEPT
        return Task(self._embedded.store, file, "Marking the examples", seconds, make)

    def _read(self, spec: BankSpec, target: int, concept: int) -> list[Example]:
        if not self.task(spec).done:
            return []
        stored = self._stored(spec)
        rows = (stored["concepts"] == (target, concept)).all(axis=1)
        patches = (Patch(*row) for row in stored["patches"][rows].tolist())
        heatmaps, likeness = stored["heatmaps"][rows] / _LEVELS, stored["likeness"][rows].tolist()
        return list(map(Example, patches, heatmaps, likeness))

    def _measure(
        self, spec: BankSpec, target: int, concept: int, count: int | None = None
    ) -> list[Example]:
        bank, concepts = self._banks.get(spec, [target]), np.array([concept])
        examples: list[Example] = []
        layouts: list[Array] = []
        for patch in self._banks.patches(spec, target, concept):
            if len(examples) == count:
                break
            cells, new = self._photo(patch.image)
            if is_copy(new, layouts):
                continue
            layouts.append(new)
            if bank.shared:
                heatmap = bank.heatmaps(cells, target, concepts)[..., 0].clip(min=0)
            else:
                heatmap = self._own_maps(spec, target, patch.image)[..., concept].clip(min=0)
            likeness = float(bank.likeness(cells, target, concepts)[0])
            examples.append(Example(patch, heatmap / (heatmap.max() or 1), likeness))
        return examples

    def _cells_and_layout(self, image: int) -> tuple[Array, Array]:
        cells = self._embedded.embeddings.of_image(image).cells
        return cells, layout(cells)

    def _maps_of_class(self, spec: BankSpec, target: int, image: int) -> Array:
        """(G, G, K). A class's concepts are solved for together, so one costs as much as all."""
        return self._banks.get(spec, [target]).heatmaps(self._photo(image)[0], target)


@lru_cache(maxsize=4)
def examples_of(workspace: Workspace) -> Examples:
    """Return a workspace's examples, as the same object each time."""
    return Examples(workspace, workspace.banks)
