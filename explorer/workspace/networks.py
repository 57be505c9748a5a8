"""From a workspace's record of its model to the classifier itself."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import nn

from explorer.arrays import Array
from explorer.data.decoding.framing import Size
from explorer.errors import UserError
from explorer.models.built_in import built_in
from explorer.models.classifier import Classifier
from explorer.models.head import Head, with_two_rows
from explorer.models.inspection.dissection import dissect
from explorer.models.loading.class_names import in_output_order
from explorer.models.loading.loader import load_named, weights_digest
from explorer.models.loading.output_names import synonyms_in
from explorer.models.loading.own_code import OwnCode
from explorer.models.loading.own_preprocessing import own_transform
from explorer.models.loading.read_files import stamp_of
from explorer.models.loading.weight_matching import rebuild
from explorer.models.preprocessing import probe_photos
from explorer.models.running.embedder import Embedder
from explorer.models.training.weight_steps import from_steps
from explorer.option_names import option
from explorer.storage.store import Store
from explorer.workspace.consent import CodeRun, consented, record_run
from explorer.workspace.manifest import Backbone, ModelRecord
from explorer.workspace.trained_weights import read_layers

_OUTPUTS = 8
# Of the largest value. It leaves room for another processor's sums.
_TOLERANCE = 1e-3


def probe_pixels(prepare: Callable[[Image.Image], Array], size: Size) -> Array:
    """Return the (N, H, W, 3) pixels that `prepare` makes of the `probe_photos`."""
    photos = probe_photos(size)
    try:
        return np.stack([prepare(photo) for photo in photos])
    except UserError:  # a transform that does not resize
        return np.stack([prepare(photo.resize(size[::-1])) for photo in photos])


def probe_logits(embedder: Embedder, head: Head) -> list[float]:
    """Return the first few logits of each of the `probe_photos`."""
    pixels = probe_pixels(embedder.pixels, embedder.preprocessing.framing.size)
    pooled = embedder.embed(pixels)["pooled"]
    return head.logits(pooled)[:, :_OUTPUTS].ravel().tolist()


def answers_alike(store: Store, known: Backbone, head: Head, probe: Sequence[float]) -> bool:
    """Return whether these are the `known` network's head, and its probe logits if it has any."""
    pairs = [(np.array(probe), np.array(known.probe))] if known.probe else []
    if store.has(known.head_file):
        stored = store.read_arrays(known.head_file)
        layer = np.column_stack([stored["weight"], stored["bias"]])
        pairs.append((np.column_stack([head.weight, head.bias]), layer))
    return all(
        now.shape == then.shape and np.abs(now - then).max() <= _TOLERANCE * np.abs(then).max()
        for now, then in pairs
    )


def load_classifier(store: Store, record: ModelRecord, live: Classifier | None) -> Classifier:
    """Load the base network, with the layers that were trained here, if any were."""
    backbone = record.backbone
    base = (live or _reload(store, backbone)) if backbone else built_in(record.base)
    layers = read_layers(store, record) if record.recipe else {}
    if record.variant:
        layers = from_steps(layers, base.state())
    return base.with_layers(layers) if layers else base


def _reload(store: Store, backbone: Backbone) -> Classifier:
    if code := consented(backbone):
        module, transform, *_ = code.run()
        return checked_again(store, backbone, module, transform)
    if backbone.copied:
        arrays = store.read_arrays(backbone.weights_file)
        state = {name: torch.tensor(array) for name, array in arrays.items()}
        network = rebuild(backbone.architecture, backbone.options, state)
    else:
        loaded = load_named(backbone.architecture, backbone.options)
        network = loaded.network
        if backbone.is_zero_shot and loaded.options != backbone.options:
            raise UserError(
                f"This workspace ran {backbone.title} with the wrong activation; run "
                f"`surf-explorer build` with {option('--model')} and {option('--retrain')}."
            )
    if weights_digest(network) != backbone.digest:
        raise UserError(
            f"The published weights of {backbone.title} have changed since this workspace was "
            f"built; run `surf-explorer build` with {option('--model')} and {option('--retrain')}."
        )
    return Classifier(network, backbone.preprocessing, backbone.anatomy)


def still_gives(store: Store, backbone: Backbone, code: OwnCode) -> bool:
    """Run code whose files were never recorded, and return whether it gives no other model.

    If so, they are recorded, so that this is done once.
    """
    try:
        returned = code.run()
    except UserError:  # its weights are gone, say, which leaves what is stored as the only model
        record_run(backbone, CodeRun(code.folder, [stamp_of(code.file, [])]))
        return True
    names = [synonyms_in(n) or [n] for n in in_output_order(returned.class_names, code.title)]
    stored = store.read_details(backbone.head_file)["aliases"]
    try:
        checked_again(store, backbone, returned.module, returned.transform)
    except UserError:
        return False
    if names and stored and names != stored:
        return False
    record_run(backbone, CodeRun(code.folder, returned.files))
    return True


def checked_again(
    store: Store, backbone: Backbone, module: nn.Module, transform: Callable[..., Any] | None
) -> Classifier:
    """Return a copy of the user's module, provided that it answers as when the workspace was
    built."""
    preprocessing = backbone.preprocessing
    remedy = f"build it again with this model and {option('--retrain')}"
    if not isinstance(module, nn.Module) or weights_digest(module) != backbone.digest:
        raise UserError(f"{store.root} was not built from this model's weights; {remedy}.")
    if transform is None and not preprocessing.exact:
        raise UserError("This workspace needs its transform too; give it as transform=.")
    photos = probe_photos(preprocessing.framing.size)
    classifier = Classifier(
        module, preprocessing, backbone.anatomy, own_transform(module, transform, photos[0])
    )
    stored = store.read_arrays(backbone.head_file)["bias"]
    pixels = probe_pixels(classifier.pixels, preprocessing.framing.size)
    has_names = bool(store.read_details(backbone.head_file)["aliases"])
    head = dissect(module, preprocessing, pixels, len(stored) if has_names else None).head
    head = with_two_rows(head) if (len(head.bias), len(stored)) == (1, 2) else head
    is_same = backbone.anatomy.token or answers_alike(
        store, backbone, head, probe_logits(Embedder(classifier), head)
    )
    if not is_same:
        raise UserError(
            f"This module has the weights that {store.root} was built from, but gives other "
            f"logits; {remedy}."
        )
    return classifier.with_layers({})
