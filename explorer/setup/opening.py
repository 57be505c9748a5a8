"""From what the user asked for to an open workspace, creating it if need be."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import Timeout

from explorer.data import caltech101
from explorer.data.image_set import ImageSet, file_digest
from explorer.data.listing import WORKSPACE_MARK, is_workspace
from explorer.errors import Unavailable, UserError
from explorer.models.pretrained import base_weights
from explorer.models.recipe import RESNET50, TINY
from explorer.paths import data_folder
from explorer.setup.creating import (
    SAMPLE_PHOTOS,
    SAMPLE_SETTINGS,
    caltech101_images,
    create_sample,
    draw_sample,
    retrain_caltech101,
)
from explorer.setup.own_data import OwnModelBuilder
from explorer.setup.recent_workspaces import remember
from explorer.setup.request import Request
from explorer.setup.shipping import SHIPPED, copy_shipped_results, start_from_shipped
from explorer.storage.progress import Track, silently
from explorer.storage.store import Store
from explorer.storage.task_runner import run_tasks
from explorer.workspace import kinds
from explorer.workspace.manifest import MANIFEST, Labelling, Manifest, Settings, read_images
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
    store = _claim(request.location)
    with _turn_to_open(store, track):
        existing = Manifest.read(store) if store.has(MANIFEST) else None
        if existing:
            _check_agreement(store, existing, request)
        store.discard_damaged(f"{kinds.WEIGHTS.folder}/*.safetensors", kinds.TRAINING.pattern)
        source = existing.source if existing else None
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
            if existing or request.retrain or request.named_caltech101:
                raise
            # Kept apart, so that the folder is still free for the real photos.
            folder = store.root / "sample" if request.folder else None
            sample = open_workspace(replace(request, folder=folder, sample=True), track)
            return Opened(
                sample.workspace, tuple(dict.fromkeys((str(error), *sample.fallback_reasons)))
            )
        return Opened(_finish(store, track))


@contextmanager
def _turn_to_open(store: Store, track: Track) -> Iterator[None]:
    lock = store.lock("opening")
    try:
        lock.acquire(timeout=2)
    except Timeout:
        for _ in track([lock], "Waiting for another command to finish building this workspace"):
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _claim(folder: Path) -> Store:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        entries = {path.name for path in folder.iterdir() if not path.name.startswith(".")}
        if entries - {"locks"} and MANIFEST not in entries and not is_workspace(folder):
            raise UserError(f"{folder} holds other files; give -w a workspace or an empty folder.")
        if not is_workspace(folder):
            (folder / WORKSPACE_MARK).touch()
    except OSError as error:
        raise UserError(
            f"Cannot keep a workspace in {folder} ({error.strerror}); choose another with -w."
        ) from error
    return Store(folder)


def _check_agreement(store: Store, existing: Manifest, request: Request) -> None:
    asked = {"caltech101": request.caltech101, "sample": request.sample, "data": request.data}
    if any(given for source, given in asked.items() if source != existing.source):
        raise UserError(
            f"{store.root} is a workspace for {_SOURCE_TITLES[existing.source]}; choose another "
            "folder with -w."
        )
    other_model = request.model.given and request.model.spec != existing.model.base
    if other_model and not existing.model.backbone and not request.retrain:
        raise UserError(
            f"{store.root} holds the model {existing.model.base}; add --retrain to replace it, "
            "or choose another folder with -w."
        )


def _builder(
    store: Store, existing: Manifest | None, request: Request, track: Track
) -> OwnModelBuilder:
    return OwnModelBuilder(store, existing, request, track)


def _prepare_data(store: Store, existing: Manifest | None, request: Request, track: Track) -> None:
    place, labelling = (existing.photos, existing.labelling) if existing else ("", None)
    labelling = labelling or Labelling()
    if request.data:
        data = request.data.expanduser().resolve()
        place, table = (str(data), "") if data.is_dir() else (str(data.parent), data.name)
        labelling = labelling if table == labelling.table else Labelling(table)
    if request.task or request.columns:
        labelling = replace(labelling, task=request.task, columns=list(request.columns))
    _builder(store, existing, request, track).from_listing("data", place, labelling, Settings())


def _open_sample(store: Store, existing: Manifest | None, request: Request, track: Track) -> Opened:
    known = existing.labelling if existing else None
    if known or request.task not in (None, "classes") or not request.built_in_model:
        task = request.task or (known and known.task) or "classes"
        if existing and task != read_images(store).task:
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
                base_weights(base)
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
    base = request.model.spec or (existing.model.base if existing else RESNET50)
    trained_here = existing and not existing.model.shipped and existing.model.base == base
    if not request.built_in_model:
        _builder(store, existing, request, track).from_caltech101(root, caltech101_images(root))
    # Training is seeded, so retraining a model made here only resumes the rest of the build.
    elif (request.retrain or base != RESNET50) and not trained_here:
        retrain_caltech101(store, root, base, track)
    elif not existing:
        _check_photos(root, read_images(SHIPPED))
        base_weights(base)
        start_from_shipped(store, root)
    elif existing.photos != str(root):
        _check_photos(root, read_images(store))
        replace(existing, photos=str(root)).write(store)
    copy_shipped_results(store)
    if not _has_weights(store):
        retrain_caltech101(store, root, base, track)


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


def _check_photos(root: Path, images: ImageSet) -> None:
    for name, digest in zip(images.names, images.digests, strict=True):
        missing = not (root / name).is_file()
        if missing or file_digest(root / name) != digest:
            raise UserError(
                f"{root / name} {'is missing' if missing else 'has been changed'}, so the stored "
                "results would not describe these photos; use a complete copy of Caltech-101, or "
                "run `surf-explorer build --retrain` in a new workspace."
            )


def _finish(store: Store, track: Track) -> Workspace:
    workspace = Workspace(store.root)
    if tasks := workspace.predictions_plan():
        run_tasks(tasks, "Embedding photos", track)
        store.remove(SCRATCH)
        workspace.embeddings.drop_unused()
    remember(store.root)
    return workspace
