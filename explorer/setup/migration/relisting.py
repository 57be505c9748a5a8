"""Reading a user's images again, where readers that are gone had labelled and split them."""

from collections.abc import Mapping
from dataclasses import replace

from explorer.data.changes import image_changes
from explorer.data.decoding.traits import with_decoding
from explorer.data.image_set import ImageSet, file_part
from explorer.data.labels.listing import Entry, Listing
from explorer.errors import UserError
from explorer.option_names import option
from explorer.setup.builder import fingerprint, listed_now
from explorer.setup.head_plan import HeadPlan
from explorer.setup.scan import Scan
from explorer.storage.progress import Track
from explorer.storage.store import Store
from explorer.workspace.manifest import Labelling, Manifest, read_images, write_images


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

    labelling = replace(labelling, fingerprint="")
    data, listed = listed_now(store, replace(manifest, labelling=labelling), scan)
    originals = scan.originals(root, scan.digests(data.listing))
    after = _training_on(listed, before, originals)
    if not after or _lessons(after) != _lessons(before):
        return replace(manifest, labelling=labelling), before
    # While the files read the same, a build keeps the stored split along with the head.
    labelling = replace(labelling, fingerprint=fingerprint(backbone, listed))
    return replace(manifest, labelling=labelling), after


def _training_on(
    images: ImageSet, before: ImageSet, originals: Mapping[str, str]
) -> ImageSet | None:
    """The images with those that were trained on `before` kept in training, if that can be."""

    def photo(digest: str) -> str:
        return originals.get(file_part(digest), file_part(digest))

    learnt = {photo(before.digests[image]) for image in before.having("train", "validation")}
    roles = list(images.roles)
    for image in images.held_out:
        if photo(images.digests[image]) in learnt:
            if not (images.split_here and images.split_here[image]):
                return None
            roles[image] = "train"
    return replace(images, roles=roles) if "evaluation" in roles else None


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


def _lessons(images: ImageSet) -> tuple[list[str], set[tuple[str, str]]]:
    """Its classes, and each image's pixels with their label."""
    pairs = {(digest, repr(images.label_of(n))) for n, digest in enumerate(images.digests)}
    return list(images.classes), pairs


def adopt_present_reading(store: Store, keeps_split: bool, track: Track) -> None:
    """Record how the user's files read now, if they still give the stored images and labels.

    Then `build` trains nothing again, and the images gain their groups, masks and other columns.
    With `keeps_split`, the stored split stays even though a fresh one would differ.
    """
    manifest, images, scan = Manifest.read(store), read_images(store), Scan(store, track)
    manifest = replace(manifest, labelling=(labelling := manifest.labelling or Labelling()))
    if not manifest.model.backbone:
        return
    data, listed = listed_now(store, manifest, scan)
    is_same = not image_changes(images, listed)
    if keeps_split:
        is_same = (
            _lessons(images) == _lessons(listed) and images.index.keys() == listed.index.keys()
        )
    if is_same:
        scan.save(data.listing.skipped)
        labelling = replace(labelling, fingerprint=fingerprint(manifest.model.backbone, listed))
        write_images(store, images.with_details_of(listed))
        replace(manifest, labelling=labelling).write(store)
