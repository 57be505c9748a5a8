"""Saving a model without some of its concepts as a workspace of its own."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

from explorer.data.labels.listing import WORKSPACE_MARK
from explorer.errors import UserError
from explorer.paths import expanded
from explorer.setup.head_chooser import OWN_HEAD_NOTE
from explorer.setup.scan import SCAN
from explorer.storage.store import Store
from explorer.workspace import kinds
from explorer.workspace.editing.removal import Removal
from explorer.workspace.manifest import ModelRecord, write_images
from explorer.workspace.names.proposals import bank_stem
from explorer.workspace.names.vocabulary import OWN_VOCABULARY
from explorer.workspace.trained_weights import write_with_head
from explorer.workspace.workspace import Workspace

_EDITED = "Its head was edited: concepts were removed"
# What does not depend on the head.
_SHARED_KINDS = (
    *(kinds.BACKBONE, kinds.OWN_HEAD, kinds.SHARD, kinds.SEGMENTS, kinds.WORDS),
    *(kinds.LAYER_LIST, kinds.LAYER_CELLS, kinds.NAMES, kinds.LOOKS, kinds.DECISIONS),
)


def check_destination(workspace: Workspace, folder: Path) -> Path:
    folder = expanded(folder).resolve()
    if folder.is_relative_to(workspace.folder):
        raise UserError(f"{folder} is within the original workspace; choose a folder outside it.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} is taken; choose a new or an empty folder.")
    return folder


def save_edit(removal: Removal, folder: Path) -> Path:
    """The new workspace appears whole or not at all. Large files are shared with the original."""
    folder = check_destination(removal.workspace, folder)
    draft = Store(folder.with_name(f".{folder.name}.unfinished"))
    try:
        shutil.rmtree(draft.root, ignore_errors=True)
        draft.root.mkdir(parents=True)
        _fill(removal, draft)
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


def _fill(removal: Removal, store: Store) -> None:
    original, manifest = removal.workspace, removal.workspace.manifest
    key = write_with_head(original.store, manifest.model, removal.head, store)
    removed = {"basis": removal.basis, "first_weight": removal.first_weight}
    store.write_arrays(kinds.REMOVED.file(key), removed)
    for name in _shared_files(original):
        (store.root / name).parent.mkdir(parents=True, exist_ok=True)
        _share(original.folder / name, store.root / name)
    original.methods.copy_imports(store)
    if original.store.has(OWN_VOCABULARY):
        store.copy_from(original.store, OWN_VOCABULARY)
    (store.root / WORKSPACE_MARK).touch()
    write_images(store, original.images)
    replace(manifest, model=_edited_record(removal, key)).write(store)


def _shared_files(original: Workspace) -> list[str]:
    store, photos = original.store, original.manifest.photos
    names = [name for kind in _SHARED_KINDS for name in store.names(kind.pattern)]
    # Names, given or proposed, find their concepts again through the banks that they are of.
    stems = [Path(name).stem for name in store.names(kinds.NAMES.pattern)]
    for stem in {*stems, *map(bank_stem, store.names(kinds.LOOKS.pattern))}:
        names += [kinds.BANK.file(stem), *store.names(kinds.PART.file(stem, "*"))]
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


def _edited_record(removal: Removal, key: str) -> ModelRecord:
    record, spec = removal.workspace.manifest.model, removal.atlas.spec
    edit = {
        "of_model": record.key,
        "bank": spec.as_header(),
        "concepts": removal.ids,
        "names": [removal.atlas.name(concept).text for concept in removal.concepts],
    }
    edits = [*record.edits, edit]
    removed = "; ".join(f"{e['bank']['method']} {', '.join(e['concepts'])}" for e in edits)
    earlier = record.note.partition("it was refitted.")[2] if record.edits else record.note
    earlier = earlier.replace(OWN_HEAD_NOTE, "").strip() if record.backbone else ""
    return replace(
        record,
        key=key,
        shipped=False,
        note=f"{_EDITED} ({removed}), and it was refitted. {earlier}".strip(),
        edits=edits,
        embedded_by=removal.workspace.model.embedding_key,
    )
