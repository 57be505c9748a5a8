"""Reading a user's images again, where readers that are gone had labelled and split them."""

from contextlib import suppress
from dataclasses import replace

from explorer.data.changes import image_changes
from explorer.data.decoding.traits import with_decoding
from explorer.data.image_set import ImageSet, file_part
from explorer.data.labels.listing import Entry, Listing
from explorer.errors import UserError
from explorer.option_names import option
from explorer.setup.builder import fingerprint, plan_head
from explorer.setup.head_plan import HeadPlan
from explorer.setup.photo_changes import listed_now
from explorer.setup.scan import Scan
from explorer.setup.user_images import UserImages
from explorer.storage.progress import Track
from explorer.storage.store import Store
from explorer.workspace.manifest import Labelling, Manifest
from explorer.workspace.workspace import Workspace


def settled(labelling: Labelling, images: ImageSet) -> Labelling:
    """The labelling with what was inferred of its table written out, so it is not asked anew."""
    labelling = replace(labelling, asks=False)
    if not labelling.table:
        return labelling
    columns = labelling.columns if images.outputs.exclusive else images.classes
    return replace(labelling, task=images.task, columns=list(columns))


def with_trained_head(
    store: Store, manifest: Manifest, before: ImageSet, scan: Scan
) -> tuple[Manifest, ImageSet]:
    """The manifest and images of a workspace whose head was trained here, on those `before`.

    No image that it learnt from is held out. The head is kept if its labels and pixels were
    right; if not, the manifest has no fingerprint, so that the builder trains another.
    """
    root, backbone, labelling = (
        store.root / manifest.photos,
        manifest.model.backbone,
        manifest.labelling,
    )
    assert backbone is not None
    assert labelling is not None
    try:
        HeadPlan(store, backbone, before, labelling.head)
    except UserError:
        # It would ask which head is meant, and this workspace has had a new one all along.
        labelling = replace(labelling, head="new")

    learnt = {file_part(before.digests[image]) for image in before.having("train", "validation")}
    plain = UserImages(root, labelling, scan).images
    labelling = replace(labelling, never_held_out=sorted(learnt & _held_out(plain)), fingerprint="")
    data = UserImages(root, labelling, scan)
    plan = plan_head(store, backbone, data, labelling)
    after = data.decoded(plan)
    if _lessons(after) != _lessons(before) or learnt & _held_out(after):
        return replace(manifest, labelling=labelling), before
    labelling = replace(labelling, fingerprint=fingerprint(backbone, after))
    return replace(manifest, labelling=labelling), after


def decoded_again(store: Store, manifest: Manifest, images: ImageSet, scan: Scan) -> ImageSet:
    """The same images, labels and split, with pixels as they are decoded now."""
    listing = Listing(store.root / manifest.photos, [Entry(name) for name in images.names])
    found, digests = scan.digests(listing), list(map(file_part, images.digests))
    for name, digest in zip(images.names, digests, strict=True):
        if found.get(name) != digest:
            raise UserError(
                f"{listing.root / name} is missing or has changed, and is needed once to update "
                f"this workspace; restore it, or point to the images with {option('--data')}."
            )
    given = manifest.labelling.given_range if manifest.labelling else None
    traits = [scan.traits[digest] for digest in digests]
    backbone = manifest.model.backbone
    as_saved = bool(backbone and backbone.is_users and not manifest.model.edits)
    return with_decoding(replace(images, digests=digests), traits, given, True, as_saved)


def _held_out(images: ImageSet) -> set[str]:
    return {file_part(images.digests[image]) for image in images.held_out}


def _lessons(images: ImageSet) -> tuple[list[str], set[tuple[str, str]]]:
    """Its classes, and each image's pixels with their label."""
    pairs = {(digest, repr(images.label_of(n))) for n, digest in enumerate(images.digests)}
    return list(images.classes), pairs


def renew_fingerprint(workspace: Workspace, track: Track) -> None:
    """So that `build` trains nothing again while the user's images are unchanged."""
    manifest, store = workspace.manifest, workspace.store
    manifest = replace(manifest, labelling=(labelling := manifest.labelling or Labelling()))
    if manifest.model.backbone and not manifest.model.edits:
        with suppress(UserError):
            listed = listed_now(store, manifest, track)
            if not image_changes(workspace.images, listed):
                renewed = fingerprint(manifest.model.backbone, listed)
                labelling = replace(labelling, fingerprint=renewed)
                replace(manifest, labelling=labelling).write(store)
