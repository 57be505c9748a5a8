"""From what the user asked for to an open workspace, creating it if need be."""

from dataclasses import dataclass, replace
from pathlib import Path

from explorer.data import caltech101
from explorer.errors import Unavailable, UserError
from explorer.models.pretrained import fetch_base
from explorer.models.recipe import RESNET50, TINY
from explorer.paths import data_folder
from explorer.setup.claiming import claimed
from explorer.setup.creating import (
    SAMPLE_PHOTOS,
    SAMPLE_SETTINGS,
    caltech101_images,
    caltech101_recipe,
    create_sample,
    draw_sample,
    retrain_caltech101,
    sample_images,
)
from explorer.setup.following import follow_data, follow_photos
from explorer.setup.migration.steps import Migration, is_outdated
from explorer.setup.own_data import OwnModelBuilder
from explorer.setup.recent_workspaces import remember
from explorer.setup.request import Request
from explorer.setup.shipping import (
    SHIPPED,
    check_photos,
    copy_shipped_results,
    start_from_shipped,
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
from explorer.workspace.notices import unusable_files
from explorer.workspace.trained_weights import weights_name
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

            attach(store.root, request.attached)
        store.discard_damaged(f"{kinds.WEIGHTS.folder}/*.safetensors", kinds.TRAINING.pattern)
        opened = _open_source(store, existing, request, track)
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
        images = f"the images in {Path(manifest.photos, manifest.labelling.table)}"
    return f"{images} with {manifest.model.title}"


def _open_source(store: Store, existing: Manifest | None, request: Request, track: Track) -> Opened:
    source = existing.source if existing else None
    if existing and existing.model.edits:
        _prepare_edited(store, existing, request)
        return Opened(_finish(store, track))
    if request.data or source == "data":
        _prepare_data(store, existing, request, track)
        return Opened(_finish(store, track))
    if request.pixel_range:
        raise UserError("--pixel-range is for your own images; give them with --data.")
    if request.sample or source == "sample":
        return _open_sample(store, existing, request, track)
    try:
        _prepare_caltech101(store, existing, request, track)
    except Unavailable as error:
        if existing or request.retrain or request.paper_model or request.named_caltech101:
            raise
        # Kept apart, so that the folder is still free for the real photos.
        folder = store.root / "sample" if request.folder else None
        sample = open_workspace(replace(request, folder=folder, sample=True), track)
        return Opened(
            sample.workspace, tuple(dict.fromkeys((str(error), *sample.fallback_reasons)))
        )
    return Opened(_finish(store, track))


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
    elif existing.source == "sample":
        write_images(store, sample_images(store))
    else:
        write_images(store, caltech101_images(_caltech101_photos(existing, request)))
    try:
        read_images(store)
    except Damaged as error:
        raise UserError(
            f"The photos have changed since {store.root / IMAGES} was made; restore that file, or "
            "build in another folder with -w."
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
            "folder with -w."
        )
    names = (existing.model.base, existing.model.variant)
    other_model = request.model.given and request.model.spec not in filter(None, names)
    if other_model and (request.paper_model or not existing.model.backbone) and not request.retrain:
        raise UserError(
            f"{store.root} holds the model {existing.model.title}; add --retrain to replace it, "
            "or choose another folder with -w."
        )


def _builder(
    store: Store, existing: Manifest | None, request: Request, track: Track
) -> OwnModelBuilder:
    return OwnModelBuilder(store, existing, request, track)


def _prepare_edited(store: Store, existing: Manifest, request: Request) -> None:
    """It keeps the images that it was edited on, since building it again would undo the edits."""
    changes = (request.retrain, request.task, request.columns, request.pixel_range)
    if any(changes) or request.head or request.model.given or request.only_classes is not None:
        raise UserError(
            f"{store.root} holds an edited model, which building again would undo; change the "
            "original workspace, and edit that anew."
        )
    if existing.source == "caltech101":
        follow_photos(store, existing, _caltech101_photos(existing, request))
    elif existing.source == "data":
        place, _ = request.place_of_data(existing.photos, Labelling())
        if not Path(place).is_dir():
            raise UserError(
                f"{place} is not there; if the images have moved, point to them with --data PATH "
                "and the same -w."
            )
        follow_photos(store, existing, Path(place))


def _prepare_data(store: Store, existing: Manifest | None, request: Request, track: Track) -> None:
    is_whole = existing and existing.labelling and existing.labelling.fingerprint
    if existing and is_whole and not request.builds and _has_weights(store):
        follow_data(store, existing, request, track)
        return
    place, labelling = (existing.photos, existing.labelling) if existing else ("", None)
    place, labelling = request.place_of_data(place, labelling or Labelling())
    _builder(store, existing, request, track).from_listing("data", place, labelling, Settings())


def _open_sample(store: Store, existing: Manifest | None, request: Request, track: Track) -> Opened:
    known = existing.labelling if existing else None
    if known or request.task not in (None, "classes") or not request.built_in_model:
        task = request.task or (known and known.task) or "classes"
        if existing and task != ((known and known.task) or "classes"):
            raise UserError(f"{store.root} is for another task; choose another folder with -w.")
        labelling = known or Labelling(draw_sample(store, track).get(task, ""), task)
        builder = _builder(store, existing, request, track)
        builder.from_listing("sample", SAMPLE_PHOTOS, labelling, SAMPLE_SETTINGS)
        return Opened(_finish(store, track))

    reasons: tuple[str, ...] = ()
    if request.retrain or not existing:
        base = request.model.spec or RESNET50
        try:
            if base != TINY:
                fetch_base(base)
        except Unavailable as error:
            if request.model.given or existing:
                raise
            base, reasons = TINY, (str(error),)
        if not existing or existing.model.base != base:
            create_sample(store, base, track)
    if not _has_weights(store):
        create_sample(store, Manifest.read(store).model.base, track)
    return Opened(_finish(store, track), reasons)


def _prepare_caltech101(
    store: Store, existing: Manifest | None, request: Request, track: Track
) -> None:
    if request.task not in (None, "classes") or request.columns:
        raise UserError("Caltech-101 has only classes; use --task with --sample or --data.")
    root = _caltech101_photos(existing, request)
    name = request.model.spec or (existing.model.base if existing else RESNET50)
    has_recipe = existing and existing.model.recipe == caltech101_recipe(name)
    trained_here = existing and has_recipe and not existing.model.shipped
    if not request.built_in_model:
        _builder(store, existing, request, track).from_caltech101(root, caltech101_images(root))
    # Training is seeded, so retraining a model made here only resumes the rest of the build.
    elif (request.retrain or (name == TINY and not existing)) and not trained_here:
        retrain_caltech101(store, root, name, track)
    elif not existing:
        check_photos(root, read_images(SHIPPED))
        fetch_base(RESNET50)
        start_from_shipped(store, root)
    else:
        follow_photos(store, existing, root)
    copy_shipped_results(store)
    if _has_weights(store):
        return
    if not trained_here:
        raise UserError(
            f"The model's weights are missing from {store.root}; restore them from a backup, or "
            "add --retrain to replace the model."
        )
    retrain_caltech101(store, root, name, track)


def _has_weights(store: Store) -> bool:
    return store.has(weights_name(Manifest.read(store).model.key))


def _caltech101_photos(existing: Manifest | None, request: Request) -> Path:
    if existing and not request.caltech101 and Path(existing.photos).is_dir():
        return Path(existing.photos)
    downloads = data_folder() / "downloads"
    if named := request.named_caltech101:
        return caltech101.locate(named, downloads)
    if existing and not Path(existing.photos).is_relative_to(downloads.resolve()):
        raise UserError(
            f"The photos are no longer in {existing.photos}; point to them with --caltech101."
        )
    return caltech101.download(downloads).resolve()


def _finish(store: Store, track: Track) -> Workspace:
    workspace = Workspace(store.root)
    if tasks := workspace.predictions_plan():
        run_tasks(tasks, "Embedding photos", track)
        store.remove(SCRATCH)
        workspace.embeddings.drop_unused()
    remember(store.root)
    return workspace
