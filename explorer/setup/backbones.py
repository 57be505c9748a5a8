"""Taking a user's network into a workspace, and running it again later."""

import time
from pathlib import Path

import numpy as np
from torch import nn

from explorer.arrays import Array
from explorer.errors import UserError
from explorer.models.choice import ModelChoice
from explorer.models.classifier import Classifier
from explorer.models.dissection import dissect
from explorer.models.embedder import Embedder
from explorer.models.loading import (
    default_preprocessing,
    load_choice,
    weights_digest,
)
from explorer.models.preprocessing import Preprocessing
from explorer.storage.store import Store, make_key
from explorer.workspace.manifest import MANIFEST, Backbone, Manifest
from explorer.workspace.model import LIVE_NETWORKS


def adopt(store: Store, choice: ModelChoice, pixels: Array) -> Backbone:
    """Dissect the network on these real images, and keep what is needed to use it again."""
    network, architecture, aliases = load_choice(choice)
    preprocessing = Preprocessing.through_224(
        **default_preprocessing(network).to_json() | dict(choice.preprocessing)
    )
    classifier, head, _ = dissect(network, preprocessing, pixels)
    if aliases and len(aliases) != len(head.bias):
        raise UserError(
            f"The model has {len(head.bias)} outputs but {len(aliases)} class names were given; "
            "name every output, in order."
        )
    digest = weights_digest(network)
    key = make_key(digest, architecture or repr(network), preprocessing.identity)
    embedder = Embedder(classifier)
    if not architecture:
        LIVE_NETWORKS[key] = classifier.with_layers({})
    started = time.perf_counter()
    cells = embedder.embed(pixels)["cells"]
    backbone = Backbone(
        key,
        title=f"{architecture} ({choice.file.name})"
        if choice.file
        else architecture or type(network).__name__,
        architecture=architecture,
        digest=digest,
        copied=choice.file is not None,
        names_key=make_key(aliases),
        preprocessing=preprocessing,
        anatomy=classifier.anatomy,
        seconds_an_image=(time.perf_counter() - started) / len(pixels),
        bytes_an_image=cells[0].nbytes + 4 * cells.shape[-1],
    )
    arrays = {"weight": head.weight, "bias": head.bias}
    store.ensure(backbone.head_file, lambda: (arrays, {"aliases": aliases}))
    if backbone.copied:
        state = {name: np.asarray(tensor.cpu()) for name, tensor in network.state_dict().items()}
        store.ensure(backbone.weights_file, lambda: (state, {}))
    return backbone


def attach(folder: Path, module: nn.Module) -> None:
    """Give this process the live module that a workspace was built from."""
    store = Store(folder)
    backbone = Manifest.read(store).model.backbone if store.has(MANIFEST) else None
    if not backbone or weights_digest(module) != backbone.digest:
        raise UserError(f"{folder} was not built from this model; use build_workspace.")
    classifier = Classifier(module, backbone.preprocessing, backbone.anatomy)
    LIVE_NETWORKS[backbone.key] = classifier.with_layers({})
