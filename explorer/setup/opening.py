"""From what the user asked for to an open workspace, creating it if need be."""

from dataclasses import dataclass, replace
from pathlib import Path

from explorer.errors import Unavailable, UserError
from explorer.models.loading.choice import ModelChoice
from explorer.option_names import option
from explorer.setup.builder import Builder
from explorer.setup.built_in_model import provide_built_in
from explorer.setup.folder_lock import claimed
from explorer.setup.given_data import place_of_data
from explorer.setup.migration.steps import Migration, is_outdated
from explorer.setup.photo_changes import follow_data, follow_photos
from explorer.setup.presets import PRESETS, Preset
from explorer.setup.recent_workspaces import remember
from explorer.setup.request import Request
from explorer.setup.shipping import (
    SHIPPED,
    copy_shipped_results,
)
from explorer.storage.progress import Track, silently
from explorer.storage.store import Damaged, Store
from explorer.storage.task_runner import run_tasks
from explorer.workspace import kinds
from explorer.workspace.manifest import (
    IMAGES,
    MANIFEST,
    Labelling,
    Manifest,
    Settings,
    read_images,
    write_images,
)
from explorer.workspace.names.notices import unusable_files
from explorer.workspace.trained_weights import has_weights
from explorer.workspace.training_cache import SCRATCH
from explorer.workspace.workspace import Workspace

_SOURCE_TITLES = {"caltech101": "Caltech-101", "sample": "the drawn sample", "data": "your images"}


@dataclass(frozen=True)
class Opened:
    """`fallback_reasons` say why this is not the data, or the model, that was asked for."""

    workspace: Workspace
    fallback_reasons: tuple[str, ...] = ()


def open_workspace(request: Request, track: Track = silently) -> Opened:
    if request.folder and not (
        request.create or request.folder.exists() or request.named_caltech101
    ):
        raise UserError(
            f"There is no workspace in {request.folder}; check the path, or make one with "
            "`surf-explorer build`."
        )
    with claimed(request, track) as store:
        migration = Migration.begin(store, request, track) if is_outdated(store) else None
        existing = Manifest.read(store) if store.has(MANIFEST) else None
        if existing:
            _check_agreement(store, existing, request)
            existing = _with_sound_images(store, existing, request)
        if request.attached is not None:
            from explorer.setup.backbones import attach

            attach(store.root, request.attached, request.attached_transform)
        store.discard_damaged(f"{kinds.WEIGHTS.folder}/*.safetensors", kinds.TRAINING.pattern)
        opened = _open_or_fall_back(store, existing, request, track)
        if migration:
            request.tell(migration.finish(opened.workspace))
    if not existing and opened.workspace.folder == store.root:
        request.tell(f"Made a new workspace of {subject(opened.workspace.manifest)}: {store.root}")
    for problem in unusable_files(opened.workspace):
        request.tell(problem)
    return opened


def subject(manifest: Manifest) -> str:
    """What a workspace is of, such as "Caltech-101 with resnet50.a1_in1k"."""
    images = _SOURCE_TITLES[manifest.source]
    if manifest.source == "data" and manifest.labelling:
        table = "" if manifest.labelling.kept else manifest.labelling.table
        images = f"the images in {Path(manifest.photos, table)}"
    return f"{images} with {manifest.model.title}"


def _open_or_fall_back(
    store: Store, existing: Manifest | None, request: Request, track: Track
) -> Opened:
    """The sample stands in where Caltech-101 was only the default, and cannot be had."""
    try:
        reasons = _prepare(store, existing, request, track)
    except Unavailable as error:
        is_default = request.source == "caltech101" and not request.named_caltech101
        if existing or not is_default or request.retrain or request.paper_model:
            raise
        # Kept apart, so that the folder is still free for the real photos.
        folder = store.root / "sample" if request.folder else None
        sample = open_workspace(replace(request, folder=folder, sample=True), track)
        return Opened(
            sample.workspace, tuple(dict.fromkeys((str(error), *sample.fallback_reasons)))
        )
    return Opened(_finish(store, track), tuple(reasons))


def _prepare(store: Store, existing: Manifest | None, request: Request, track: Track) -> list[str]:
    """Why the model is not the one asked for, if it is not. The workspace is then whole."""
    source = existing.source if existing else request.source
    preset, known = PRESETS.get(source), (existing and existing.labelling) or Labelling()
    if preset:
        labelling = _preset_labelling(preset, existing, request)
        place = preset.locate(store, existing, request, track)
    else:
        place, labelling = place_of_data(store, request, existing.photos if existing else "", known)

    has_own_model = (
        existing and existing.model.backbone and not (request.retrain and request.model.given)
    )
    if existing and existing.model.edits:
        _check_edit_is_kept(store, request)
        follow_photos(store, existing, place)
    elif preset and request.built_in_model and not (labelling.table or has_own_model):
        return provide_built_in(store, preset, place, existing, request, track)
    elif not existing or request.changes_model or _needs_repair(store, existing):
        settings = preset.other_settings if preset else Settings()
        Builder(store, existing, request, track).build(source, place, labelling, settings)
    elif preset:
        follow_photos(store, existing, place)
    else:
        follow_data(
            store, existing, replace(existing, photos=place, labelling=labelling), request, track
        )
    if preset and preset.is_shipped:
        copy_shipped_results(store)
    return []


def _preset_labelling(preset: Preset, existing: Manifest | None, request: Request) -> Labelling:
    known = existing.labelling if existing else None
    task = request.task or (known and known.task) or "classes"
    own_options = {
        "--pixel-range": request.pixel_range,
        "--columns": request.columns,
        "--group": request.group,
        "--titles": request.titles,
        "--upright": request.upright,
    }
    for name in filter(own_options.get, own_options):
        raise UserError(f"{option(name)} is for your own images; give it with {option('--data')}.")
    if task != "classes" and task not in preset.tables:
        raise UserError(
            f"Caltech-101 has only classes; use {option('--task')} with {option('--sample')} or "
            f"{option('--data')}."
        )
    if existing and task != ((known and known.task) or "classes"):
        raise UserError(
            f"This workspace is for another task; choose another folder with {option('-w')}."
        )
    return known or Labelling(preset.tables.get(task, ""), task)


def _needs_repair(store: Store, existing: Manifest) -> bool:
    is_unlisted = existing.labelling is not None and not existing.labelling.fingerprint
    return is_unlisted or not has_weights(store, existing.model)


def _check_edit_is_kept(store: Store, request: Request) -> None:
    changes: tuple[object, ...] = (
        request.retrain,
        request.task,
        request.columns,
        request.pixel_range,
        request.head,
    )
    changes += (request.group, request.titles, request.upright)
    if any(changes) or request.model != ModelChoice() or request.only_classes is not None:
        raise UserError(
            f"{store.root} holds an edited model, which building again would undo; change the "
            "original workspace, and edit that anew."
        )


def _with_sound_images(store: Store, existing: Manifest, request: Request) -> Manifest:
    """The manifest to go on with, once a lost, damaged or stale list of images is seen to."""
    try:
        read_images(store)
        return existing
    except Damaged:
        if not store.writable or existing.model.edits:
            raise
    request.tell(f"{store.root / IMAGES} is missing, damaged or stale, so it is made again.")
    if existing.labelling:
        # Without its fingerprint, the workspace is built again from the user's files.
        return replace(existing, labelling=replace(existing.labelling, fingerprint=""))
    if existing.model.shipped:
        store.copy_from(SHIPPED, IMAGES)
    else:
        preset = PRESETS[existing.source]
        write_images(
            store, preset.images(store.root / preset.locate(store, existing, request, silently))
        )
    try:
        read_images(store)
    except Damaged as error:
        raise UserError(
            f"The photos have changed since {store.root / IMAGES} was made; restore that file, or "
            f"build in another folder with {option('-w')}."
        ) from error
    return existing


def _check_agreement(store: Store, existing: Manifest, request: Request) -> None:
    asked = {
        "caltech101": request.caltech101 or request.paper_model,
        "sample": request.sample,
        "data": request.data,
    }
    if any(given for source, given in asked.items() if source != existing.source):
        raise UserError(
            f"{store.root} is a workspace for {_SOURCE_TITLES[existing.source]}; choose another "
            f"folder with {option('-w')}."
        )
    names = (existing.model.base, existing.model.variant)
    other_model = request.model.given and request.model.spec not in filter(None, names)
    if other_model and (request.paper_model or not existing.model.backbone) and not request.retrain:
        raise UserError(
            f"{store.root} holds the model {existing.model.title}; add {option('--retrain')} to "
            f"replace it, or choose another folder with {option('-w')}."
        )


def _finish(store: Store, track: Track) -> Workspace:
    workspace = Workspace(store.root)
    if tasks := workspace.predictions_plan():
        run_tasks(tasks, "Embedding photos", track)
        store.remove(SCRATCH)
        workspace.embeddings.drop_unused()
    remember(store.root)
    return workspace
