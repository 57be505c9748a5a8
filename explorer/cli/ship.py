"""`python -m explorer.cli.ship WORKSPACE`, the last step of `make assets`."""

import sys
from pathlib import Path

from explorer.jobs.console import track
from explorer.setup.shipping import SHIPPED_MODELS, ship
from explorer.workspace.workspace import Workspace

if __name__ == "__main__":
    workspace = Workspace(Path(sys.argv[1]))
    ship(workspace, SHIPPED_MODELS[workspace.manifest.model.name], track)
