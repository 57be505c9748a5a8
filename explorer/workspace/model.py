"""A workspace's model. It imports torch only to run what has no graph, or to give gradients."""

import gc
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from explorer.arrays import Array, Arrays
from explorer.data.decoding.framing import View
from explorer.errors import UserError
from explorer.models.head import Head
from explorer.models.inspection.anatomy import HEATMAP_MEANINGS
from explorer.models.layers import Layer
from explorer.models.loading.output_names import output_names, without_line_numbers
from explorer.models.training.recipe import TINY
from explorer.processors import return_freed_memory
from explorer.storage.store import Store
from explorer.storage.tasks import Task, remaining
from explorer.workspace.consent import code_change, consented, recorded_run, remedy_for_change
from explorer.workspace.graphs import Graph, export_task, graph_of
from explorer.workspace.manifest import ModelRecord
from explorer.workspace.trained_weights import read_head

if TYPE_CHECKING:
    from explorer.models.classifier import Classifier
    from explorer.models.running.embedder import Embedder

# Copies of the live modules that this process was handed, by key. They are stored nowhere.
LIVE_NETWORKS: dict[str, "Classifier"] = {}
_RESNET50_BYTES_AN_IMAGE = 2048 * (49 * 2 + 4)


@dataclass(frozen=True)
class OtherOutputs:
    """The model's outputs that have no images here. Most workspaces have none.

    Their `head` has a row for each of the `names`.
    """

    head: Head
    names: list[str]


class Model:
    """A base network, the layers that were trained here if any, and the head that is explained."""

    def __init__(self, store: Store, record: ModelRecord) -> None:
        self.record, self._store = record, store
        self._loading = threading.RLock()
        self._embedder: Embedder | None = None
        self._runner: Graph | Embedder | None = None
        backbone = record.backbone
        frozen = backbone.key if backbone and not record.recipe else ""
        self.embedding_key = frozen or record.embedded_by or record.key
        if backbone:
            self.seconds_an_image = backbone.seconds_an_image
            self.bytes_an_image = backbone.bytes_an_image
        else:
            self.seconds_an_image, self.bytes_an_image = built_in_costs(record.base)
        self.is_live = bool(backbone and backbone.is_live)
        self.nonnegative_features = record.anatomy.nonnegative
        self.maskable = record.anatomy.maskable
        self.heatmap_note = HEATMAP_MEANINGS[record.anatomy.cells]

    @cached_property
    def head(self) -> Head:
        """Return the head that is explained."""
        return read_head(self._store, self.record)

    @cached_property
    def others(self) -> OtherOutputs:
        """Return the model's outputs that have no images, and so are not explained."""
        return other_outputs(self._store, self.record, self.last_layer.width)

    def all_logits(self, pooled: Array, logits: Array | None = None) -> Array:
        """Return (..., C + O) logits: the head's, or these in their place, and then those of the
        `others`."""
        covered = self.head.logits(pooled) if logits is None else logits
        return np.concatenate([covered, self.others.head.logits(pooled)], axis=-1)

    @property
    def last_layer(self) -> Layer:
        """Return the layer whose pooled cells the head reads."""
        return Layer(width=self.head.weight.shape[1], nonnegative=self.nonnegative_features)

    @property
    def loaded(self) -> bool:
        """Return whether the network is in memory."""
        return bool(self._runner or self._embedder)

    @property
    def obstacle(self) -> str | None:
        """Return why the network can't be run here, or None if it can."""
        backbone = self.record.backbone
        if backbone and (change := code_change(backbone)):
            return f"{change} {remedy_for_change(backbone)}"
        if not backbone or not backbone.is_live or backbone.key in LIVE_NETWORKS:
            return None
        if not backbone.code:
            return (
                "This needs the model, whose module or transform was live in Python and is not "
                "stored; do it there, after explorer.open_workspace(folder, model=module), "
                "or build "
                "with --model mine.py:load."
            )
        if consented(backbone):
            return None
        return (
            f"This needs the model, from {backbone.title}, which has changed or has not been named "
            "on this machine; if you trust it, give it to `surf-explorer build` as --model."
        )

    def pixels(self, photo: Image.Image, view: View = "plain") -> Array:
        """Return a photo's (H, W, 3) levels, exactly as the network gets them."""
        if self.is_live:
            return self.embedder().pixels(photo, view)
        return self.record.preprocessing.framing.pixels(photo, view)

    def embed(self, pixels: Iterable[Array]) -> Arrays:
        """Return the "pooled" (N, D) embeddings and the (N, G, H, D) "cells" of N views."""
        return self.runner().embed(pixels)

    def export_plan(self) -> list[Task]:
        """Return the work that would let the network start at once, if any is left."""
        return remaining(filter(None, [export_task(self._store, self.record)]))

    def runner(self) -> "Graph | Embedder":
        """Return what runs forward passes: the network's graph if it has one, or else PyTorch."""
        with self._loading:
            self._runner = self._runner or graph_of(self._store, self.record) or self.embedder()
            return self._runner

    def embedder(self) -> "Embedder":
        """Return the network on PyTorch, which gradients and inner layers need."""
        from explorer.models.running.embedder import Embedder

        with self._loading:
            if self._embedder is None:
                self._embedder = Embedder(self.classifier())
                gc.collect()
                return_freed_memory()
            return self._embedder

    def classifier(self) -> "Classifier":
        """Load the network, or refuse with the `obstacle`."""
        from explorer.workspace.networks import load_classifier

        if obstacle := self.obstacle:
            raise UserError(obstacle)
        backbone = self.record.backbone
        live = LIVE_NETWORKS.get(backbone.key) if backbone else None
        return load_classifier(self._store, self.record, live)


def other_outputs(store: Store, record: ModelRecord, width: int) -> OtherOutputs:
    """Return the rows of the model's own head that the workspace's classes do not cover."""
    if not (record.backbone and record.covered):
        return OtherOutputs(Head(np.empty((0, width), np.float32), np.empty(0, np.float32)), [])
    own = store.read_arrays(record.backbone.head_file)
    aliases = without_line_numbers(store.read_details(record.backbone.head_file)["aliases"])
    rows = np.setdiff1d(np.arange(len(own["bias"])), record.covered).tolist()
    return OtherOutputs(Head(own["weight"][rows], own["bias"][rows]), output_names(rows, aliases))


def built_in_costs(base: str) -> tuple[float, int]:
    """Return roughly the seconds and the bytes that embedding one image takes."""
    if base == TINY:
        return 0.004, _RESNET50_BYTES_AN_IMAGE // 16
    return 0.06, _RESNET50_BYTES_AN_IMAGE


def check_own_code(
    store: Store, record: ModelRecord, tell: Callable[[str], None], may_be_earlier: bool = False
) -> None:
    """Refuse a workspace whose model's code, weights or class names have changed since.

    It is only told where an earlier model is wanted: in a comparison, and in an edited workspace,
    which cannot be built again.
    """
    if not (backbone := record.backbone) or not backbone.code:
        return
    change = code_change(backbone)
    if not recorded_run(backbone) and (code := consented(backbone)):
        from explorer.workspace.networks import still_gives

        if not still_gives(store, backbone, code):
            change = (
                f"{backbone.title} gives other weights or class names than when this workspace "
                "was built, so its results are those of an earlier model."
            )
    if change and (may_be_earlier or record.edits):
        tell(f"{store.root}: {change}")
    elif change:
        raise UserError(f"{change} {remedy_for_change(backbone)}")
