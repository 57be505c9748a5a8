"""Moving results from format 1's keys to the present ones, and dropping those that are stale."""

import re
from collections.abc import Iterator
from dataclasses import asdict

from explorer.data.decoding.framing import Framing
from explorer.data.image_set import ImageSet
from explorer.methods.base import SAMPLED_CELLS
from explorer.methods.registry import CONTROLS
from explorer.methods.spec import BankSpec
from explorer.storage.kinds import Kind, all_kinds
from explorer.storage.store import make_key
from explorer.workspace import kinds
from explorer.workspace.migration.old_files import OUTDATED
from explorer.workspace.stored_results import named_banks
from explorer.workspace.workspace import Workspace

_KEY = re.compile(r"\b[0-9a-f]{12}\b")
_OF_HELD_OUT = ("predictions", "pictured")


def rekey_results(workspace: Workspace, before: ImageSet) -> None:
    """Rename the results that are still right, so that today's keys find them.

    `workspace` must still have the model and the training images that it had `before`.
    """
    store, renamed = workspace.store, dict(_old_and_new_keys(workspace, before))
    renamed |= {_check_key(old): _check_key(new) for old, new in renamed.items()}
    stale = _OF_HELD_OUT if before.roles != workspace.images.roles else ()
    for kind in (*_keyed(), kinds.SEGMENTS, kinds.NAMES):
        for name in store.names(kind.pattern):
            new = _KEY.sub(lambda key: renamed.get(key[0], key[0]), name)
            if kind.name not in stale and not store.has(new):
                store.rename(name, new)


def drop_stale_results(workspace: Workspace) -> None:
    """Delete the results that no key of today finds.

    A bank stays while names hang on it, so that they can be tried on later banks.
    """
    store = workspace.store
    current = {workspace.key, *map(workspace.banks.key, _specs(workspace))}
    current |= set(map(_check_key, current))
    kept = {workspace.predictions_task().name, *named_banks(store)}
    # These were dropped whole at the start, so any that are there now are new.
    for kind in (each for each in _keyed() if each.folder not in OUTDATED):
        for name in store.names(kind.pattern):
            if not (name in kept or current.intersection(_KEY.findall(name))):
                store.remove(name)
    for name in store.names("checks/distinctness-*"):
        store.remove(name)
    for kind in _keyed():
        for folder in sorted((store.root / kind.folder).glob("*/**/"), reverse=True):
            if not any(folder.iterdir()):
                folder.rmdir()


def _keyed() -> list[Kind]:
    """Those whose names held the workspace's key or a bank's, or else the `_check_key` of one."""
    of_methods = (k for k in all_kinds() if k.remade and k.depends_on(kinds.Input.METHOD))
    return [kinds.PREDICTIONS, *of_methods]


def _check_key(key: str) -> str:
    return make_key(key, 1)


def _specs(workspace: Workspace) -> list[BankSpec]:
    return [BankSpec(method) for method in (*workspace.methods.all(), *CONTROLS)]


def _old_and_new_keys(workspace: Workspace, before: ImageSet) -> Iterator[tuple[str, str]]:
    settings = asdict(workspace.manifest.settings) | {"seed": 0}
    if settings["sampled_cells"] == SAMPLED_CELLS:
        del settings["sampled_cells"]
    key = make_key(workspace.manifest.model.key, before.contents, settings)
    yield key, workspace.key
    for spec in _specs(workspace):
        yield make_key(key, spec.method.name, spec.method.revision), workspace.banks.key(spec)
    if workspace.photos.preprocessing.framing.region == Framing().region:
        for images in workspace.segments.runs():
            yield make_key(1, workspace.photos.key(images)), workspace.segments.key(images)
