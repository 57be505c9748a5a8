"""Taking a user's network into a workspace."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
from PIL import Image
from torch import nn

from explorer.arrays import Array
from explorer.data.decoding.framing import Framing, Size
from explorer.errors import UserError
from explorer.models.classifier import Classifier
from explorer.models.head import Head, with_two_rows
from explorer.models.inspection.anatomy import RESNET, Token
from explorer.models.inspection.dissection import dissect, has_tokens, with_token
from explorer.models.loading.architectures import (
    is_tied_to_its_size,
    known_architectures,
    size_options,
)
from explorer.models.loading.choice import ModelChoice, PixelChoice
from explorer.models.loading.loader import Loaded, load_choice, published_aliases, weights_digest
from explorer.models.loading.output_names import match_outputs
from explorer.models.loading.own_preprocessing import (
    asked_size,
    choose_preprocessing,
    own_transform,
    patch_step,
    usual_size,
    whole_photo,
)
from explorer.models.preprocessing import Prepare, Preprocessing
from explorer.models.running.embedder import Embedder
from explorer.models.training.recipe import RESNET50, TINY
from explorer.storage.store import Details, Store, make_key
from explorer.workspace.building.head_plan import SET_ASIDE
from explorer.workspace.consent import (
    CodeRun,
    code_change,
    consented,
    record_consent,
    record_run,
    recorded_run,
    remedy_for_change,
)
from explorer.workspace.manifest import MANIFEST, Backbone, HeadKind, Manifest
from explorer.workspace.model import LIVE_NETWORKS
from explorer.workspace.networks import answers_alike, checked_again, probe_logits
from explorer.workspace.photos import Photos

_PROBE_IMAGES = 4
_MEASURED_IMAGES = 21


class _Examined(NamedTuple):
    """A dissected network, its head, and the (N, H, W, 3) pixels that it was tried on."""

    loaded: Loaded
    classifier: Classifier
    head: Head
    pixels: Array


def adopt(
    store: Store,
    choice: ModelChoice,
    photos: Photos,
    known: Backbone | None,
    trains_head: Callable[[Backbone], bool] = lambda backbone: False,
) -> Backbone:
    """Load a network, dissect it on real photos, store it for later use, and return its record.

    If it is the `known` one, it keeps that one's key, and so all its results. Otherwise, if the
    build `trains_head` on it, it is set up for that head: it gets the whole photo, and a ViT gives
    the mean of its patch tokens.
    """
    probes, run = _evenly_spaced_photos(photos, _PROBE_IMAGES), None
    if choice.code:
        returned = choice.code.run()
        run = CodeRun(choice.code.folder, returned.files, choice.class_names)
        choice = choice.with_returned(returned)
    examined = _as_given(store, choice, probes, known)
    if known or choice.zero_shot:
        is_for_new_head = bool(known and known.anatomy.for_new_head)
    else:
        is_for_new_head = bool(choice.token) or _asks(store, examined, trains_head)
    details: Details = {"aliases": examined.loaded.aliases}
    if is_for_new_head:
        changed = _for_new_head(examined, choice, photos, probes, known)
    else:
        changed = _reading(examined, choice.token) if choice.token else examined
    if changed is not examined:
        set_aside = {SET_ASIDE: examined.loaded.aliases} if is_for_new_head else {}
        examined, details = _with_stand_in(changed), {"aliases": [], **set_aside}

    backbone = _record(store, examined, details, known)
    if backbone.is_live:
        classifier = replace(examined.classifier, anatomy=backbone.anatomy)
        LIVE_NETWORKS[backbone.key] = classifier.with_layers({})
    if choice.code and run:
        backbone = replace(backbone, code=choice.code.spec)
        record_consent(choice.code)
        record_run(backbone, run)
    if backbone.copied:
        state = examined.loaded.network.state_dict()
        arrays = {name: np.asarray(tensor.cpu()) for name, tensor in state.items()}
        store.ensure(backbone.weights_file, lambda: (arrays, {}))
    return backbone


def expected_framing(choice: ModelChoice, photos: Photos, head: HeadKind | None) -> Framing | None:
    """Return how a new workspace would frame its photos, without loading a network.

    It is None where only the model's own code or image processor could tell.
    """
    asked = choice.pixels
    names = known_architectures(choice.architecture or choice.spec or RESNET50)
    if choice.code or choice.zero_shot or choice.module is not None or not names:
        return None
    stand_in = Loaded(
        network=nn.Identity(), title=names[0], architecture=names[0], bare=bool(choice.file)
    )
    own = choose_preprocessing(stand_in, asked, _evenly_spaced_photos(photos, 1))
    aliases = [[name] for name in choice.class_names] or published_aliases(names[0])
    images = photos.images
    lacks_outputs = len(match_outputs(images.classes, aliases)) < len(images.classes)
    trains_head = head == "new" or (head is None and images.labelled and lacks_outputs)
    if not (trains_head or choice.token) or not _may_reframe(stand_in, asked):
        return own.framing
    shapes = _shapes(photos)
    return whole_photo(own, _sizes(stand_in, own, asked, shapes)[0], shapes).framing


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


def _evenly_spaced_photos(photos: Photos, count: int) -> list[Image.Image]:
    places = np.linspace(0, len(photos.images.names) - 1, count).astype(int)
    return [photos.open(image) for image in places]


def _shapes(photos: Photos) -> list[float]:
    """Return the width over the height of photos from all through the set."""
    places = np.linspace(0, len(photos.images.names) - 1, _MEASURED_IMAGES).astype(int)
    return [photo.width / photo.height for photo in map(photos.open, places)]


def _as_given(
    store: Store, choice: ModelChoice, probes: Sequence[Image.Image], known: Backbone | None
) -> _Examined:
    """Return the network with its own head and preprocessing."""
    loaded = load_choice(choice, asked_size(choice.pixels, probes[0]))
    # What the same code leaves unsaid stays as the user stated it before.
    earlier = known if choice.code and known and known.code == choice.code.spec else None
    if earlier and not loaded.aliases and store.has(earlier.head_file):
        loaded = replace(loaded, aliases=store.read_details(earlier.head_file)["aliases"])
    if earlier and not choice.pixels.given and earlier.preprocessing.exact:
        preprocessing = earlier.preprocessing
    else:
        preprocessing = choose_preprocessing(loaded, choice.pixels, probes)
    transform = None
    if not (loaded.architecture and preprocessing.exact):
        transform = own_transform(loaded.network, choice.pixels.transform, probes[0])
    return _examine(loaded, preprocessing, transform, probes)


def _examine(
    loaded: Loaded,
    preprocessing: Preprocessing,
    transform: Prepare | None,
    probes: Sequence[Image.Image],
) -> _Examined:
    prepare = Classifier(loaded.network, preprocessing, RESNET, transform).pixels
    pixels = np.stack([prepare(photo) for photo in probes])
    outputs = len(loaded.aliases) or None
    classifier, head, notes = dissect(loaded.network, preprocessing, pixels, outputs)
    head, head_notes = _with_a_row_a_name(head, loaded.aliases)
    loaded = replace(loaded, notes=[*loaded.notes, *notes, *head_notes])
    return _Examined(loaded, replace(classifier, transform=transform), head, pixels)


def _asks(store: Store, examined: _Examined, trains_head: Callable[[Backbone], bool]) -> bool:
    """Return whether the network as it was given would get a new head."""
    loaded, classifier, head, _ = examined
    trial = _backbone(loaded, classifier, key=uuid4().hex, digest="", names_key="trial")
    arrays = {"weight": head.weight, "bias": head.bias}
    store.ensure(trial.head_file, lambda: (arrays, {"aliases": loaded.aliases}))
    try:
        return trains_head(trial)
    finally:
        store.remove(trial.head_file)


def _for_new_head(
    examined: _Examined,
    choice: ModelChoice,
    photos: Photos,
    probes: Sequence[Image.Image],
    known: Backbone | None,
) -> _Examined:
    """Return the network as a new head should read it, which may be `examined` itself."""
    changed = examined
    if _may_reframe(examined.loaded, choice.pixels):
        changed = _on_whole_photos(examined, choice, photos, probes, known)
    if choice.token:
        changed = _reading(changed, choice.token)
    elif has_tokens(changed.classifier) and (not known or known.anatomy.token):
        changed = _reading(changed, (known and known.anatomy.token) or "mean")
    if changed is examined:
        return examined
    anatomy = replace(changed.classifier.anatomy, for_new_head=True)
    return changed._replace(classifier=replace(changed.classifier, anatomy=anatomy))


def _may_reframe(loaded: Loaded, asked: PixelChoice) -> bool:
    """Return whether the crop is only a published model's default, and not the user's word."""
    return not (loaded.bare or asked.settles_crop or loaded.architecture == TINY)


def _sizes(
    loaded: Loaded, own: Preprocessing, asked: PixelChoice, shapes: Sequence[float]
) -> list[Size]:
    """Return the sizes at which to give the network whole photos, the best first."""
    if asked.size or is_tied_to_its_size(loaded.architecture):
        return [own.framing.size]
    step = patch_step(loaded.architecture, loaded.network)
    return [usual_size(own.framing.size, shapes, step), own.framing.size]


def _on_whole_photos(
    examined: _Examined,
    choice: ModelChoice,
    photos: Photos,
    probes: Sequence[Image.Image],
    known: Backbone | None,
) -> _Examined:
    """Return the network on whole photos: of their usual shape if it can, or else of its own."""
    loaded, own = examined.loaded, examined.classifier.preprocessing
    shapes = _shapes(photos)
    tried = [whole_photo(own, size, shapes) for size in _sizes(loaded, own, choice.pixels, shapes)]
    if known and choice.pixels.size in (None, known.preprocessing.framing.size):
        # Photos that were added since must not change the shape.
        kept = replace(known.preprocessing.framing, interpolation=own.framing.interpolation)
        tried.insert(0, replace(tried[0], framing=kept))
    for preprocessing in tried:
        size = preprocessing.framing.size
        if size == own.framing.size:
            pixels = np.stack([preprocessing.framing.pixels(photo) for photo in probes])
            classifier = replace(examined.classifier, preprocessing=preprocessing)
            return examined._replace(classifier=classifier, pixels=pixels)
        with suppress(UserError):
            is_rebuilt = not loaded.local and size_options(loaded.architecture, size)
            resized = load_choice(choice, size) if is_rebuilt else loaded
            found = _examine(resized, preprocessing, None, probes)
            if found.classifier.anatomy.cells == examined.classifier.anatomy.cells:
                return found._replace(loaded=replace(found.loaded, notes=loaded.notes))
    return examined


def _reading(examined: _Examined, token: Token) -> _Examined:
    """Return the ViT with these tokens as its embedding. That is `examined` if they are already."""
    anatomy = with_token(examined.classifier, token)
    if anatomy == examined.classifier.anatomy:
        return examined
    return examined._replace(classifier=replace(examined.classifier, anatomy=anatomy))


def _with_stand_in(examined: _Examined) -> _Examined:
    """Return the network without its own head, which was trained to read something else."""
    width = Embedder(examined.classifier).embed(examined.pixels[:2])["pooled"].shape[1]
    head = Head(np.ones((2, width), np.float32), np.zeros(2, np.float32))
    return examined._replace(loaded=replace(examined.loaded, aliases=[], has_head=False), head=head)


def _record(
    store: Store, examined: _Examined, details: Details, known: Backbone | None
) -> Backbone:
    """Return the network's record, and store its head with these `details`."""
    loaded, classifier, head, pixels = examined
    embedder, started = Embedder(classifier), time.perf_counter()
    cells = embedder.embed(pixels)["cells"]
    seconds = (time.perf_counter() - started) / len(pixels)
    backbone = _backbone(
        loaded,
        classifier,
        key="",
        digest=weights_digest(loaded.network),
        names_key=make_key(*details.values()),
    )
    # A live module's code can change its answers while its weights stay the same.
    probe = probe_logits(embedder, head) if backbone.is_live else []
    key, anatomy = _key(backbone), backbone.anatomy
    if (
        known
        and key == _key(known)
        and (known.is_zero_shot or answers_alike(store, known, head, probe))
    ):
        key, anatomy = known.key, known.anatomy
    elif probe:
        key = make_key(key, [f"{logit:.4g}" for logit in probe])
    backbone = replace(
        backbone,
        key=key,
        anatomy=anatomy,
        probe=probe,
        seconds_an_image=seconds,
        bytes_an_image=cells[0].nbytes + 4 * cells.shape[-1],
    )
    store.ensure(backbone.head_file, lambda: ({"weight": head.weight, "bias": head.bias}, details))
    return backbone


def _backbone(
    loaded: Loaded, classifier: Classifier, key: str, digest: str, names_key: str
) -> Backbone:
    return Backbone(
        key=key,
        title=loaded.title,
        architecture=loaded.architecture,
        options=loaded.options,
        digest=digest,
        copied=loaded.local,
        has_head=loaded.has_head,
        names_key=names_key,
        preprocessing=classifier.preprocessing,
        anatomy=classifier.anatomy,
        seconds_an_image=0,
        bytes_an_image=0,
        notes=list(loaded.notes),
    )


def _key(backbone: Backbone) -> str:
    """Return a hash of all that the embeddings depend on, but for a live module's code."""
    network = backbone.digest, backbone.architecture, backbone.options
    reading = [backbone.anatomy.token, *(["new head"] if backbone.anatomy.for_new_head else [])]
    return make_key(*network, backbone.preprocessing.identity, *reading)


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
