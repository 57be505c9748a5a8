"""The study folders that a workspace offers on its Study page."""

from pathlib import Path

from explorer.workspace.workspace import Workspace

_FILE = "studies.json"

TALK = "talk.json"


def known_studies(workspace: Workspace) -> list[Path]:
    """List the studies that were created or opened from this workspace, newest first."""
    folders: list[str] = workspace.store.read_optional(_FILE, "folders", [])
    return [Path(folder) for folder in folders]


def remember_study(workspace: Workspace, folder: Path) -> None:
    """Put this study first in the workspace's list, if that can be written."""
    if not workspace.store.writable:
        return
    with workspace.store.holding(_FILE):
        folders = dict.fromkeys(map(str, [folder, *known_studies(workspace)]))
        workspace.store.write_json(_FILE, {"folders": list(folders)})
