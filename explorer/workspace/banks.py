"""Fitting, storing and loading banks."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from explorer.arrays import Array
from explorer.concepts.bank import Bank, Patch
from explorer.concepts.patches import peak_patches
from explorer.errors import UserError
from explorer.methods.base import Method, Source
from explorer.methods.craft import CROP_BOXES
from explorer.methods.registry import METHODS
from explorer.storage.kinds import Kind
from explorer.storage.store import make_key
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace import kinds
from explorer.workspace.photos import SHARD_SIZE
from explorer.workspace.stored_group import StoredGroup

if TYPE_CHECKING:
    from explorer.workspace.workspace import Workspace

DEFAULT_K = 5
_PASSES_A_SEGMENTED_IMAGE = 2
_PREPARED_VECTORS_A_CLASS = 300


def address(kind: Kind, method: Method, *arguments: int | None) -> tuple[object, ...]:
    """Only the built-in methods are sure to exist on another machine."""
    return kind.address(method.name, *arguments) if method in METHODS else ()


class Banks:
    """A per-class method is fitted in parts, one a class, which serve before all are done."""

    def __init__(self, workspace: "Workspace") -> None:
        self._workspace, self._store = workspace, workspace.store
        self._all_targets = range(len(workspace.images.classes))
        self._groups = [StoredGroup(workspace, target) for target in self._all_targets]
        self._load = lru_cache(maxsize=12)(self._read)
        self._example_maps = lru_cache(maxsize=16)(self._heatmaps)

    def stem(self, method: Method, k: int) -> str:
        """Names this bank and everything derived from it."""
        return f"{method.name}-{method.valid_k(k)}-{self.key(method)}"

    def key(self, method: Method) -> str:
        return make_key(self._workspace.key, method.name, method.revision)

    def obstacle(self, method: Method) -> str | None:
        """Why this method can't be fitted here, if it can't."""
        workspace, model = self._workspace, self._workspace.model
        if method.needs_nonnegative_features and not model.nonnegative_features:
            return f"{method.title} needs non-negative features, and this model's are signed."
        if method.needs_classes and not workspace.images.outputs.exclusive:
            return f"{method.title} is defined by classification accuracy, so it needs classes."
        if method.pieces == "segments" and not model.maskable:
            return f"{method.title} masks every layer, which works here only on plain ResNets."
        if method.pieces and model.obstacle:
            prepared = all(self.prepared(method, target).done for target in self._all_targets)
            return None if prepared else f"{method.title} embeds {method.pieces}. {model.obstacle}"
        return (
            workspace.segments.obstacle()
            if method.pieces == "segments"
            else method.obstacle or None
        )

    def unavailable(self, method: Method) -> str | None:
        """Why it can't be shown here at all."""
        return None if self._workspace.scores.scored_ks(method) else self.obstacle(method)

    def patches(self, method: Method, k: int, target: int, concept: int) -> list[Patch]:
        """Given concepts come without patches, so they are found among the class's images."""
        bank = self.get(method, k, [target])
        if method.needs_images:
            return bank.patches_of(target, concept)
        images = self._groups[target].images[:SHARD_SIZE]
        if not len(images):
            return []
        maps = self._example_maps(method, method.valid_k(k), target)
        (rows,) = peak_patches(images, maps[..., [concept]]).tolist()
        return [Patch(*row) for row in rows if row[0] >= 0]

    def has(self, method: Method, k: int, targets: Sequence[int] | None = None) -> bool:
        """Whether `get` would return at once."""
        if not method.needs_images or self.task(method, k).done:
            return True
        if targets is None or method.scope == "shared":
            return False
        return all(self.part(method, k, target).done for target in targets)

    def get(self, method: Method, k: int, targets: Sequence[int] | None = None) -> Bank:
        """A bank that covers these classes, or all of them, fitting whatever is missing."""
        whole = self.task(method, k)
        if whole.done or targets is None or not method.fits_in_parts:
            return self._load(method, method.valid_k(k))
        return self._joined(method, k, sorted(set(targets)))

    def plan(self, method: Method, k: int, targets: Sequence[int] | None = None) -> list[Task]:
        """The work that stands before `get`, in short steps."""
        whole = self.task(method, k)
        if whole.done or not method.needs_images:
            return remaining([whole])
        if obstacle := self.obstacle(method):
            raise UserError(obstacle)
        if method.scope == "shared":
            return remaining([*self.groundwork(method, None), whole])
        tasks: list[Task] = []
        for target in self._all_targets if targets is None else targets:
            if not (part := self.part(method, k, target)).done:
                tasks += [*self.groundwork(method, target), part]
        return remaining([*tasks, whole] if targets is None else tasks)

    def task(self, method: Method, k: int) -> Task:
        """Makes the bank of all classes."""
        k = method.valid_k(k)

        def make() -> Result:
            if method.fits_in_parts:
                return self._joined(method, k, self._all_targets).to_stored()
            return self._fit(method, k, None)

        name = kinds.BANK.file(self.stem(method, k))
        seconds = method.fit_seconds(k) * len(self._groups) if method.scope == "shared" else 0.1
        stage, size = f"Fitting {method.title} at K = {k}", self._size(2 * k * len(self._groups))
        return Task(self._store, name, stage, seconds, make, size, address(kinds.BANK, method, k))

    def part(self, method: Method, k: int, target: int) -> Task:
        return Task(
            self._store,
            kinds.PART.file(self.stem(method, k), target),
            f"Fitting {method.title} at K = {k}",
            method.fit_seconds(k),
            partial(self._fit, method, k, target),
            self._size(2 * k),
            address(kinds.PART, method, k, target),
            one_core=method in METHODS,
        )

    def prepared(self, method: Method, target: int | None) -> Task:
        settings = self._workspace.manifest.settings
        passes = {
            "crops": settings.crop_images * len(CROP_BOXES),
            "segments": settings.segment_images * _PASSES_A_SEGMENTED_IMAGE,
            None: 0,
        }[method.pieces]
        seconds = method.prepare_seconds + passes * self._workspace.model.seconds_an_image
        source = self._source(target)
        return Task(
            self._store,
            kinds.PREPARED.file(
                f"{method.name}-{self.key(method)}", "all" if target is None else target
            ),
            f"Embedding {method.pieces}" if method.pieces else f"Preparing {method.title}",
            seconds * len(source.groups),
            lambda: (method.prepare(source), {}),
            self._size(_PREPARED_VECTORS_A_CLASS * len(source.groups)),
            address(kinds.PREPARED, method, target),
            one_core=method in METHODS and target is not None and not method.pieces,
        )

    def _size(self, vectors: int) -> int:
        return vectors * self._workspace.head.weight[0].nbytes

    def groundwork(self, method: Method, target: int | None) -> list[Task]:
        tasks: list[Task] = []
        for group in self._source(target).groups:
            if method.pieces == "segments":
                tasks.append(self._workspace.segments.task(group.target))
            else:
                tasks += self._workspace.embeddings.tasks(group.images)
            if method.uses_rivals:
                tasks += self._workspace.embeddings.tasks(group.rivals())
        return [*tasks, self.prepared(method, target)]

    def _source(self, target: int | None) -> Source:
        groups = self._groups if target is None else [self._groups[target]]
        return Source(
            layer=self._workspace.model.last_layer, readout=self._workspace.head, groups=groups
        )

    def _fit(self, method: Method, k: int, target: int | None) -> Result:
        if method.obstacle:
            raise UserError(method.obstacle)
        prepared = self.prepared(method, target).arrays() if method.needs_images else {}
        return method.fit(self._source(target), prepared, k).to_stored()

    def _joined(self, method: Method, k: int, targets: Sequence[int]) -> Bank:
        return Bank.join([Bank.from_stored(*self.part(method, k, t).result()) for t in targets])

    def _heatmaps(self, method: Method, k: int, target: int) -> Array:
        cells = self._workspace.embeddings.cells(self._groups[target].images[:SHARD_SIZE])
        return self._load(method, k).heatmaps(cells, target)

    def _read(self, method: Method, k: int) -> Bank:
        return Bank.from_stored(*self.task(method, k).result())
