"""Saving a model with an edited head as a workspace of its own."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

from explorer.atlas.editing.edit import Edit
from explorer.atlas.editing.removal import Removal, removal_plan
from explorer.data.labels.listing import WORKSPACE_MARK
from explorer.errors import UserError
from explorer.paths import data_folder, expanded, make_private_folder
from explorer.storage.store import Store, make_key
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace import kinds
from explorer.workspace.building.opening import open_workspace
from explorer.workspace.building.options import BuildOptions
from explorer.workspace.building.recent_workspaces import known_workspaces, workspace_id
from explorer.workspace.building.scan import SCAN
from explorer.workspace.manifest import MANIFEST, ModelRecord, write_images
from explorer.workspace.names.vocabulary import OWN_VOCABULARY
from explorer.workspace.stored_results import kept_by_an_edit
from explorer.workspace.trained_weights import write_with_head
from explorer.workspace.workspace import Workspace

_SAVING_SECONDS = 10


def check_destination(workspace: Workspace, folder: Path) -> Path:
    """Return the full path of a folder that an edited workspace may be saved in, or refuse it."""
    folder = expanded(folder).resolve()
    if folder.is_relative_to(workspace.folder):
        raise UserError(f"{folder} is within the original workspace; choose a folder outside it.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} is taken; choose a new or an empty folder.")
    return folder


def save_edit(edit: Edit, folder: Path) -> Path:
    """Save the edited model as a workspace in this folder, and return the folder's full path.

    The new workspace appears whole or not at all. Large files are shared with the original.
    """
    folder = check_destination(edit.workspace, folder)
    draft = Store(folder.with_name(f".{folder.name}.unfinished"))
    try:
        shutil.rmtree(draft.root, ignore_errors=True)
        make_private_folder(draft.root)
        _fill(edit, draft)
        if folder.exists():
            folder.rmdir()
        draft.root.rename(folder)
    except OSError as error:
        raise UserError(
            f"Cannot make a workspace in {folder} ({error.strerror}); choose another folder."
        ) from error
    finally:
        shutil.rmtree(draft.root, ignore_errors=True)
    return folder


def edit_folder(removal: Removal) -> Path:
    """Return where the app saves this edit. Saving the same edit twice makes one workspace."""
    workspace = removal.workspace
    key = make_key(str(workspace.folder), workspace.banks.stem(removal.atlas.spec), removal.ids)
    return data_folder().resolve() / f"{workspace.folder.name}-edit-{key[:4]}"


def saving_plan(removal: Removal) -> list[Task]:
    """Return the tasks that are left before the edit in `edit_folder` opens without a wait.

    The new head must answer for every image. Those are embedded in the original, a shard at a
    time, so that the work resumes and the next edit shares it.
    """
    workspace, folder = removal.workspace, edit_folder(removal)

    def save() -> Result:
        if not (folder / MANIFEST).exists():
            save_edit(Edit(workspace, removal), folder)
        open_workspace(BuildOptions(folder=folder))
        if not last.done:
            raise UserError("The list of workspaces could not be written; is the disk full?")
        return {}, {}

    last = _Saving(Store(folder), MANIFEST, "Saving it", _SAVING_SECONDS, save)
    if last.done:
        return []
    embedding = workspace.embeddings.tasks(range(len(workspace.images.names)))
    return remaining([*removal_plan(removal.atlas), *embedding, last])


class _Saving(Task):
    """A task that makes a whole workspace. Opening one lists it only once nothing is missing."""

    @property
    def done(self) -> bool:
        return workspace_id(self.store.root) in known_workspaces()

    def run(self) -> None:
        self.make()


def _fill(edit: Edit, store: Store) -> None:
    original, manifest = edit.workspace, edit.workspace.manifest
    key = write_with_head(original.store, manifest.model, edit.head, store)
    removed = {"basis": edit.basis, "first_weight": edit.first_weight}
    store.write_arrays(kinds.REMOVED.file(key), removed)
    for name in _shared_files(original):
        (store.root / name).parent.mkdir(parents=True, exist_ok=True)
        _share(original.folder / name, store.root / name)
    original.methods.copy_imports(store)
    if original.store.has(OWN_VOCABULARY):
        store.copy_from(original.store, OWN_VOCABULARY)
    (store.root / WORKSPACE_MARK).touch()
    write_images(store, original.images)
    replace(manifest, model=_edited_record(edit, key)).write(store)


def _shared_files(original: Workspace) -> list[str]:
    store, photos = original.store, original.manifest.photos
    names = kept_by_an_edit(store)
    if (labelling := original.manifest.labelling) and labelling.kept:
        names.append(labelling.table)
    if not Path(photos).is_absolute():
        names += store.names(f"{photos}/**/*")
    return [name for name in (*names, SCAN) if (original.folder / name).is_file()]


def _share(source: Path, destination: Path) -> None:
    """A store replaces its files and never rewrites them, so a link is as good as a copy."""
    try:
        os.link(source, destination)
    except OSError:
        shutil.copyfile(source, destination)


def _edited_record(edit: Edit, key: str) -> ModelRecord:
    record = edit.workspace.manifest.model
    return replace(
        record,
        key=key,
        shipped=False,
        edits=[*record.edits, edit.as_record()],
        embedded_by=edit.workspace.model.embedding_key,
    )
