"""Taking a user's network into a workspace."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from explorer.errors import UserError
from explorer.models.classifier import Classifier
from explorer.models.head import Head, with_two_rows
from explorer.models.inspection.anatomy import RESNET, Anatomy
from explorer.models.inspection.dissection import dissect, with_token
from explorer.models.loading.choice import ModelChoice
from explorer.models.loading.loader import load_choice, weights_digest
from explorer.models.loading.own_preprocessing import (
    asked_size,
    choose_preprocessing,
    own_transform,
)
from explorer.models.preprocessing import Preprocessing
from explorer.models.running.embedder import Embedder
from explorer.storage.store import Store, make_key
from explorer.workspace.consent import (
    CodeRun,
    code_change,
    consented,
    record_consent,
    record_run,
    recorded_run,
    remedy_for_change,
)
from explorer.workspace.manifest import MANIFEST, Backbone, Manifest
from explorer.workspace.model import LIVE_NETWORKS
from explorer.workspace.networks import answers_alike, checked_again, probe_logits
from explorer.workspace.photos import Photos

_PROBE_IMAGES = 4


def adopt(store: Store, choice: ModelChoice, photos: Photos, known: Backbone | None) -> Backbone:
    """Load a network, dissect it on real photos, store it for later use, and return its record.

    If it is the `known` one, it keeps that one's key, and so all its results.
    """
    spread = np.linspace(0, len(photos.images.names) - 1, _PROBE_IMAGES).astype(int)
    probes = [photos.open(image) for image in spread]
    run = None
    if choice.code:
        returned = choice.code.run()
        run = CodeRun(choice.code.folder, returned.files, choice.class_names)
        choice = choice.with_returned(returned)
    loaded = load_choice(choice, asked_size(choice.pixels, probes[0]))
    # What the same code leaves unsaid stays as the user stated it before.
    earlier = known if choice.code and known and known.code == choice.code.spec else None
    if earlier and not loaded.aliases and not choice.token and store.has(earlier.head_file):
        loaded = replace(loaded, aliases=store.read_details(earlier.head_file)["aliases"])
    if earlier and not choice.pixels.given and earlier.preprocessing.exact:
        preprocessing = earlier.preprocessing
    else:
        preprocessing = choose_preprocessing(loaded, choice.pixels, probes)
    is_live = not (loaded.architecture and preprocessing.exact)
    transform = (
        own_transform(loaded.network, choice.pixels.transform, probes[0]) if is_live else None
    )
    pixels = np.stack(
        list(map(Classifier(loaded.network, preprocessing, RESNET, transform).pixels, probes))
    )
    classifier, head, notes = dissect(
        loaded.network, preprocessing, pixels, len(loaded.aliases) or None
    )
    head, head_notes = _with_a_row_a_name(head, loaded.aliases)
    classifier = replace(classifier, transform=transform)
    if choice.token:
        classifier = replace(classifier, anatomy=with_token(classifier.anatomy, choice.token))
    embedder, started = Embedder(classifier), time.perf_counter()
    cells = embedder.embed(pixels)["cells"]
    seconds = (time.perf_counter() - started) / len(pixels)

    if classifier.anatomy.token:
        # Its own head reads something else, so only a stand-in is left.
        loaded = replace(loaded, aliases=[], has_head=False)
        head = Head(np.ones((2, cells.shape[-1]), np.float32), np.zeros(2, np.float32))
    # A live module's code can change its answers while its weights stay the same.
    probe = probe_logits(embedder, head) if is_live else []
    digest = weights_digest(loaded.network)
    key = _key(digest, loaded.architecture, loaded.options, preprocessing, classifier.anatomy)
    if (
        known
        and key
        == _key(known.digest, known.architecture, known.options, known.preprocessing, known.anatomy)
        and (known.is_zero_shot or answers_alike(store, known, head, probe))
    ):
        key, classifier = known.key, replace(classifier, anatomy=known.anatomy)
    elif probe:
        key = make_key(key, [f"{logit:.4g}" for logit in probe])
    if is_live:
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
        code=choice.code.spec if choice.code else "",
    )
    if choice.code and run:
        record_consent(choice.code)
        record_run(backbone, run)
    arrays = {"weight": head.weight, "bias": head.bias}
    store.ensure(backbone.head_file, lambda: (arrays, {"aliases": loaded.aliases}))
    if backbone.copied:
        state = {name: np.asarray(t.cpu()) for name, t in loaded.network.state_dict().items()}
        store.ensure(backbone.weights_file, lambda: (state, {}))
    return backbone


def with_current_code(store: Store, known: Backbone, photos: Photos) -> Backbone:
    """Return the backbone that the `known` one's code gives now, for a build without --model.

    Code runs only if the user has named it here, and has not changed its file since. Without it,
    or if it fails for want of a file that it once read, the `known` backbone stays.
    """
    code, run = consented(known), recorded_run(known)
    change = code_change(known)
    if change and not code:
        raise UserError(f"{change} {remedy_for_change(known)}")
    if not code:
        return known
    choice = ModelChoice(
        spec=code.spec,
        folder=code.folder,
        class_names=run.class_names if run else (),
        token=known.anatomy.token,
    )
    try:
        return adopt(store, choice, photos, known)
    except UserError:
        if run and not change and any(each.is_missing for each in run.files):
            return known
        raise


def attach(folder: Path, module: nn.Module, transform: Callable[..., Any] | None) -> None:
    """Give this process the live module that a workspace was built from."""
    store = Store(folder)
    if not (backbone := Manifest.read(store).model.backbone if store.has(MANIFEST) else None):
        raise UserError(f"{folder} was not built from this model; use build_workspace.")
    LIVE_NETWORKS[backbone.key] = checked_again(store, backbone, module, transform)


def _key(
    digest: str,
    architecture: str,
    options: Mapping[str, Any],
    preprocessing: Preprocessing,
    anatomy: Anatomy,
) -> str:
    return make_key(digest, architecture, options, preprocessing.identity, anatomy.token)


def _with_a_row_a_name(head: Head, aliases: Sequence[Sequence[str]]) -> tuple[Head, list[str]]:
    """The head, and a note if one logit had to stand for two names."""
    if (len(head.bias), len(aliases)) == (1, 2):
        first, second = (names[0] for names in aliases)
        note = f"The model's one logit is taken to speak for {second!r}; that of {first!r} is 0."
        return with_two_rows(head), [note]
    if aliases and len(aliases) != len(head.bias):
        raise UserError(
            f"The model has {len(head.bias)} outputs but {len(aliases)} class names were given; "
            "name every output, in order."
        )
    return head, []
