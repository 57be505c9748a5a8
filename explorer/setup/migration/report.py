"""What a migration changed, in sentences."""

from explorer.data.changes import image_changes
from explorer.data.labels.summary import describe_leak
from explorer.setup.head_chooser import AMONG_ALL
from explorer.setup.migration.old_manifest import EARLIER_MODEL_NOTE, OldWorkspace
from explorer.workspace.workspace import Workspace


def describe_migration(old: OldWorkspace, workspace: Workspace) -> list[str]:
    model = workspace.manifest.model
    lines = [
        f"{workspace.folder} was updated to this release. Its names, imports and edits are kept, "
        "and its scores are computed again as they are needed."
    ]
    if old.version > 1:
        return lines
    if old.images:
        lines += image_changes(old.images, workspace.images)
    if model.covered:
        lines.append(f"{AMONG_ALL} `build --only-classes` restricts them as before.")
    if leak := describe_leak(workspace.images):
        lines.append(leak)
    if old.squeezed:
        lines.append(f"Photos are now prepared like this: {model.preprocessing.describe()}.")
    if old.squeezed and old.keeps_embeddings:
        lines.append(
            "The module is not stored, so the embeddings made from a 224 px crop stay until "
            "build_workspace is called with it and retrain=True."
        )
    if old.first_readers and model.edits:
        lines.append("An edited model keeps the classes and the split that it was edited on.")
    elif old.first_readers and old.trained_here:
        kept = model.key == old.manifest.model.key
        lines.append(
            "The head is kept, and none of its training images is held out."
            if kept
            else "The head was made again, since its images or labels have changed."
        )
    if model.description == EARLIER_MODEL_NOTE:
        lines.append(EARLIER_MODEL_NOTE)
    return lines
