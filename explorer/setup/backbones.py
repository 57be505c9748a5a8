"""Taking a user's network into a workspace."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from torch import nn

from explorer.data.framing import VIEW_SIZE, Size
from explorer.data.images import FORMATS
from explorer.errors import UserError
from explorer.models.architectures import RESCALE_INPUT
from explorer.models.choice import ModelChoice, PixelChoice
from explorer.models.classifier import Classifier
from explorer.models.dissection import dissect
from explorer.models.embedder import Embedder
from explorer.models.head import Head
from explorer.models.loading import Loaded, load_choice, weights_digest
from explorer.models.own_preprocessing import (
    asked_size,
    choose_preprocessing,
    default_preprocessing,
)
from explorer.models.preprocessing import BUILT_IN, Preprocessing
from explorer.storage.store import Store, make_key
from explorer.workspace.manifest import MANIFEST, Backbone, Manifest
from explorer.workspace.model import LIVE_NETWORKS
from explorer.workspace.photos import Photos

_PROBE_IMAGES = 4
_HEADERS_READ = 2000
# Release 0.1 decoded photos at reduced size from this shorter side on.
_REDUCED_FROM = 1400


def adopt(store: Store, choice: ModelChoice, photos: Photos, known: Backbone | None) -> Backbone:
    """Dissect the network on real photos, and keep what is needed to use it again.

    If release 0.1 made the `known` backbone from the same choice, its pixels are kept.
    """
    photos = replace(photos, preprocessing=Preprocessing())
    spread = np.linspace(0, len(photos.images.names) - 1, _PROBE_IMAGES).astype(int)
    probes = [photos.open(image) for image in spread]
    loaded = load_choice(choice, asked_size(choice.pixels, probes[0]))
    digest, structure = weights_digest(loaded.network), loaded.architecture or repr(loaded.network)
    if known and known.key == make_key(
        digest, structure, _as_first_released(loaded, choice.pixels)
    ):
        key, preprocessing = known.key, known.preprocessing
        loaded = replace(loaded, options=dict(known.options), notes=())
    else:
        preprocessing = choose_preprocessing(loaded, choice.pixels, probes)
        key = make_key(digest, structure, preprocessing.identity, loaded.options)

    pixels = np.stack([preprocessing.framing.pixels(photo) for photo in probes])
    classifier, head, notes = dissect(
        loaded.network, preprocessing, pixels, len(loaded.aliases) or None
    )
    head, head_notes = _with_a_row_a_name(head, loaded.aliases)
    if not loaded.architecture:
        LIVE_NETWORKS[key] = classifier.with_layers({})
    embedder, started = Embedder(classifier), time.perf_counter()
    cells = embedder.embed(pixels)["cells"]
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
        seconds_an_image=(time.perf_counter() - started) / len(pixels),
        bytes_an_image=cells[0].nbytes + 4 * cells.shape[-1],
        notes=[*loaded.notes, *notes, *head_notes],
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
    classifier = Classifier(module, backbone.preprocessing, backbone.anatomy)
    LIVE_NETWORKS[backbone.key] = classifier.with_layers({})


def compare_with_new_pixels(backbone: Backbone, photos: Photos) -> str:
    """How a new workspace's input would differ from that of one made by release 0.1, if at all."""
    old, live = backbone.preprocessing, LIVE_NETWORKS.get(backbone.key)
    # For torchvision's models, the release took 224 px whatever they are meant for.
    size = None if old.second_size == VIEW_SIZE and ":" in backbone.architecture else old.input_size
    new = default_preprocessing(backbone.architecture, live.network if live else None, size).framing
    differences = []
    if replace(new, shrinks_first=True) != old.framing:
        differences.append(f"prepare photos as the model does ({new.describe()})")
    elif _has_large_photos(photos):
        differences.append("read large photos at their full size")
    if backbone.copied and backbone.architecture in RESCALE_INPUT:
        differences.append("apply transform_input")
    if not differences:
        return ""
    return (
        "This workspace keeps the pixels and numbers that an earlier release gave it. A new one "
        f"would differ: it would {' and '.join(differences)}. To change over, build it again with "
        "--model and --retrain."
    )


def _as_first_released(loaded: Loaded, asked: PixelChoice) -> dict[str, object]:
    """The preprocessing that release 0.1 made of this choice, as it went into the key."""
    if set(asked.given) - {"size", "mean", "std"}:
        return {}
    found = BUILT_IN.identity
    if settings := getattr(loaded.network, "pretrained_cfg", None):
        found = {
            "size": settings["input_size"][-1],
            "mean": settings["mean"],
            "std": settings["std"],
        }
    is_square = not asked.size or asked.size == Size(asked.size.width, asked.size.width)
    given = {"size": asked.size and asked.size.width, "mean": asked.mean, "std": asked.std}
    return found | {name: value for name, value in given.items() if value} if is_square else {}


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


def _has_large_photos(photos: Photos) -> bool:
    names = photos.images.names
    for name in names[:: max(1, len(names) // _HEADERS_READ)]:
        with Image.open(photos.root / name, formats=FORMATS) as photo:
            if min(photo.size) >= _REDUCED_FROM:
                return True
    return False
