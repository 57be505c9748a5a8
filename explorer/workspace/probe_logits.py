"""Telling whether a network still answers as it did when a workspace was built from it."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from explorer.data.decoding.framing import Size
from explorer.models.head import Head
from explorer.models.running.embedder import Embedder
from explorer.storage.store import Store
from explorer.workspace.manifest import Backbone

_PICTURES, _OUTPUTS = 4, 8
# Of the largest value. It leaves room for another processor's sums.
_TOLERANCE = 1e-3


def probe_photos(size: Size) -> list[Image.Image]:
    """Blurs of colour, the same on every machine."""
    # Unlike the newer generators', this stream is frozen.
    colours = np.random.RandomState(0).randint(0, 256, (_PICTURES, 8, 8, 3)).astype(np.uint8)
    sides, smooth = (3 * size.width // 2, 5 * size.height // 4), Image.Resampling.BILINEAR
    return [Image.fromarray(each).resize(sides, smooth) for each in colours]


def probe_logits(embedder: Embedder, head: Head) -> list[float]:
    """The first few logits of each of the `probe_photos`."""
    photos = probe_photos(embedder.preprocessing.framing.size)
    pooled = embedder.embed(map(embedder.pixels, photos))["pooled"]
    return head.logits(pooled)[:, :_OUTPUTS].ravel().tolist()


def answers_alike(store: Store, known: Backbone, head: Head, probe: Sequence[float]) -> bool:
    """Whether these are the `known` network's head, and its probe logits if it has any."""
    pairs = [(np.array(probe), np.array(known.probe))] if known.probe else []
    if store.has(known.head_file):
        stored = store.read_arrays(known.head_file)
        layer = np.column_stack([stored["weight"], stored["bias"]])
        pairs.append((np.column_stack([head.weight, head.bias]), layer))
    return all(
        now.shape == then.shape and np.abs(now - then).max() <= _TOLERANCE * np.abs(then).max()
        for now, then in pairs
    )
