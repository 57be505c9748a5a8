"""From what the user asked for to an open workspace, creating it if need be."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import Timeout

from explorer.data import caltech101
from explorer.data.image_set import ImageSet, file_digest
from explorer.errors import Unavailable, UserError
from explorer.models.pretrained import base_weights
from explorer.models.recipe import RESNET50, TINY
from explorer.paths import data_folder
from explorer.workspace.creating import create_sample, retrain_caltech101
from explorer.workspace.manifest import MANIFEST, Manifest, read_images
from explorer.workspace.progress import Track, run_tasks, silently
from explorer.workspace.shipping import SHIPPED, copy_shipped_results, start_from_shipped
from explorer.workspace.store import Store
from explorer.workspace.trunks import SCRATCH
from explorer.workspace.workspace import Workspace

CALTECH_VARIABLE = "SURF_CALTECH101"
_SOURCE_TITLES = {"caltech101": "Caltech-101", "sample": "the drawn sample"}


@dataclass(frozen=True)
class Request:
    """The command line's choices. An existing workspace remembers its source and model.

    Without `create`, a `folder` that does not exist is taken for a slip of the keyboard, unless
    the environment names the photos to start it from.
    """

    folder: Path | None = None
    caltech101: Path | None = None
    sample: bool = False
    model: str | None = None
    retrain: bool = False
    create: bool = True


@dataclass(frozen=True)
class Opened:
    """`fallback_reasons` say why this is not the data, or the model, that was asked for."""

    workspace: Workspace
    fallback_reasons: tuple[str, ...] = ()


def open_workspace(request: Request, track: Track = silently) -> Opened:
    if request.sample and request.caltech101:
        raise UserError("--sample and --caltech101 are two different sources; give only one.")
    if request.model not in (None, RESNET50, TINY):
        raise UserError(f"There is no model {request.model!r}; choose {RESNET50} or {TINY}.")
    if request.folder and not (request.create or request.folder.exists() or _named_photos(request)):
        raise UserError(
            f"There is no workspace in {request.folder}; check the path, or make one with "
            "`surf-explorer build`."
        )
    store = _claim(request.folder or data_folder() / ("sample" if request.sample else "caltech101"))
    with _turn_to_open(store, track):
        existing = Manifest.read(store) if store.has(MANIFEST) else None
        if existing:
            _check_agreement(store, existing, request)
        if request.sample or (existing and existing.source == "sample"):
            return _open_sample(store, existing, request, track)
        try:
            _prepare_caltech101(store, existing, request, track)
        except Unavailable as error:
            if existing or request.retrain or _named_photos(request):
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
    folder = folder.expanduser().resolve()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        entries = {path.name for path in folder.iterdir() if not path.name.startswith(".")}
        if entries and not entries & {MANIFEST, "locks"}:
            raise UserError(f"{folder} holds other files; give -w a workspace or an empty folder.")
        (folder / "locks").mkdir(exist_ok=True)
    except OSError as error:
        raise UserError(
            f"Cannot keep a workspace in {folder} ({error.strerror}); choose another with -w."
        ) from error
    return Store(folder)


def _check_agreement(store: Store, existing: Manifest, request: Request) -> None:
    other_source = request.caltech101 if existing.source == "sample" else request.sample
    if other_source:
        raise UserError(
            f"{store.root} is a workspace for {_SOURCE_TITLES[existing.source]}; choose another "
            "folder with -w."
        )
    if request.model not in (None, existing.model.base) and not request.retrain:
        raise UserError(
            f"{store.root} holds the model {existing.model.base}; add --retrain to replace it, "
            "or choose another folder with -w."
        )


def _open_sample(store: Store, existing: Manifest | None, request: Request, track: Track) -> Opened:
    reasons: tuple[str, ...] = ()
    if request.retrain or not existing:
        base = request.model or RESNET50
        try:
            if base != TINY:
                base_weights(base)
        except Unavailable as error:
            if request.model or existing:
                raise
            base, reasons = TINY, (str(error),)
        if not existing or existing.model.base != base:
            create_sample(store, base, track)
    return Opened(_finish(store, track), reasons)


def _prepare_caltech101(
    store: Store, existing: Manifest | None, request: Request, track: Track
) -> None:
    root = _caltech101_photos(existing, request)
    base = request.model or (existing.model.base if existing else RESNET50)
    trained_here = existing and not existing.model.shipped and existing.model.base == base
    # Training is seeded, so retraining a model made here only resumes the rest of the build.
    if (request.retrain or base != RESNET50) and not trained_here:
        retrain_caltech101(store, root, base, track)
    elif not existing:
        _check_photos(root, read_images(SHIPPED))
        base_weights(base)
        start_from_shipped(store, root)
    elif existing.photos != str(root):
        _check_photos(root, read_images(store))
        replace(existing, photos=str(root)).write(store)
    copy_shipped_results(store)


def _named_photos(request: Request) -> Path | None:
    from_environment = os.environ.get(CALTECH_VARIABLE)
    return request.caltech101 or (Path(from_environment) if from_environment else None)


def _caltech101_photos(existing: Manifest | None, request: Request) -> Path:
    if existing and not request.caltech101 and Path(existing.photos).is_dir():
        return Path(existing.photos)
    downloads = data_folder() / "downloads"
    if named := _named_photos(request):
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
    return workspace
