"""The one file that holds a workspace's head, and any layers that were trained with it."""

import hashlib

import numpy as np

from explorer.arrays import Arrays
from explorer.models.head import Head
from explorer.storage.store import Store, make_key
from explorer.workspace import kinds
from explorer.workspace.manifest import Backbone, ModelRecord

_HEAD = ("fc.weight", "fc.bias")
# A user's network may have a hidden layer that is called "fc".
_LAYERS = "layers/"


def weights_name(key: str) -> str:
    """Return the name of the weights file of the model with this key."""
    return kinds.WEIGHTS.file(key)


def has_weights(store: Store, record: ModelRecord) -> bool:
    """Return whether the store holds this model's weights file."""
    return store.has(weights_name(record.key))


def write_built_in(store: Store, base: str, head: Head, layers: Arrays) -> str:
    """Store a built-in network's head and trained layers, and return the model's key.

    Matrices are rounded to float16, so that the file can be shipped.
    """
    weights = layers | dict(zip(_HEAD, (head.weight, head.bias), strict=True))
    weights = {name: a.astype(np.float16) if a.ndim > 1 else a for name, a in weights.items()}
    key = make_key(base, _digests(weights))
    store.write_arrays(weights_name(key), weights)
    return key


def write_on_backbone(store: Store, backbone: Backbone, head: Head, layers: Arrays) -> str:
    """Store the head and any trained layers of a backbone, and return the model's key."""
    weights = dict(zip(_HEAD, (head.weight, head.bias), strict=True))
    weights |= {_LAYERS + name: array for name, array in layers.items()}
    key = make_key(backbone.key, list(_digests(weights).values()))
    store.write_arrays(weights_name(key), weights)
    return key


def write_with_head(source: Store, record: ModelRecord, head: Head, store: Store) -> str:
    """Copy the `source`'s weights to `store` with another head, and return the new key."""
    changed = dict(zip(_HEAD, (head.weight, head.bias), strict=True))
    key = make_key(record.key, _digests(changed))
    store.write_arrays(weights_name(key), source.read_arrays(weights_name(record.key)) | changed)
    return key


def read_head(store: Store, record: ModelRecord) -> Head:
    """Read the head that is explained, with (C, D) float32 weights."""
    weight, bias = store.read_arrays(weights_name(record.key), *_HEAD).values()
    return Head(weight.astype(np.float32), bias)


def read_layers(store: Store, record: ModelRecord) -> Arrays:
    """Read the layers that were trained with the head, by their names in the network."""
    weights = store.read_arrays(weights_name(record.key))
    return {name.removeprefix(_LAYERS): a for name, a in weights.items() if name not in _HEAD}


def layers_key(store: Store, record: ModelRecord) -> str:
    """Return a hash of the layers that `read_layers` gives, as they are on disk now."""
    return make_key(_digests(read_layers(store, record)))


def _digests(weights: Arrays) -> dict[str, str]:
    return {name: hashlib.sha256(array.tobytes()).hexdigest() for name, array in weights.items()}
