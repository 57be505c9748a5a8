"""Keeping a workspace with its photos when they move, and saying when they have changed."""

from dataclasses import replace
from pathlib import Path

from explorer.data.changes import image_changes
from explorer.data.image_set import ImageSet
from explorer.errors import UserError
from explorer.setup.own_data import plan_head
from explorer.setup.request import Request
from explorer.setup.scanning import Scan
from explorer.setup.shipping import check_photos
from explorer.setup.user_images import UserImages
from explorer.storage.progress import Track
from explorer.storage.store import Store
from explorer.workspace.manifest import Labelling, Manifest, read_images


def follow_photos(store: Store, manifest: Manifest, root: Path) -> None:
    """Point the workspace at this folder, provided that all its images are there, unchanged."""
    if manifest.photos != str(root):
        check_photos(root, read_images(store))
        replace(manifest, photos=str(root)).write(store)


def listed_now(store: Store, manifest: Manifest, track: Track) -> ImageSet:
    """The images that building again would start from."""
    assert manifest.labelling is not None
    assert manifest.model.backbone is not None
    data = UserImages(store.root / manifest.photos, manifest.labelling, Scan(store, track))
    plan = plan_head(store, manifest.model.backbone, data, manifest.labelling)
    return data.decoded(plan.keeps_own)


def follow_data(store: Store, manifest: Manifest, request: Request, track: Track) -> None:
    """For a request that does not build: the model and the list of images stay as they are."""
    place, labelling = request.place_of_data(manifest.photos, manifest.labelling or Labelling())
    asked = replace(manifest, photos=place, labelling=labelling)
    try:
        changes = image_changes(read_images(store), listed_now(store, asked, track))
    except UserError as error:
        if not (store.root / place).exists():
            raise
        changes = [str(error)]
    if changes and asked != manifest:
        raise UserError(
            f"These are not the images and labels that {store.root} was built from. "
            f"{' '.join(changes)} Use `surf-explorer build` to change it, or choose another -w."
        )
    if changes:
        request.tell(
            f"The photos have changed since this workspace was built. {' '.join(changes)} It stays "
            "as it was until you run `surf-explorer build`."
        )
    elif asked != manifest:
        asked.write(store)
