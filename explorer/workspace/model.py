"""A workspace's model. Only `embedder` imports torch."""

import threading
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from explorer.errors import UserError
from explorer.models.anatomy import HEATMAP_MEANINGS
from explorer.models.head import Head
from explorer.models.layers import Layer
from explorer.models.recipe import TINY
from explorer.storage.store import Store
from explorer.workspace import kinds
from explorer.workspace.manifest import ModelRecord

if TYPE_CHECKING:
    from explorer.models.frozen import FrozenNetwork

# Copies of the live modules that this process was handed, by key. They are stored nowhere.
LIVE_NETWORKS: dict[str, "FrozenNetwork"] = {}
_RESNET50_BYTES_AN_IMAGE = 2048 * (49 * 2 + 4)


def weights_name(key: str) -> str:
    return kinds.WEIGHTS.file(key)


class Model:
    """A ResNet that was trained here, or a user's `backbone` under its own head or a new one."""

    def __init__(self, store: Store, record: ModelRecord) -> None:
        self.record, self._store = record, store
        self._loading = threading.Lock()
        self._embedder: FrozenNetwork | None = None
        if backbone := record.backbone:
            self.embedding_key = backbone.key
            self.seconds_an_image = backbone.seconds_an_image
            self.bytes_an_image = backbone.bytes_an_image
        else:
            self.embedding_key = record.key
            self.seconds_an_image = 0.004 if record.base == TINY else 0.06
            self.bytes_an_image = _RESNET50_BYTES_AN_IMAGE // (16 if record.base == TINY else 1)
        self.nonnegative_features = not backbone or backbone.anatomy.nonnegative
        self.maskable = not backbone or backbone.anatomy.maskable
        self.heatmap_note = HEATMAP_MEANINGS[backbone.anatomy.cells] if backbone else ""

    @cached_property
    def head(self) -> Head:
        layer = self._store.read_arrays(weights_name(self.record.key), "fc.weight", "fc.bias")
        return Head(layer["fc.weight"].astype(np.float32), layer["fc.bias"])

    @property
    def last_layer(self) -> Layer:
        return Layer(width=self.head.weight.shape[1], nonnegative=self.nonnegative_features)

    @property
    def loaded(self) -> bool:
        return self._embedder is not None

    @property
    def obstacle(self) -> str | None:
        """Why the network can't be run here, if it can't."""
        backbone = self.record.backbone
        if not backbone or backbone.architecture or backbone.key in LIVE_NETWORKS:
            return None
        return (
            "This needs the model, which was a live Python module and is not stored; do it in "
            "Python, after explorer.open_workspace(folder, model=module)."
        )

    def embedder(self) -> "FrozenNetwork":
        if obstacle := self.obstacle:
            raise UserError(obstacle)
        with self._loading:
            if self._embedder is None:
                self._embedder = LIVE_NETWORKS.get(self.embedding_key) or self._load()
            return self._embedder

    def _load(self) -> "FrozenNetwork":
        if self.record.backbone:
            from explorer.setup.backbones import reload

            return reload(self._store, self.record.backbone)
        from explorer.models.embedder import Embedder
        from explorer.models.network import load_network

        weights = self._store.read_arrays(weights_name(self.record.key))
        return Embedder(load_network(self.record.base, weights))
