"""`python -m explorer.cli.ship WORKSPACE`, the last step of `make assets`."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from explorer.cli.shipped_results import last_plan, shipped_names
from explorer.jobs.console import track
from explorer.jobs.plans import run_plan
from explorer.setup.shipping import RESULTS, SHIPPED, sizes_name
from explorer.storage.store import Store
from explorer.storage.tasks import Result
from explorer.workspace.manifest import IMAGES
from explorer.workspace.workspace import Workspace


def ship(workspace: Workspace, destination: Store) -> None:
    """Put a complete workspace's shipped results in place of the `destination`'s."""
    store, images, manifest = workspace.store, workspace.images, workspace.manifest

    def sizes() -> Result:
        paths = (workspace.photos.root / name for name in images.names)
        return {"sizes": np.array([path.stat().st_size for path in paths], np.uint32)}, {}

    store.ensure(sizes_name(images), sizes)
    # All are read first, so that a missing one leaves the destination as it was.
    contents = {
        name: (store.root / name).read_bytes() for name in [IMAGES, *shipped_names(workspace)]
    }
    for folder in {name.partition("/")[0] for name in destination.names(RESULTS)}:
        destination.remove(folder)
    for name, data in contents.items():
        destination.write_bytes(name, data)
    replace(manifest, photos="", model=replace(manifest.model, shipped=True)).write(destination)
    destination.remove("locks")


if __name__ == "__main__":
    made = Workspace(Path(sys.argv[1]))
    run_plan(last_plan(made), track)
    ship(made, SHIPPED)
