"""Starting a Caltech-101 workspace from its precomputed part in `assets/`."""

from pathlib import Path

from explorer.data.image_set import ImageSet, file_digest, file_part
from explorer.errors import UserError
from explorer.paths import SHIPPED_FOLDER
from explorer.storage.kinds import Kind, all_kinds
from explorer.storage.store import Store, make_key
from explorer.workspace.kinds import Input
from explorer.workspace.manifest import Manifest

SHIPPED = Store(SHIPPED_FOLDER)
RESULTS = "*/**/*.safetensors"
READY_WEIGHTS = "weights.safetensors"
SIZES = Kind(name="sizes", path="checks/sizes-{}.safetensors", needs=(Input.PHOTOS,))


def check_photos(root: Path, images: ImageSet) -> None:
    """Refuse a folder that lacks one of these photos, or has another in its place.

    A photo of the shipped size is hashed only later, whenever it is read.
    """
    sizes = [None] * len(images.names)
    if SHIPPED.has(file := sizes_name(images)):
        sizes = SHIPPED.read_arrays(file)["sizes"].tolist()
    for name, digest, size in zip(images.names, images.digests, sizes, strict=True):
        path = root / name
        try:
            if path.stat().st_size == size or file_digest(path) == file_part(digest):
                continue
            fault = "has been changed"
        except OSError:
            fault = "is missing"
        raise UserError(
            f"{path} {fault}, so the stored results would not describe these photos; use a "
            "complete copy of them, or run `surf-explorer build --retrain` in a new workspace."
        )


def copy_shipped_results(store: Store) -> None:
    """Copy what the workspace lacks. Copies keep it whole when a later release ships others."""
    patterns = [RESULTS]
    if not Manifest.read(store).model.shipped:
        patterns = [
            kind.pattern
            for kind in all_kinds()
            if not (kind.depends_on(Input.NETWORK) or kind.depends_on(Input.HEAD))
        ]
    for pattern in patterns:
        store.copy_results(SHIPPED, set(SHIPPED.names(pattern)) - set(store.names(pattern)))


def sizes_name(images: ImageSet) -> str:
    """Return the name of the file that holds each of these photos' size in bytes."""
    return SIZES.file(SIZES.key({Input.PHOTOS: make_key(images.digests)}))
