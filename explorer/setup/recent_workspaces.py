"""The workspaces that this user has opened, so that the app can switch between them."""

from contextlib import suppress
from pathlib import Path

from explorer.errors import UserError
from explorer.paths import data_folder
from explorer.storage.store import Store, make_key
from explorer.workspace.manifest import MANIFEST

_LIST = "workspaces.json"


def workspace_id(folder: Path) -> str:
    """Names a workspace in an address without giving its path away."""
    return make_key(str(folder))[:8]


def known_workspaces() -> dict[str, Path]:
    return {workspace_id(folder): folder for folder in _listed() if (folder / MANIFEST).is_file()}


def remember(folder: Path) -> None:
    store = Store(data_folder())
    # The list is a convenience, so a home folder that can't be written must not stop the work.
    with suppress(UserError, OSError), store.lock(_LIST):
        if folder not in (folders := _listed()):
            store.write_json(_LIST, {"folders": [*map(str, folders), str(folder)]})


def _listed() -> list[Path]:
    with suppress(UserError, OSError):
        return [Path(folder) for folder in Store(data_folder()).read_json(_LIST)["folders"]]
    return []
