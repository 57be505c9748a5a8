"""Making a workspace from any model and any images, and keeping it in step with the images."""

import hashlib
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from explorer.data.image_set import ImageSet
from explorer.data.listing import RULES
from explorer.data.summary import describe_labels, describe_split
from explorer.data.traits import choose_decoding
from explorer.errors import UserError
from explorer.models.choice import ModelChoice
from explorer.models.recipe import RESNET50
from explorer.setup.head_chooser import Chosen, choose_head, training_images
from explorer.setup.head_plan import HeadPlan
from explorer.setup.request import Request
from explorer.setup.scanning import Scan
from explorer.setup.user_images import UserImages, compare_with_new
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
from explorer.workspace.model import Model
from explorer.workspace.photos import Photos
from explorer.workspace.trained_weights import weights_name

_PROBE_IMAGES = 4


class OwnModelBuilder:
    """The model is the one requested, or else the existing workspace's, or else ResNet-50."""

    def __init__(
        self, store: Store, existing: Manifest | None, request: Request, track: Track
    ) -> None:
        self._store, self._existing, self._request, self._track = store, existing, request, track
        self._choice, self._may_replace = request.model, request.retrain

    def from_listing(
        self, source: SourceKind, place: str, labelling: Labelling, settings: Settings
    ) -> None:
        """`place` is the images' folder, as the manifest will hold it."""
        root, scan = self._store.root / place, Scan(self._store, self._track)
        if self._request.pixel_range:
            labelling = replace(labelling, pixel_range=list(self._request.pixel_range))
        data = UserImages(root, labelling, scan)
        backbone = self._backbone(Photos(root, data.decoded(own_head=True)))
        earlier_choice = labelling.head if self._is_known(backbone) else None
        labelling = replace(labelling, head=self._request.head or earlier_choice)
        plan = HeadPlan(
            self._store, backbone, data.images, labelling.head, labelling.rules, data.untrained
        )
        if unusable := [c for c in data.untrained if not (plan.keeps_own and c in plan.matches)]:
            data.leave_out(unusable)
            plan = HeadPlan(self._store, backbone, data.images, labelling.head, labelling.rules)

        images = data.decoded(plan.keeps_own)
        fingerprint = make_key(backbone.key, backbone.names_key, images.contents, images.names)
        labelling = replace(labelling, fingerprint=fingerprint)
        old = self._whole()
        if old and not (old.labelling and old.labelling.gives_same_as(labelling)):
            old = None
        if self._request.describe or not old:
            self._tell(data.describe(images.decoding), backbone, plan)
        is_behind = self._request.describe and labelling.rules < RULES
        if is_behind and (difference := compare_with_new(data, labelling, scan, plan.keeps_own)):
            self._request.tell(difference)
        scan.save(data.listing.skipped)
        if old:
            if (old.photos, old.labelling) != (place, labelling):
                replace(old, photos=place, labelling=labelling).write(self._store)
            return

        chosen = self._head(Photos(root, images), backbone, plan)
        if chosen.predicted is not None:
            data.group_by(chosen.classes, chosen.predicted.tolist())
        chosen = chosen._replace(note=f"{chosen.note} {data.leak}".strip())
        images = replace(data.decoded(plan.keeps_own), classes=chosen.classes)
        model = self._save(images, backbone, chosen)
        Manifest(source, place, model, settings, labelling).write(self._store)

    def from_caltech101(self, root: Path, images: ImageSet) -> None:
        photos, asked = Photos(root, images), self._request.head
        backbone = self._backbone(photos)
        if (old := self._whole()) and self._is_known(backbone) and not asked:
            model = old.model
        else:
            plan = HeadPlan(self._store, backbone, images, asked)
            decoding = choose_decoding((), None, plan.keeps_own, RULES)
            images = replace(images, decoded_by=asdict(decoding))
            self._tell([describe_labels(images), describe_split(images)], backbone, plan)
            model = self._save(images, backbone, self._head(photos, backbone, plan))
        if (manifest := Manifest("caltech101", str(root), model, Settings())) != self._existing:
            manifest.write(self._store)

    def _tell(self, about_data: list[str], backbone: Backbone, plan: HeadPlan) -> None:
        lines = [
            *about_data,
            f"Model: {backbone.title}.",
            f"Preprocessing: {backbone.preprocessing.describe()}.",
            f"Head: {plan.describe()}",
        ]
        self._request.tell("\n".join(lines))

    def _is_known(self, backbone: Backbone) -> bool:
        """Whether the workspace has this network already, with the same names for its outputs."""
        known = self._existing and self._existing.model.backbone
        return bool(known and known.head_file == backbone.head_file)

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

    def _head(self, photos: Photos, backbone: Backbone, plan: HeadPlan) -> Chosen:
        if not self._store.writable:
            raise UserError(
                f"{self._store.root} is read-only, and its images, labels or head are not what it "
                "was built from; copy it to a folder that you can write to."
            )
        if not plan.keeps_own:
            training_images(photos.images)  # refuses before the embedding, not after it
        model = Model(self._store, ModelRecord(backbone.title, "", backbone=backbone))
        embeddings = Embeddings(self._store, photos, model)
        tasks = embeddings.tasks(range(len(photos.images.names)))
        run_tasks(remaining(tasks), "Embedding images", self._track)
        return choose_head(plan, photos.images, embeddings)

    def _save(self, images: ImageSet, backbone: Backbone, chosen: Chosen) -> ModelRecord:
        weights = {"fc.weight": chosen.head.weight, "fc.bias": chosen.head.bias}
        digests = [hashlib.sha256(array.tobytes()).hexdigest() for array in weights.values()]
        key = make_key(backbone.key, digests)
        self._store.write_arrays(weights_name(key), weights)
        write_images(self._store, images)
        return ModelRecord(backbone.title, key, backbone=backbone, note=chosen.note)
