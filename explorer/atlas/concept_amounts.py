"""How much of each of a bank's concepts the images of a workspace hold."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import groupby

import numpy as np

from explorer.arrays import Array, Arrays, compact, packed, unpacked
from explorer.concepts.bank import PATCH_COUNT, Bank
from explorer.concepts.presence import cell_codes
from explorer.concepts.projections import Pursuit
from explorer.concepts.solvers.matching_pursuit import Dictionary, SparseCodes
from explorer.methods.spec import BankSpec
from explorer.processors import in_threads
from explorer.storage.cache import cached_arrays
from explorer.storage.kinds import Kind
from explorer.storage.store import make_key
from explorer.storage.tasks import Result, Task, one_blas_thread, remaining
from explorer.workspace.kinds import BANK
from explorer.workspace.workspace import Workspace

AMOUNTS = Kind(name="amounts", path="atlas/amounts-{}.safetensors", needs=(BANK,), revision=2)
AMOUNT_TABLE = Kind(
    name="amount-table", path="atlas/table-{}.safetensors", needs=(BANK,), revision=AMOUNTS.revision
)
_CONCEPTS_A_BLOCK = 64
# Fewer spend their time in Python, and more fall out of the processor's cache.
_CELLS_AT_ONCE = 600
SECONDS_AN_IMAGE = 0.003


class ConceptAmounts:
    """The amount of each of a bank's concepts in each image of a workspace.

    An amount is the bank's score P(h), or for Pursuit the mean of the `cell_codes`.

    Each shard's are cached, so that the summary and both tables work them out only once.
    """

    def __init__(self, workspace: Workspace, spec: BankSpec) -> None:
        self._workspace, self._spec = workspace, spec
        self._of_shard = lru_cache(maxsize=8)(self._cached)
        self._block = lru_cache(maxsize=8)(self._read_block)

    def of(self, images: Array, owner: int, place: int) -> Array:
        """Return the (N,) amounts in these images of the concept at `place` in set `owner`."""
        block, within = divmod(owner * self._bank.vectors.shape[1] + place, _CONCEPTS_A_BLOCK)
        whole, columns = self._columns(images)
        return self._block(whole, block)[within, columns].astype(float)

    def table(self, images: Array) -> Array:
        """Return the (B × K, N) amounts of every concept in these images."""
        whole, columns = self._columns(images)
        blocks = range(math.ceil(math.prod(self._bank.vectors.shape[:2]) / _CONCEPTS_A_BLOCK))
        return np.concatenate([self._block(whole, block)[:, columns] for block in blocks])

    def _columns(self, images: Array) -> tuple[bool, Array]:
        """Whether the whole set's table is the one to read, and these images' places in it."""
        held_out = self._workspace.images.held_out
        whole = self.table_task(True).done or not np.isin(images, held_out).all()
        return whole, images if whole else np.searchsorted(held_out, images)

    def _read_block(self, whole: bool, block: int) -> Array:
        task = self.table_task(whole)
        rows = unpacked(task.arrays(str(block))[str(block)], task.details()["dtype"])
        return rows.reshape(-1, len(self._images(whole)))

    def table_plan(self, whole: bool) -> list[Task]:
        """Return the work that is left before the `table_task` can be read."""
        if self.table_task(True).done or (task := self.table_task(whole)).done:
            return []
        return remaining([*self._workspace.embeddings.tasks(self._images(whole)), task])

    def table_task(self, whole: bool) -> Task:
        """Return the task that stores all amounts, on the `whole` set or its held-out images.

        They are packed, since most of a sparse code's are zero.
        """

        def make() -> Result:
            images = self._images(whole).tolist()
            runs = [list(run) for _, run in groupby(images, self._workspace.photos.shard)]
            rows = [compact(row.ravel()) for amounts in self._of_runs(runs) for row in amounts]
            table = np.stack(rows, axis=1)
            blocks = np.split(table, range(_CONCEPTS_A_BLOCK, len(table), _CONCEPTS_A_BLOCK))
            return {str(n): packed(b) for n, b in enumerate(blocks)}, {"dtype": table.dtype.name}

        file = self._workspace.file_of(AMOUNT_TABLE, self._spec, "all" if whole else "held")
        seconds = len(self._images(whole)) * SECONDS_AN_IMAGE
        return Task(self._workspace.store, file, "Finding concepts in images", seconds, make)

    def maps(self, cells: Array, places: Array) -> Array:
        """Return (..., G, G, n) amounts in (..., G, G, D) cells, for (n, 2) sets and places."""
        if isinstance(self._bank.projection, Pursuit):
            concepts, amounts = self._cell_codes(cells)
            maps = (amounts[..., None] * (concepts[..., None] == places[:, 1])).sum(axis=1)
            return maps.reshape(*cells.shape[:-1], -1)
        sets = {owner: self._bank.heatmaps(cells, owner) for owner in set(places[:, 0].tolist())}
        return np.stack([sets[owner][..., place] for owner, place in places.tolist()], axis=-1)

    def summary_plan(self) -> list[Task]:
        """Return the work that is left before the `summary_task` can be read."""
        if (task := self.summary_task()).done:
            return []
        images = np.concatenate([group.images for group in self._workspace.banks.groups])
        return remaining([*self._workspace.embeddings.tasks(images), task])

    def summary_task(self) -> Task:
        """Return the task that stores the concepts' mean and strongest amounts.

        `means` is (C, B, K), on each class's fitted images. `strong` is (B, K), the mean of a
        concept's highest few amounts on all those images.
        """
        workspace = self._workspace
        images = len(workspace.titles) * workspace.manifest.settings.fit_images
        seconds = min(images, len(workspace.images.names)) * SECONDS_AN_IMAGE
        file = workspace.file_of(AMOUNTS, self._spec)
        return Task(workspace.store, file, "Measuring reliance", seconds, self._summarise)

    def _cell_codes(self, cells: Array) -> SparseCodes:
        return cell_codes(self._dictionary, self._bank.centred(cells, 0))

    def _totals(self, grids: Array) -> Array:
        """(n, K) each concept's amounts, summed over each of (n, G, G, D) grids."""
        concepts, amounts = (np.split(part, len(grids)) for part in self._cell_codes(grids))
        size = self._bank.vectors.shape[1]
        return np.array(
            [SparseCodes(*each).total(size) for each in zip(concepts, amounts, strict=True)]
        )

    def _images(self, whole: bool) -> Array:
        images = self._workspace.images
        return np.arange(len(images.names)) if whole else images.held_out

    def _summarise(self) -> Result:
        groups, shape = self._workspace.banks.groups, self._bank.vectors.shape[:2]
        means, best = np.zeros((len(groups), *shape), np.float32), np.zeros((0, *shape), np.float32)
        counted: set[int] = set()
        runs = {group.target: group.images.tolist() for group in groups if len(group.images)}
        found = self._of_runs(runs.values())
        for (target, images), amounts in zip(runs.items(), found, strict=True):
            means[target] = amounts.mean(axis=0)
            new = amounts[[image not in counted for image in images]]
            best = np.sort(np.concatenate([best, new]), axis=0)[-PATCH_COUNT:]
            counted.update(images)
        return {"means": means, "strong": best.sum(axis=0) / max(1, len(best))}, {}

    def _of_runs(self, runs: Iterable[Sequence[int]]) -> Iterator[Array]:
        """Each run's (n, B, K) amounts. The products are small, so a core takes a whole run."""
        with one_blas_thread():
            yield from in_threads(lambda run: np.array([*map(self._of_image, run)]), runs)

    def _of_image(self, image: int) -> Array:
        (shard,) = self._workspace.photos.shards([image])
        return self._of_shard(shard)[shard.index(image)]

    def _cached(self, shard: range) -> Array:
        (embedding,) = self._workspace.embeddings.tasks(shard)

        def compute() -> Arrays:
            bank = self._bank
            if isinstance(bank.projection, Pursuit):
                grids = self._workspace.embeddings.cells(np.array(shard))
                cells = grids[0, ..., 0].size
                step = max(1, _CELLS_AT_ONCE // cells)
                runs = np.split(grids, range(step, len(grids), step))
                amounts = np.concatenate([*map(self._totals, runs)])[:, None] / cells
            else:
                amounts = bank.scores(embedding.arrays("pooled")["pooled"])
            return {"amounts": amounts.astype(np.float32)}

        key = make_key(AMOUNTS.revision, self._digest, embedding.name)
        return cached_arrays(key, compute)["amounts"]

    @cached_property
    def _bank(self) -> Bank:
        return self._workspace.banks.get(self._spec)

    @cached_property
    def _dictionary(self) -> Dictionary:
        """Without pursuit's metric, which would overlook what no class depends on."""
        return Dictionary(self._bank.vectors[0])

    @cached_property
    def _digest(self) -> str:
        projection, vectors = self._bank.projection, self._bank.vectors
        digest = hashlib.sha256(f"{projection.name} {vectors.shape}".encode())
        centres = [self._bank.offset.centres] if self._bank.offset else []
        for array in (vectors, *centres, *projection.parameters().values()):
            digest.update(array.tobytes())
        return digest.hexdigest()
