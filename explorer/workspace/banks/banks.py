"""Fitting, storing and loading banks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np

from explorer.arrays import Array
from explorer.concepts.bank import Bank, Patch
from explorer.concepts.patches import peak_patches
from explorer.errors import UserError
from explorer.methods.ace import SEGMENTED_IMAGES, SUPERPIXELS
from explorer.methods.base import SAMPLED_CELLS, Group, Method, Source
from explorer.methods.craft import CROP_BOXES
from explorer.methods.registry import METHODS
from explorer.methods.spec import BankSpec
from explorer.models.layers import LAST_LAYER
from explorer.storage.kinds import Kind
from explorer.storage.store import make_key
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace import kinds
from explorer.workspace.banks.features import Features, LastLayer
from explorer.workspace.banks.stored_group import StoredGroup
from explorer.workspace.embedded_set import EmbeddedSet
from explorer.workspace.photos import SHARD_SIZE

_PASSES_A_SEGMENTED_IMAGE = 2
_PREPARED_VECTORS_A_CLASS = 300
# Imported concepts are not fitted, so fewer images serve to find their patches.
_SEARCHED_IMAGES, _FEWEST_SEARCHED = 600, 5


class FittedImages(NamedTuple):
    """How many training images a bank's concepts are found in: in all, and at most for a class."""

    total: int
    per_class: int


def address(kind: Kind, spec: BankSpec, *arguments: int | None) -> tuple[object, ...]:
    """Return how another machine finds this task, if it is of a built-in method."""
    travels = spec.method in METHODS and not spec.inner
    return kind.address(spec.as_header(), *arguments) if travels else ()


# The core imports no subject, so it finds the features of earlier layers by name, on first use.
_EARLIER_LAYER = "explorer.layers.features:EarlierLayer"


class Banks:
    """A workspace's banks, at any layer.

    A per-class method is fitted in parts, one a class, which serve before all are done.
    """

    def __init__(self, embedded: EmbeddedSet) -> None:
        self._embedded, self._store = embedded, embedded.store
        self._all_targets = range(len(embedded.images.classes))
        self._last_layer = LastLayer(embedded, self.get)
        self._group = cache(
            lambda layer, *which: StoredGroup(embedded, self.features(layer), *which)
        )
        self.groups = [self._group(LAST_LAYER, target, 0) for target in self._all_targets]
        self._load = lru_cache(maxsize=12)(self._read)
        # A page asks for these again for each concept on it.
        self._key = lru_cache(maxsize=256)(self._new_key)
        self._load_parts = lru_cache(maxsize=64)(self._joined)
        self._example_maps = lru_cache(maxsize=16)(self._heatmaps)

    def features(self, layer: str = LAST_LAYER) -> Features:
        """Return all that banks, scores and explanations know of the layer of this name."""
        if layer == LAST_LAYER:
            return self._last_layer
        return resolve_name(_EARLIER_LAYER)(self._embedded, self, layer)

    def stem(self, spec: BankSpec) -> str:
        """Return the name of this bank's file, and of its concepts' names."""
        return f"{spec.method.name}-{spec.stored.k}-{self.key(spec)}"

    def key(self, spec: BankSpec) -> str:
        """Return a hash of all but K, so the same for every bank that shares `prepared`."""
        return self._key(spec)

    def fitted_images(self, spec: BankSpec) -> FittedImages | None:
        """Count the images that a method finds its concepts in. None for a control or an import."""
        if spec.is_control or spec.method.imported:
            return None
        pieces, groups = spec.method.pieces, self._groups_of(spec, None)
        caps = {
            "crops": self._embedded.manifest.settings.crop_images,
            "superpixels": SEGMENTED_IMAGES,
        }
        images = [group.images[: caps.get(pieces or "")] for group in groups]
        if pieces == "segments":
            segmented = self._embedded.segments.images
            images = [np.intersect1d(group.images, segmented(group.target)) for group in groups]
        return FittedImages(len(np.unique(np.concatenate(images))), max(map(len, images)))

    def obstacle(self, method: Method, layer: str = LAST_LAYER) -> str | None:
        """Return why this method can't be fitted here, if it can't."""
        embedded, model = self._embedded, self._embedded.model
        if unsuited := self.features(layer).obstacle(method):
            return unsuited
        if method.pieces and model.obstacle:
            prepared = all(self.prepared(BankSpec(method), t).done for t in self._all_targets)
            return None if prepared else f"{method.title} embeds {method.pieces}. {model.obstacle}"
        if method.pieces == "segments":
            return embedded.segments.obstacle()
        return method.obstacle or None

    def patches(self, spec: BankSpec, target: int, concept: int) -> list[Patch]:
        """Return a concept's examples. Imported per-class concepts have theirs sought now."""
        bank = self.get(spec, [target])
        if spec.method.needs_images:
            return bank.patches_of(target, concept)
        images = self.groups[target].images[:SHARD_SIZE]
        if not len(images):
            return []
        maps = self._example_maps(spec, target)
        (rows,) = peak_patches(images, maps[..., [concept]]).tolist()
        return [Patch(*row) for row in rows if row[0] >= 0]

    def examples(self, spec: BankSpec, owner: int, place: int) -> list[Patch]:
        """Return `patches` by set and place. A shared concept is sought in its chief user."""
        bank = self.get(spec)
        user = int(bank.usage[:, place].argmax()) if bank.shared else owner
        return self.patches(spec, user, place)

    def presence(self, spec: BankSpec, images: Array) -> Array | None:
        """Return the (N, K) presence that the bank's scores need of these images, if any."""
        return self._last_layer.presence(spec, images)

    def has(self, spec: BankSpec, targets: Sequence[int] | None = None) -> bool:
        """Return whether `get` would answer at once."""
        if not spec.method.needs_images or self.task(spec).done:
            return True
        if targets is None or spec.method.scope == "shared":
            return False
        return all(self.part(spec, target).done for target in targets)

    def get(self, spec: BankSpec, targets: Sequence[int] | None = None) -> Bank:
        """Return a bank that covers these classes, or all of them, fitting whatever is missing."""
        if targets is None or not spec.method.fits_in_parts or self.task(spec).done:
            return self._load(spec)
        return self._load_parts(spec, tuple(sorted(set(targets))))

    def plan(self, spec: BankSpec, targets: Sequence[int] | None = None) -> list[Task]:
        """Return the work that stands before `get`, in short steps."""
        whole = self.task(spec)
        if whole.done or not (spec.method.needs_images or spec.inner):
            return remaining([whole])
        if obstacle := self.obstacle(spec.method, spec.layer):
            raise UserError(obstacle)
        if spec.method.scope == "control":
            return [whole]
        if spec.method.scope == "shared":
            return remaining([*self.groundwork(spec, None), whole])
        tasks: list[Task] = []
        for target in self._all_targets if targets is None else targets:
            if not (part := self.part(spec, target)).done:
                tasks += [*self.groundwork(spec, target), part]
        return remaining([*tasks, whole] if targets is None else tasks)

    def task(self, spec: BankSpec) -> Task:
        """Return the task that makes the bank of all classes."""
        spec, method, classes = spec.stored, spec.method, len(self.groups)

        def make() -> Result:
            if method.fits_in_parts:
                return _stored(self._joined(spec, self._all_targets), spec)
            return self._fit(spec, None)

        return Task(
            self._store,
            kinds.BANK.file(self.stem(spec)),
            f"Fitting {spec.title}",
            method.fit_seconds(spec.k) * classes if method.scope == "shared" else 0.1,
            make,
            size=self._size(2 * spec.k * classes),
            address=address(kinds.BANK, spec),
        )

    def part(self, spec: BankSpec, target: int) -> Task:
        """Return the task that fits one class's concepts."""
        return Task(
            self._store,
            kinds.PART.file(self.stem(spec), target),
            f"Fitting {spec.title}",
            spec.method.fit_seconds(spec.k),
            partial(self._fit, spec, target),
            size=self._size(2 * spec.k),
            address=address(kinds.PART, spec, target),
            one_core=spec.method in METHODS,
        )

    def prepared(self, spec: BankSpec, target: int | None) -> Task:
        """Return the task that does what all K share, for one class or for all."""
        if other := spec.method.prepared_as:
            return self.prepared(replace(spec, method=other), target)
        method, settings = spec.method, self._embedded.manifest.settings
        passes = {
            "crops": settings.crop_images * len(CROP_BOXES),
            "superpixels": SEGMENTED_IMAGES * SUPERPIXELS,
            "segments": settings.segment_images * _PASSES_A_SEGMENTED_IMAGE,
            None: 0,
        }[method.pieces]
        growth = (settings.sampled_cells / SAMPLED_CELLS) ** 2 if method.pairs_cells else 1
        seconds = method.prepare_seconds * growth + passes * self._embedded.model.seconds_an_image
        groups, owner = self._groups_of(spec, target), "all" if target is None else target
        # Rounding differs with the number of threads, and can lead NMF to another dictionary.
        factorises = not method.pieces and (target is not None or method.one_dictionary)
        return Task(
            self._store,
            kinds.PREPARED.file(f"{method.name}-{self.key(spec)}", owner),
            f"Embedding {method.pieces}" if method.pieces else f"Preparing {method.title}",
            seconds * len(groups),
            lambda: (method.prepare(self.source(spec, groups)), {}),
            size=self._size(_PREPARED_VECTORS_A_CLASS * len(groups)),
            address=address(kinds.PREPARED, spec, target),
            one_core=method in METHODS and factorises,
        )

    def groundwork(self, spec: BankSpec, target: int | None) -> list[Task]:
        """Return the embedding and preparing that come before a fit at any K."""
        groups = self._groups_of(spec, target)
        tasks = self.features(spec.layer).fitting_tasks(spec.method, groups)
        return [*tasks, self.prepared(spec, target)]

    def source(self, spec: BankSpec, groups: Sequence[Group]) -> Source:
        """Return what the method is handed, to fit these groups."""
        return replace(
            self.features(spec.layer).source(spec.method, groups),
            groups=groups,
            seed=spec.seed,
            options=dict(spec.options),
            outputs=self._embedded.images.outputs,
            sampled_cells=self._embedded.manifest.settings.sampled_cells,
        )

    def _new_key(self, spec: BankSpec) -> str:
        layer = self.features(spec.layer).key
        return make_key(self._embedded.key, spec.name, spec.method.revision, spec.variant, layer)

    def _size(self, vectors: int) -> int:
        """The bytes that this many vectors take in float32."""
        return vectors * 4 * self._embedded.model.last_layer.width

    def _groups_of(self, spec: BankSpec, target: int | None) -> list[StoredGroup]:
        targets = self._all_targets if target is None else [target]
        groups = [self._group(spec.layer, each, spec.seed) for each in targets]
        if not spec.method.imported:
            return groups
        few = max(_FEWEST_SEARCHED, _SEARCHED_IMAGES // len(self.groups))
        return [replace(group, limit=few) for group in groups]

    def _fit(self, spec: BankSpec, target: int | None) -> Result:
        method, source = spec.method, self.source(spec, self._groups_of(spec, target))
        if method.obstacle:
            raise UserError(method.obstacle)
        prepared = self.prepared(spec, target).arrays() if method.needs_images else {}
        return _stored(method.fit(source, prepared, spec.k), spec)

    def _joined(self, spec: BankSpec, targets: Sequence[int]) -> Bank:
        return Bank.join([Bank.from_stored(*self.part(spec, t).result()) for t in targets])

    def _heatmaps(self, spec: BankSpec, target: int) -> Array:
        cells = self._embedded.embeddings.cells(self.groups[target].images[:SHARD_SIZE])
        return self._load(spec).heatmaps(cells, target)

    def _read(self, spec: BankSpec) -> Bank:
        if spec != spec.stored:
            return self._load(spec.stored).choosing(spec.k)
        return Bank.from_stored(*self.task(spec).result())


def _stored(bank: Bank, spec: BankSpec) -> Result:
    arrays, details = bank.to_stored()
    return arrays, details | {"spec": spec.as_header()}
