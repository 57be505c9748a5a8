"""An old workspace's images, labels and split, brought under today's rules."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from explorer.data.decoding.traits import with_decoding
from explorer.data.image_set import ImageSet, file_part
from explorer.data.labels.listing import Entry, Listing
from explorer.data.labels.summary import describe_leak, image_changes
from explorer.data.splits.split import with_copies_unscored
from explorer.errors import UserError
from explorer.option_names import option
from explorer.storage.progress import Track
from explorer.storage.store import Store
from explorer.workspace import kinds
from explorer.workspace.building.builder import fingerprint, listed_now
from explorer.workspace.building.head_chooser import AMONG_ALL
from explorer.workspace.building.head_plan import HeadPlan
from explorer.workspace.building.scan import SCAN, Scan
from explorer.workspace.manifest import (
    UNSCORED,
    Caveat,
    Manifest,
    ModelRecord,
    StoredOptions,
    read_images,
    write_images,
)
from explorer.workspace.migration.old_manifest import plain_reading
from explorer.workspace.shards import KEYS
from explorer.workspace.trained_weights import read_head, weights_name
from explorer.workspace.workspace import Workspace

_AMONG_COVERED = re.compile(r"Predictions and probabilities are among those[^.]*\.")


def settled(labelling: StoredOptions, images: ImageSet) -> StoredOptions:
    """Return the options with what was inferred written out, so that it is not asked anew."""
    labelling = replace(labelling, **plain_reading(labelling.table, labelling.group))
    if not labelling.table:
        return labelling
    columns = labelling.columns if images.outputs.exclusive else images.classes
    return replace(labelling, task=images.task, columns=list(columns))


def with_trained_head(
    store: Store, manifest: Manifest, before: ImageSet, scan: Scan
) -> tuple[Manifest, ImageSet]:
    """Return the manifest and images of a workspace whose head was trained on those `before`.

    No image that it learnt from is held out. The head is kept if its labels and pixels were
    right; if not, the manifest names no weights, so that the builder trains another.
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
    if not after:
        return replace(manifest, labelling=labelling), before
    if _lessons(after) != _lessons(before):
        manifest = replace(manifest, model=replace(manifest.model, key=""))
    # While the files read the same, a build keeps the stored split.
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
    """Return the same images, labels and split, with pixels as they are decoded now."""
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
    Held-out images that are now seen to be related to training ones are no longer scored. With
    `keeps_split`, the stored split stays even though a fresh one would differ.
    """
    manifest, images, scan = Manifest.read(store), read_images(store), Scan(store, track)
    manifest = replace(manifest, labelling=(labelling := manifest.labelling or StoredOptions()))
    if not (backbone := manifest.model.backbone):
        return
    data, listed = listed_now(store, manifest, scan)
    images = _without_leaks(images, listed)
    manifest = replace(manifest, model=_with_leak_caveat(manifest.model, images))
    is_same = not image_changes(images, listed)
    if keeps_split:
        is_same = (
            _lessons(images) == _lessons(listed) and images.index.keys() == listed.index.keys()
        )
    if is_same:
        scan.save(data.listing.skipped)
        labelling = replace(labelling, fingerprint=fingerprint(backbone, listed))
        write_images(store, images.with_details_of(listed))
        replace(manifest, labelling=labelling).write(store)


def _without_leaks(images: ImageSet, listed: ImageSet) -> ImageSet:
    """Unscore the held-out images that `listed` leaves unscored, provided that some remain."""
    roles, now = list(images.roles), dict(zip(listed.names, listed.roles, strict=True))
    for image in images.held_out:
        if (role := now.get(images.names[image])) in ("copy", "related"):
            roles[image] = role
    return replace(images, roles=roles) if "evaluation" in roles else images


def _with_leak_caveat(model: ModelRecord, images: ImageSet) -> ModelRecord:
    if not (leak := describe_leak(images)):
        return model
    others = (caveat for caveat in model.caveats if caveat.kind != UNSCORED)
    return replace(model, caveats=(Caveat(UNSCORED, leak), *others))


def widened(store: Store, manifest: Manifest, images: ImageSet) -> tuple[Manifest, ImageSet]:
    """Return the manifest and the images, with all held-out images and all outputs in play.

    Format 1 scored only some held-out images, and dropped the outputs that had no images.
    """
    if images.strata:
        copies: dict[str, dict[str, str]] = store.read_optional(SCAN, "copies", {})
        scored = with_copies_unscored(images, copies.get("originals", {}))
        images = scored if len(scored.scored) else images
    model = _with_leak_caveat(manifest.model, images)
    if covered := _covered_rows(store, model) if images.outputs.exclusive else []:
        description = _AMONG_COVERED.sub(AMONG_ALL, model.description)
        model = replace(model, covered=covered, description=description)
    return replace(manifest, model=model), images


def cut_shards_again(before: Workspace, after: Workspace) -> None:
    """Regroup the stored embeddings, since a shard holds images of one role.

    They are copied, because a live module is not there to embed them.
    """
    for shard in after.photos.shards(range(len(after.images.names))):
        (task,), sources = after.embeddings.tasks(shard), before.embeddings.tasks(shard)
        if not task.done and all(source.done for source in sources):
            first = shard.start - before.photos.shard(shard.start).start
            stored = [source.arrays(*KEYS) for source in sources]
            joined = {key: np.concatenate([each[key] for each in stored]) for key in KEYS}
            after.store.write_arrays(
                task.name, {key: rows[first:][: len(shard)] for key, rows in joined.items()}
            )


def _covered_rows(store: Store, model: ModelRecord) -> list[int]:
    """Where the head's rows stand in the backbone's own head, if they are only some of those."""
    if not model.backbone or model.recipe:
        return []
    if not all(map(store.has, (model.backbone.head_file, weights_name(model.key)))):
        return []
    own = store.read_arrays(model.backbone.head_file)["weight"].astype(np.float32)
    rows = read_head(store, model).weight
    if model.edits:
        rows = store.read_arrays(kinds.REMOVED.file(model.key))["first_weight"]
    places = {row.tobytes(): place for place, row in enumerate(own)}
    found = [places.get(row.tobytes(), -1) for row in rows.astype(np.float32)]
    return [] if -1 in found or len(found) == len(own) else found
