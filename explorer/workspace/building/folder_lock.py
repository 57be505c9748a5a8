"""Taking a folder for a workspace, and leaving it as it was if the build is refused."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from explorer.data.labels.listing import WORKSPACE_MARK, is_workspace
from explorer.errors import Interrupted, UserError
from explorer.option_names import option
from explorer.paths import expanded, make_private_folder
from explorer.storage.progress import Track
from explorer.storage.store import Store
from explorer.workspace import kinds
from explorer.workspace.building.options import BuildOptions
from explorer.workspace.manifest import MANIFEST, manifest_time

OPENING_LOCK = "opening"
_MODEL_FILES = f"{kinds.WEIGHTS.folder}/*"


@contextmanager
def claimed(request: BuildOptions, track: Track) -> Iterator[Store]:
    """Yield the requested folder, which nobody else opens or builds until the block ends.

    A new or empty folder is closed to other accounts.
    A refusal takes back what the block made. A build that is killed or interrupted keeps its
    work, and the folder's mark then says what it was of, so that nothing else is started there.
    """
    folder = request.location
    with _folder_errors(folder):
        new_folders = [each for each in (folder, *folder.parents) if not each.exists()]
        mode = None if new_folders else folder.stat().st_mode
        make_private_folder(folder)
        _check_free(folder)
    store = Store(folder)
    refused = False
    try:
        with _turn_to_open(store, track):
            is_new = not (store.has(MANIFEST) or is_workspace(folder))
            watched = "*" if is_new else _MODEL_FILES
            before, written = {"locks", *store.names(watched)}, manifest_time(folder)
            try:
                with _folder_errors(folder):
                    _mark_as_workspace(store, request)
                yield store
            except UserError as error:
                unchanged = manifest_time(folder) == written
                if unchanged and not isinstance(error, Interrupted):
                    refused = is_new
                    for name in set(store.names(watched)) - before:
                        store.remove(name)
                raise
    finally:
        if refused:
            store.remove("locks")
            with suppress(OSError):
                if mode:
                    folder.chmod(mode)
                for each in new_folders:
                    each.rmdir()


def _check_free(folder: Path) -> None:
    entries = {path.name for path in folder.iterdir() if not path.name.startswith(".")}
    if entries - {"locks"} and MANIFEST not in entries and not is_workspace(folder):
        raise UserError(
            f"{folder} holds other files; give {option('-w')} a workspace or an empty folder."
        )


def _mark_as_workspace(store: Store, request: BuildOptions) -> None:
    mark = store.root / WORKSPACE_MARK
    if store.has(MANIFEST):
        if store.writable and not mark.exists():
            mark.touch()
        return
    store.check_writable()
    subject = _subject(request)
    begun = mark.read_text("utf-8", "replace") if mark.is_file() else ""
    if begun and not (subject or request.caltech101):
        raise UserError(
            f"{store.root} was begun as a workspace of {begun}, but has no {MANIFEST}; repeat "
            "the `surf-explorer build` command that began it, or delete the folder."
        )
    mark.write_text(subject, "utf-8", "replace")


def _subject(request: BuildOptions) -> str:
    """What the workspace is to be of. Nothing for Caltech-101 as shipped, which is the default."""
    if request.data:
        return f"the images in {expanded(request.data).resolve()}"
    if request.sample:
        return "the drawn sample"
    if request.folder and (request.model.given or request.retrain or request.head):
        return "Caltech-101 with a model of its own"
    return ""


@contextmanager
def _turn_to_open(store: Store, track: Track) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(store.holding(OPENING_LOCK, timeout=2))
        except TimeoutError:
            for _ in track(
                [store], "Waiting for another command to finish building this workspace"
            ):
                stack.enter_context(store.holding(OPENING_LOCK))
        yield


@contextmanager
def _folder_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(
            f"Cannot keep a workspace in {folder} ({error.strerror}); choose another with "
            f"{option('-w')}."
        ) from error
