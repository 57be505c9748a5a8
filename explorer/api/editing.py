"""Opening an atlas and working out a removal, for the commands and for Python alike."""

from collections.abc import Callable, Iterable

from explorer.jobs.console import track
from explorer.jobs.plans import run_plan
from explorer.methods.pursuit import PURSUIT
from explorer.workspace.atlas.atlas import Atlas
from explorer.workspace.banks.asking import asked_spec
from explorer.workspace.editing.removal import Removal, removal_plan
from explorer.workspace.workspace import Workspace


def fitted_atlas(
    workspace: Workspace, method: str | None, k: int | None, warn: Callable[[str], None]
) -> Atlas:
    """Return the atlas of Pursuit's dictionary, or of another method's concepts, once fitted."""
    spec = asked_spec(workspace, PURSUIT.name if method is None else method, k, warn)
    atlas = Atlas(workspace, spec)
    run_plan({f"Fitting {spec.method.title}": workspace.banks.plan(atlas.spec)}, track)
    return atlas


def prepared_removal(atlas: Atlas, ids: str | int | Iterable[object]) -> Removal:
    """Return the removal of these concepts, once the images that judge it are measured."""
    removal = Removal(atlas, atlas.find_all(ids))
    run_plan({"Embedding and measuring images": removal_plan(atlas)}, track)
    return removal
