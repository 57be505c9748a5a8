"""A workspace's trained model. Only `embedder` imports torch."""

import threading
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from explorer.models.head import Head
from explorer.models.recipe import TINY
from explorer.workspace.manifest import ModelRecord
from explorer.workspace.store import Store

if TYPE_CHECKING:
    from explorer.models.embedder import Embedder


def weights_name(key: str) -> str:
    return f"model/weights-{key}.safetensors"


class Model:
    # A ResNet's feature map comes straight from a ReLU.
    nonnegative_features = True

    def __init__(self, store: Store, record: ModelRecord) -> None:
        self.record = record
        self.seconds_an_image = 0.004 if record.base == TINY else 0.06
        self._store = store
        self._loading = threading.Lock()
        self._embedder: Embedder | None = None

    @cached_property
    def head(self) -> Head:
        layer = self._store.read_arrays(weights_name(self.record.key), "fc.weight", "fc.bias")
        return Head(layer["fc.weight"].astype(np.float32), layer["fc.bias"])

    @property
    def loaded(self) -> bool:
        return self._embedder is not None

    def embedder(self) -> "Embedder":
        with self._loading:
            if self._embedder is None:
                from explorer.models.embedder import Embedder
                from explorer.models.network import load_network

                weights = self._store.read_arrays(weights_name(self.record.key))
                self._embedder = Embedder(load_network(self.record.base, weights))
            return self._embedder
