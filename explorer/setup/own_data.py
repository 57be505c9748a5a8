"""Making a workspace from any model and any images, and keeping it in step with the images."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from explorer.data.folders import list_folders
from explorer.data.image_set import ImageSet
from explorer.data.labels import list_table
from explorer.data.listing import Listing
from explorer.data.splitting import class_names, split_listing
from explorer.errors import UserError
from explorer.models.choice import ModelChoice
from explorer.models.recipe import RESNET50
from explorer.setup.head_chooser import Chosen, HeadChooser
from explorer.setup.scanning import scan
from explorer.storage.progress import Track
from explorer.storage.store import Store, make_key
from explorer.storage.task_runner import run_tasks
from explorer.storage.tasks import remaining
from explorer.workspace.embeddings import Embeddings
from explorer.workspace.manifest import (
    Backbone,
    Labelling,
    Manifest,
    ModelRecord,
    Settings,
    SourceKind,
    write_images,
)
from explorer.workspace.model import Model, weights_name
from explorer.workspace.photos import Photos

MIN_IMAGES = 4
_PROBE_IMAGES = 4


class OwnModelBuilder:
    """The model is the `choice`, or else the existing workspace's, or else ResNet-50."""

    def __init__(
        self,
        store: Store,
        existing: Manifest | None,
        choice: ModelChoice,
        may_replace: bool,
        track: Track,
    ) -> None:
        self._store, self._existing, self._choice = store, existing, choice
        self._may_replace, self._track = may_replace, track

    def from_listing(
        self, source: SourceKind, place: str, labelling: Labelling, settings: Settings
    ) -> None:
        """`place` is the images' folder, as the manifest will hold it."""
        listing = _listing(self._store.root / place, labelling)
        digests = scan(self._store, listing, self._track)
        _check_enough(listing)
        classes = listing.outputs or class_names(listing.entries)
        images = split_listing(listing, digests, classes, labelled=bool(classes))
        backbone = self._backbone(Photos(listing.root, images))
        fingerprint = make_key(backbone.key, backbone.names_key, images.contents, images.names)
        labelling = replace(labelling, fingerprint=fingerprint)
        if (old := self._whole()) and old.labelling and old.labelling.fingerprint == fingerprint:
            if (old.photos, old.labelling) != (place, labelling):
                replace(old, photos=place, labelling=labelling).write(self._store)
            return

        chosen = self._head(Photos(listing.root, images), backbone)
        if chosen.predicted is not None:
            label_of = dict(
                zip(images.names, np.take(chosen.classes, chosen.predicted), strict=True)
            )
            listing.entries = [replace(e, label=str(label_of[e.name])) for e in listing.entries]
            images = split_listing(listing, digests, chosen.classes, labelled=False)
        model = self._save(replace(images, classes=chosen.classes), backbone, chosen)
        Manifest(source, place, model, settings, labelling).write(self._store)

    def from_caltech101(self, root: Path, images: ImageSet) -> None:
        backbone = self._backbone(Photos(root, images))
        known = self._existing and self._existing.model.backbone
        if (old := self._whole()) and known and known.head_file == backbone.head_file:
            model = old.model
        else:
            model = self._save(images, backbone, self._head(Photos(root, images), backbone))
        Manifest("caltech101", str(root), model, Settings()).write(self._store)

    def _whole(self) -> Manifest | None:
        """The existing manifest, unless its head has to be made again."""
        old = self._existing
        return old if old and self._store.has(weights_name(old.model.key)) else None

    def _backbone(self, photos: Photos) -> Backbone:
        known = self._existing and self._existing.model.backbone
        if known and not self._choice.given:
            return known
        from explorer.setup.backbones import adopt

        spread = np.linspace(0, len(photos.images.names) - 1, _PROBE_IMAGES).astype(int)
        choice = self._choice if self._choice.given else ModelChoice(RESNET50)
        backbone = adopt(self._store, choice, photos.pixels(spread))
        if self._existing and not self._may_replace and (not known or known.key != backbone.key):
            raise UserError(
                f"{self._store.root} holds another model ({self._existing.model.base}); add "
                "--retrain to replace it, or choose another folder with -w."
            )
        return backbone

    def _head(self, photos: Photos, backbone: Backbone) -> Chosen:
        chooser = HeadChooser(self._store, backbone, photos.images)
        model = Model(self._store, ModelRecord(backbone.title, "", backbone=backbone))
        embeddings = Embeddings(self._store, photos, model)
        tasks = embeddings.tasks(range(len(photos.images.names)))
        run_tasks(remaining(tasks), "Embedding images", self._track)
        return chooser.choose(embeddings)

    def _save(self, images: ImageSet, backbone: Backbone, chosen: Chosen) -> ModelRecord:
        weights = {"fc.weight": chosen.head.weight, "fc.bias": chosen.head.bias}
        digests = [hashlib.sha256(array.tobytes()).hexdigest() for array in weights.values()]
        key = make_key(backbone.key, digests)
        self._store.write_arrays(weights_name(key), weights)
        write_images(self._store, images)
        return ModelRecord(backbone.title, key, backbone=backbone, note=chosen.note)


def _listing(root: Path, labelling: Labelling) -> Listing:
    if not (root / labelling.table).exists():
        raise UserError(
            f"{root / labelling.table} is not there; if the images have moved, point to them with "
            "--data PATH and the same -w."
        )
    if labelling.table:
        return list_table(root / labelling.table, labelling.task, labelling.columns)
    if labelling.task not in (None, "classes") or labelling.columns:
        raise UserError("--task and --columns describe a table; give a CSV of labels as --data.")
    return list_folders(root)


def _check_enough(listing: Listing) -> None:
    if len(listing.entries) < MIN_IMAGES:
        example = next((f" ({name}: {why})" for name, why in listing.skipped.items()), "")
        raise UserError(
            f"{listing.root} has {len(listing.entries)} usable images and {len(listing.skipped)} "
            f"skipped{example}; give at least {MIN_IMAGES}."
        )
