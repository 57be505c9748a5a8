"""Deleting a workspace, and nothing else that is kept in its folder."""

from contextlib import suppress
from pathlib import Path

from explorer.data.labels.listing import WORKSPACE_MARK
from explorer.errors import UserError
from explorer.storage.kinds import all_kinds
from explorer.storage.store import Store
from explorer.workspace.building.data_location import GIVEN
from explorer.workspace.building.folder_lock import OPENING_LOCK
from explorer.workspace.building.presets import SAMPLE_PHOTOS
from explorer.workspace.building.recent_workspaces import forget
from explorer.workspace.building.scan import SCAN
from explorer.workspace.manifest import IMAGES, MANIFEST
from explorer.workspace.migration.steps import REPORT, UNDER_WAY
from explorer.workspace.stored_results import erase


def peoples_work(folder: Path) -> list[str]:
    """Return what people made in this workspace, which deleting it would lose for good."""
    store = Store(folder)
    return [k.made_by_people for k in all_kinds() if k.made_by_people and store.names(k.pattern)]


def delete_workspace(folder: Path) -> None:
    """Delete a workspace's files. The user's images and studies stay, even if they lie in it."""
    store = Store(folder)
    store.check_writable()
    owned = ["jobs", GIVEN, REPORT, UNDER_WAY, SCAN, IMAGES, MANIFEST]
    with suppress(UserError, FileNotFoundError):
        if store.read_json(MANIFEST).get("source") == "sample":
            owned.insert(0, SAMPLE_PHOTOS)
    try:
        with store.holding(OPENING_LOCK, timeout=1):
            results = [name for kind in all_kinds() for name in store.names(kind.pattern)]
            for name in results:
                erase(store, name)
            for name in (*owned, WORKSPACE_MARK):
                store.remove(name)
    except TimeoutError:
        raise UserError(f"{folder} is being built; wait for that to end, or stop it.") from None
    store.remove("locks")
    forget(folder)
    tops = {folder / kind.folder for kind in all_kinds()}
    inner = [path for top in tops for path in top.glob("**/")]
    for emptied in sorted({folder, *tops, *inner}, reverse=True):
        with suppress(OSError):
            emptied.rmdir()
