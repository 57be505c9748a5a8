"""What a workspace keeps for its Study page: a talk, a draft, and a list of studies."""

from pathlib import Path

from explorer.storage.kinds import Kind
from explorer.workspace.kinds import Input
from explorer.workspace.workspace import Workspace

# Each is about one head's answers, so an edited model does not inherit it.
TALK = Kind(
    name="talk",
    path="talk.json",
    needs=(Input.HEAD,),
    remade=False,
    made_by_people="the prepared talk",
)
STUDY_DRAFT = Kind(
    name="study-draft",
    path="study-draft.json",
    needs=(Input.HEAD,),
    remade=False,
    made_by_people="the draft of a study",
)
KNOWN_STUDIES = Kind(name="studies", path="studies.json", needs=(Input.HEAD,), remade=False)


def known_studies(workspace: Workspace) -> list[Path]:
    """List the studies that were created or opened from this workspace, newest first."""
    folders: list[str] = workspace.store.read_optional(KNOWN_STUDIES.path, "folders", [])
    return [Path(folder) for folder in folders]


def remember_study(workspace: Workspace, folder: Path) -> None:
    """Put this study first in the workspace's list, if that can be written."""
    if not workspace.store.writable:
        return
    with workspace.store.holding(KNOWN_STUDIES.path):
        folders = dict.fromkeys(map(str, [folder, *known_studies(workspace)]))
        workspace.store.write_json(KNOWN_STUDIES.path, {"folders": list(folders)})
