"""The workspaces that this user has opened, so that the app can switch between them."""

import os
from contextlib import suppress
from pathlib import Path

from explorer.errors import UserError
from explorer.paths import data_folder
from explorer.storage.store import Store, make_key
from explorer.workspace.manifest import MANIFEST

_LIST = "workspaces.json"


def workspace_id(folder: Path) -> str:
    """Return a short name for a workspace's address, which does not give its path away."""
    return make_key(str(folder))[:8]


def known_workspaces() -> dict[str, Path]:
    """Return the folders of the listed workspaces that are still there, by ID."""
    return {
        workspace_id(folder): folder
        for folder in _remembered_folders()
        if os.access(folder / MANIFEST, os.R_OK)
    }


def remember(folder: Path) -> None:
    """Put a workspace on the list."""
    store = Store(data_folder())
    # The list is a convenience, so a home folder that can't be written must not stop the work.
    with suppress(UserError, OSError), store.lock(_LIST):
        if folder not in (folders := _remembered_folders()):
            store.write_json(_LIST, {"folders": [*map(str, folders), str(folder)]})


def forget(folder: Path) -> None:
    """Take a workspace off the list. Its files stay."""
    store = Store(data_folder())
    with store.holding(_LIST):
        store.write_json(
            _LIST, {"folders": [str(each) for each in _remembered_folders() if each != folder]}
        )


def _remembered_folders() -> list[Path]:
    with suppress(UserError, OSError, KeyError, TypeError):
        return [Path(folder) for folder in Store(data_folder()).read_json(_LIST)["folders"]]
    return []
