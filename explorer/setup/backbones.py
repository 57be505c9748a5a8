"""Taking a user's network into a workspace."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from explorer.errors import UserError
from explorer.models.classifier import Classifier
from explorer.models.head import Head
from explorer.models.inspection.dissection import dissect
from explorer.models.loading.choice import ModelChoice
from explorer.models.loading.loader import load_choice, weights_digest
from explorer.models.loading.own_preprocessing import (
    asked_size,
    choose_preprocessing,
)
from explorer.models.preprocessing import Preprocessing
from explorer.models.running.embedder import Embedder
from explorer.setup.probe_logits import answers_alike, probe_logits, probe_pixels
from explorer.storage.store import Store, make_key
from explorer.workspace.manifest import MANIFEST, Backbone, Manifest
from explorer.workspace.model import LIVE_NETWORKS
from explorer.workspace.photos import Photos

_PROBE_IMAGES = 4


def adopt(store: Store, choice: ModelChoice, photos: Photos, known: Backbone | None) -> Backbone:
    """The network's record, once it is dissected on real photos and stored for later use.

    If it is the `known` one, it keeps that one's key, and so all its results.
    """
    spread = np.linspace(0, len(photos.images.names) - 1, _PROBE_IMAGES).astype(int)
    probes = [photos.open(image) for image in spread]
    loaded = load_choice(choice, asked_size(choice.pixels, probes[0]))
    preprocessing = choose_preprocessing(loaded, choice.pixels, probes)
    pixels = np.stack([preprocessing.framing.pixels(photo) for photo in probes])
    classifier, head, notes = dissect(
        loaded.network, preprocessing, pixels, len(loaded.aliases) or None
    )
    head, head_notes = _with_a_row_a_name(head, loaded.aliases)
    embedder, started = Embedder(classifier), time.perf_counter()
    cells = embedder.embed(pixels)["cells"]
    seconds = (time.perf_counter() - started) / len(pixels)

    # A live module's code can change its answers while its weights stay the same.
    probe = [] if loaded.architecture else probe_logits(embedder, head)
    digest = weights_digest(loaded.network)
    key = _key(digest, loaded.architecture, loaded.options, preprocessing)
    if (
        known
        and key == _key(known.digest, known.architecture, known.options, known.preprocessing)
        and answers_alike(store, known, head, probe)
    ):
        key = known.key
    elif probe:
        key = make_key(key, [f"{logit:.4g}" for logit in probe])
    if not loaded.architecture:
        LIVE_NETWORKS[key] = classifier.with_layers({})
    backbone = Backbone(
        key=key,
        title=loaded.title,
        architecture=loaded.architecture,
        options=loaded.options,
        digest=digest,
        copied=loaded.local,
        has_head=loaded.has_head,
        names_key=make_key(loaded.aliases),
        preprocessing=preprocessing,
        anatomy=classifier.anatomy,
        seconds_an_image=seconds,
        bytes_an_image=cells[0].nbytes + 4 * cells.shape[-1],
        notes=[*loaded.notes, *notes, *head_notes],
        probe=probe,
    )
    arrays = {"weight": head.weight, "bias": head.bias}
    store.ensure(backbone.head_file, lambda: (arrays, {"aliases": loaded.aliases}))
    if backbone.copied:
        state = {name: np.asarray(t.cpu()) for name, t in loaded.network.state_dict().items()}
        store.ensure(backbone.weights_file, lambda: (state, {}))
    return backbone


def attach(folder: Path, module: nn.Module) -> None:
    """Give this process the live module that a workspace was built from."""
    store = Store(folder)
    backbone = Manifest.read(store).model.backbone if store.has(MANIFEST) else None
    if not backbone or weights_digest(module) != backbone.digest:
        raise UserError(f"{folder} was not built from this model; use build_workspace.")
    aliases, preprocessing = (
        store.read_details(backbone.head_file)["aliases"],
        backbone.preprocessing,
    )
    pixels = probe_pixels(preprocessing.framing.size)
    found, head, _ = dissect(module, preprocessing, pixels, len(aliases) or None)
    head, _ = _with_a_row_a_name(head, aliases)
    if not answers_alike(store, backbone, head, probe_logits(Embedder(found), head)):
        raise UserError(
            f"This module has the weights that {folder} was built from, but gives other logits; "
            "use build_workspace with retrain=True."
        )
    classifier = Classifier(module, preprocessing, backbone.anatomy)
    LIVE_NETWORKS[backbone.key] = classifier.with_layers({})


def _key(
    digest: str, architecture: str, options: Mapping[str, Any], preprocessing: Preprocessing
) -> str:
    return make_key(digest, architecture, options, preprocessing.identity)


def _with_a_row_a_name(head: Head, aliases: Sequence[Sequence[str]]) -> tuple[Head, list[str]]:
    """One logit z for two classes becomes the two logits 0 and z, whose softmax is its sigmoid."""
    if (len(head.bias), len(aliases)) == (1, 2):
        weight, bias = (np.concatenate([0 * part, part]) for part in (head.weight, head.bias))
        first, second = (names[0] for names in aliases)
        note = f"The model's one logit is taken to speak for {second!r}; that of {first!r} is 0."
        return Head(weight, bias), [note]
    if aliases and len(aliases) != len(head.bias):
        raise UserError(
            f"The model has {len(head.bias)} outputs but {len(aliases)} class names were given; "
            "name every output, in order."
        )
    return head, []
