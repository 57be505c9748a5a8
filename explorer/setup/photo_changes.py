"""Keeping a workspace with its photos when they move, and saying when they have changed."""

from dataclasses import replace

from explorer.data.changes import image_changes
from explorer.data.image_set import ImageSet
from explorer.errors import UserError
from explorer.option_names import option
from explorer.setup.builder import plan_head
from explorer.setup.request import Request
from explorer.setup.scan import Scan
from explorer.setup.shipping import check_photos
from explorer.setup.user_images import listed
from explorer.storage.progress import Track
from explorer.storage.store import Store
from explorer.workspace.manifest import Manifest, read_images


def follow_photos(store: Store, manifest: Manifest, place: str) -> None:
    """Point the workspace at this folder, provided that all its images are there, unchanged."""
    if not (store.root / place).is_dir():
        raise UserError(
            f"{store.root / place} is not there; if the images have moved, point to them with "
            f"{option('--data')} and the same {option('-w')}."
        )
    if manifest.photos != place:
        check_photos(store.root / place, read_images(store))
        replace(manifest, photos=place).write(store)


def listed_now(store: Store, manifest: Manifest, track: Track) -> ImageSet:
    """The images that building again would start from."""
    assert manifest.labelling is not None
    assert manifest.model.backbone is not None
    data = listed(
        manifest.source, store.root / manifest.photos, manifest.labelling, Scan(store, track)
    )
    plan = plan_head(store, manifest.model.backbone, data, manifest.labelling)
    return data.decoded(plan)


def follow_data(
    store: Store, manifest: Manifest, asked: Manifest, request: Request, track: Track
) -> None:
    """For a request that does not build. `asked` is the manifest with its place and labelling."""
    try:
        changes = image_changes(read_images(store), listed_now(store, asked, track))
    except UserError as error:
        if not (store.root / asked.photos).exists():
            raise
        changes = [str(error)]
    if changes and asked != manifest:
        raise UserError(
            f"These are not the images and labels that {store.root} was built from. "
            f"{' '.join(changes)} Use `surf-explorer build` to change it, or choose another "
            f"{option('-w')}."
        )
    if changes:
        request.tell(
            "The data no longer reads as it did when this workspace was built. "
            f"{' '.join(changes)} It stays as it was until you run `surf-explorer build`."
        )
    elif asked != manifest:
        asked.write(store)
