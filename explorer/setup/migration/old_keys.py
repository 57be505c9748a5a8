"""Moving results from format 1's keys to the present ones, and dropping those that are stale."""

import re
from collections.abc import Iterator
from dataclasses import asdict

from explorer.data.decoding.framing import Framing
from explorer.data.image_set import ImageSet
from explorer.methods.base import SAMPLED_CELLS
from explorer.methods.registry import CONTROLS
from explorer.methods.spec import BankSpec
from explorer.storage.store import make_key
from explorer.workspace import kinds
from explorer.workspace.names.names_file import NamesFile
from explorer.workspace.workspace import Workspace

_KEY = re.compile(r"\b[0-9a-f]{12}\b")
# Those whose names hold the workspace's key or a bank's, or else the `_check_key` of one.
_KEYED = (kinds.PREDICTIONS, *kinds.OF_A_BANK, *kinds.OF_A_METHOD)
_OF_HELD_OUT = (kinds.PREDICTIONS, kinds.PICTURED, kinds.AMOUNT_TABLE)


def rekey_results(workspace: Workspace, before: ImageSet) -> None:
    """`workspace` must still have the model and the training images that it had `before`."""
    store, renamed = workspace.store, dict(_old_and_new_keys(workspace, before))
    renamed |= {_check_key(old): _check_key(new) for old, new in renamed.items()}
    stale = _OF_HELD_OUT if before.roles != workspace.images.roles else ()
    for kind in (*_KEYED, kinds.SEGMENTS, kinds.NAMES):
        for name in store.names(kind.pattern):
            new = _KEY.sub(lambda key: renamed.get(key[0], key[0]), name)
            if kind not in stale and not store.has(new):
                store.rename(name, new)


def drop_stale_results(workspace: Workspace) -> None:
    """A bank stays while names hang on it, so that they can be tried on later banks."""
    store = workspace.store
    current = {workspace.key, *map(workspace.banks.key, _specs(workspace))}
    current |= set(map(_check_key, current))
    named = [
        file.stem for file in NamesFile.read_all(store) if file.problem or any(file.names.values())
    ]
    for kind in (each for each in _KEYED if each != kinds.SCORES):
        for name in store.names(kind.pattern):
            has_names = kind in (kinds.BANK, kinds.PART) and any(stem in name for stem in named)
            is_current = name == workspace.predictions_task().name
            if not (has_names or is_current or current.intersection(_KEY.findall(name))):
                store.remove(name)
    for name in store.names("checks/distinctness-*"):
        store.remove(name)
    for kind in _KEYED:
        for folder in sorted((store.root / kind.folder).glob("*/**/"), reverse=True):
            if not any(folder.iterdir()):
                folder.rmdir()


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
