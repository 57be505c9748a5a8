"""Moving the precomputed part of the Caltech-101 workspace into and out of `assets/`.

`python -m explorer.setup.shipping WORKSPACE` is the last step of `make assets`.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from explorer.methods.base import Method
from explorer.methods.registry import CONTROLS, EXACT, METHODS, RANDOM
from explorer.methods.spec import BankSpec
from explorer.paths import SHIPPED_FOLDER
from explorer.storage.store import Store
from explorer.workspace import kinds
from explorer.workspace.manifest import IMAGES, Manifest
from explorer.workspace.paper_checks import paper_checks_task
from explorer.workspace.sanity import sanity_task
from explorer.workspace.trained_weights import weights_name
from explorer.workspace.workspace import Workspace

SHIPPED = Store(SHIPPED_FOLDER)
SHIPPED_KS = (1, 2, 3, 5, 10, 15, 20, 30)


def shipped_ks(method: Method) -> Sequence[int]:
    """Every K of the app's slider where one fit serves them all, and otherwise a few."""
    return range(1, max(SHIPPED_KS) + 1) if method.one_dictionary else SHIPPED_KS


def shipped_names(workspace: Workspace) -> list[str]:
    """The results that users get without computing them, as today's code names them."""
    tasks = [
        workspace.predictions_task(),
        *(workspace.banks.task(BankSpec(method)) for method in METHODS),
        *(
            workspace.scores.task(BankSpec(method, k))
            for method in METHODS
            for k in shipped_ks(method)
        ),
        *(workspace.scores.task(BankSpec(control)) for control in CONTROLS),
        *workspace.segments.tasks(),
        *(workspace.distinctness.task(BankSpec(method)) for method in (*METHODS, RANDOM)),
        *(workspace.stability.task(BankSpec(method)) for method in METHODS),
        workspace.distinctness.fixed_positions_task(),
        workspace.pictured.task(BankSpec(EXACT)),
        sanity_task(workspace),
        paper_checks_task(workspace),
    ]
    return [weights_name(workspace.manifest.model.key), *(task.name for task in tasks)]


def start_from_shipped(store: Store, photos: Path) -> None:
    store.copy_from(SHIPPED, IMAGES)
    replace(Manifest.read(SHIPPED), photos=str(photos)).write(store)


def copy_shipped_results(store: Store) -> None:
    """Copy what the workspace lacks. Copies keep it whole when a later release ships others."""
    pattern = "*/*.safetensors" if Manifest.read(store).model.shipped else kinds.SEGMENTS.pattern
    for name in SHIPPED.names(pattern):
        if not store.has(name):
            store.for_results.copy_from(SHIPPED, name)


def ship(workspace: Workspace, destination: Store = SHIPPED) -> None:
    contents = {
        name: (workspace.folder / name).read_bytes() for name in (IMAGES, *shipped_names(workspace))
    }
    for name in destination.names("*/*.safetensors"):
        destination.remove(name)
    for name, data in contents.items():
        destination.write_bytes(name, data)
    manifest = workspace.manifest
    replace(manifest, photos="", model=replace(manifest.model, shipped=True)).write(destination)
    destination.remove("locks")


if __name__ == "__main__":
    ship(Workspace(Path(sys.argv[1])))
