"""What a migration changed, in sentences."""

from explorer.data.image_set import ImageSet
from explorer.data.spelling import some
from explorer.setup.migration.old_manifest import EARLIER_MODEL_NOTE, OldWorkspace
from explorer.workspace.workspace import Workspace


def describe_migration(old: OldWorkspace, workspace: Workspace) -> list[str]:
    model = workspace.manifest.model
    lines = [
        f"{workspace.folder} was updated to this release. Its names, imports and edits are kept, "
        "and its scores are computed again as they are needed."
    ]
    if old.images:
        lines += _image_changes(old.images, workspace.images)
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
    if model.note == EARLIER_MODEL_NOTE:
        lines.append(model.note)
    return lines


def _image_changes(before: ImageSet, after: ImageSet) -> list[str]:
    pairs = {
        name: (n, after.index[name]) for name, n in before.index.items() if name in after.index
    }
    held_out = [set(images.held_out.tolist()) for images in (before, after)]
    changes = {
        "Classes added": [name for name in after.classes if name not in before.classes],
        "Classes gone": [name for name in before.classes if name not in after.classes],
        "Images added": [name for name in after.names if name not in pairs],
        "Images left out": [name for name in before.names if name not in pairs],
        "Images with another label": [
            name for name, (a, b) in pairs.items() if before.label_of(a) != after.label_of(b)
        ],
        "Images with other pixels": [
            name for name, (a, b) in pairs.items() if before.digests[a] != after.digests[b]
        ],
        "Images on the other side of the split": [
            name for name, (a, b) in pairs.items() if (a in held_out[0]) != (b in held_out[1])
        ],
    }
    return [f"{change}: {some(names)}." for change, names in changes.items() if names]
