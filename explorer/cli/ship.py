"""`python -m explorer.cli.ship WORKSPACE`, the last step of `make assets`."""

import sys
from pathlib import Path

from explorer.jobs.console import track
from explorer.setup.shipping import ship
from explorer.workspace.workspace import Workspace

if __name__ == "__main__":
    ship(Workspace(Path(sys.argv[1])), track=track)
