"""Making a workspace from any model and any images, and keeping it in step with the images."""

from dataclasses import replace
from typing import Any

from explorer.data.image_set import ImageSet
from explorer.data.labels.spelling import label_key, some
from explorer.data.labels.title_files import titles_for
from explorer.errors import UserError
from explorer.models.loading.choice import ModelChoice
from explorer.models.training.recipe import RESNET50
from explorer.option_names import option
from explorer.setup.head_chooser import Chosen, choose_head, training_images
from explorer.setup.head_plan import HeadPlan
from explorer.setup.request import Request
from explorer.setup.scan import Scan
from explorer.setup.text_head import with_text_head
from explorer.setup.user_images import UserImages, listed
from explorer.storage.progress import Track
from explorer.storage.store import Store, make_key
from explorer.storage.task_runner import run_tasks
from explorer.storage.tasks import remaining
from explorer.workspace.embeddings import Embeddings
from explorer.workspace.manifest import (
    MAYBE_TRAINED_ON,
    UNSCORED,
    Backbone,
    Caveat,
    HeadKind,
    Labelling,
    Manifest,
    ModelRecord,
    Settings,
    SourceKind,
    write_images,
)
from explorer.workspace.model import Model
from explorer.workspace.photos import Photos
from explorer.workspace.trained_weights import has_weights, write_on_backbone


def plan_head(store: Store, backbone: Backbone, data: UserImages, labelling: Labelling) -> HeadPlan:
    """The plan, once the classes that its head could not have learnt are left out of `data`."""
    asked, only_classes = labelling.head, labelling.only_classes
    plan = HeadPlan(store, backbone, data.images, asked, data.untrained, only_classes)
    if unusable := [c for c in data.untrained if not (plan.keeps_own and c in plan.matches)]:
        data.leave_out(unusable)
        return HeadPlan(store, backbone, data.images, asked, (), only_classes)
    return plan


def fingerprint(backbone: Backbone, images: ImageSet) -> str:
    """A hash of all that a workspace is built from."""
    return make_key(backbone.key, backbone.names_key, images.contents, images.names)


class Builder:
    """The model is the one requested, or else the existing workspace's, or else ResNet-50."""

    def __init__(
        self, store: Store, existing: Manifest | None, request: Request, track: Track
    ) -> None:
        self._store, self._existing, self._request, self._track = store, existing, request, track
        self._choice, self._may_replace = request.model, request.retrain

    def build(
        self, source: SourceKind, place: str, labelling: Labelling, settings: Settings
    ) -> None:
        """`place` is the images' folder, as the manifest will hold it."""
        root, scan = self._store.root / place, Scan(self._store, self._track)
        labelling = self._as_asked(labelling)
        data = listed(source, root, labelling, scan)
        labelling = self._with_titles(labelling, data.images)
        backbone = self._backbone(Photos(root, data.decoded(None)))
        if backbone.is_zero_shot:
            backbone = with_text_head(self._store, backbone, data.images, labelling)
        earlier_choice = labelling.head if self._is_known(backbone) else None
        usual: HeadKind | None = "own" if backbone.is_zero_shot else None
        labelling = replace(labelling, head=self._request.head or earlier_choice or usual)
        plan = plan_head(self._store, backbone, data, labelling)
        images = data.decoded(plan)
        labelling = replace(labelling, fingerprint=fingerprint(backbone, images))
        old = self._whole(backbone)
        if old and not (old.labelling and old.labelling.gives_same_as(labelling)):
            old = None
        if self._request.builds or not old:
            self._tell(data.describe(images.decoding), backbone, plan)
        scan.save(data.listing.skipped)
        if old:
            if (known := old.model.backbone) and known.code != backbone.code:
                old = replace(old, model=replace(old.model, backbone=backbone))
            if (current := replace(old, photos=place, labelling=labelling)) != self._existing:
                current.write(self._store)
            return

        chosen = self._head(Photos(root, images), backbone, plan)
        if chosen.predicted is not None:
            data.group_by(chosen.classes, chosen.predicted.tolist())
        photos = Photos(root, data.decoded(plan))
        model = replace(self._save(photos, backbone, plan, chosen), caveats=_caveats(data, plan))
        Manifest(source, place, model, settings, labelling).write(self._store)

    def _as_asked(self, labelling: Labelling) -> Labelling:
        """What the request leaves unsaid stays as it was."""
        request, choice = self._request, self._choice
        is_zero_shot = choice.zero_shot or not choice.given
        asked: dict[str, Any] = {
            "pixel_range": request.pixel_range and list(request.pixel_range),
            "only_classes": request.only_classes,
            "upright": request.upright,
            "prompts": list(choice.prompts) or None,
            "candidates": (list(choice.class_names) or None) if is_zero_shot else [],
        }
        return replace(
            labelling, **{name: each for name, each in asked.items() if each is not None}
        )

    def _with_titles(self, labelling: Labelling, images: ImageSet) -> Labelling:
        names, asked = [*images.classes, *labelling.candidates], self._request.titles
        if asked and not set(map(label_key, asked)) & set(map(label_key, names)):
            raise UserError(
                f"{option('--titles')} names none of the classes, such as {some(names)}; put "
                "the class first in each row, and its title second."
            )
        return replace(
            labelling, titles=titles_for(list(dict.fromkeys(names)), asked or labelling.titles)
        )

    def _tell(self, about_data: list[str], backbone: Backbone, plan: HeadPlan) -> None:
        lines = [
            *about_data,
            " ".join([f"Model: {backbone.title}.", *backbone.notes]),
            f"Preprocessing: {backbone.preprocessing.describe()}.",
            f"Head: {plan.describe()}",
        ]
        if self._finetunes(backbone):
            lines.append("Finetuning: the upper layers are trained together with that head.")
        self._request.tell("\n".join(lines))

    def _is_known(self, backbone: Backbone) -> bool:
        """Whether the workspace has this network already, with the same names for its outputs."""
        known = self._existing and self._existing.model.backbone
        return bool(known and known.head_file == backbone.head_file)

    def _whole(self, backbone: Backbone) -> Manifest | None:
        """The existing manifest, unless its head or its trained layers have to be made again."""
        old = self._existing
        if not old or bool(old.model.recipe) != self._finetunes(backbone):
            return None
        return old if has_weights(self._store, old.model) else None

    def _finetunes(self, backbone: Backbone) -> bool:
        """A workspace remembers that it was finetuned, until its model is replaced."""
        was = self._existing and self._existing.model.recipe and self._is_known(backbone)
        return self._choice.finetune or bool(was and not self._may_replace)

    def _backbone(self, photos: Photos) -> Backbone:
        known = self._existing.model.backbone if self._existing else None
        if not self._choice.given and not (known and known.is_zero_shot):
            self._choice.refuse_orphans()
        if known and not self._choice.given:
            return known
        from explorer.setup.backbones import adopt

        choice = self._choice if self._choice.given else ModelChoice(spec=RESNET50)
        backbone = adopt(self._store, choice, photos, None if self._may_replace else known)
        if self._existing and not self._may_replace and (not known or known.key != backbone.key):
            raise UserError(
                f"{self._store.root} holds another model ({self._existing.model.base}), or "
                f"prepares its input differently; add {option('--retrain')} to replace it, or "
                f"choose another folder with {option('-w')}."
            )
        return backbone

    def _head(self, photos: Photos, backbone: Backbone, plan: HeadPlan) -> Chosen:
        if not self._store.writable:
            raise UserError(
                f"{self._store.root} is read-only, and its images, labels or head are not what it "
                "was built from; copy it to a folder that you can write to."
            )
        images, finetunes = photos.images, self._finetunes(backbone)
        if finetunes and (
            not images.labelled or (images.outputs.exclusive and len(images.classes) < 2)
        ):
            raise UserError(
                "Finetuning needs labelled images of two classes or more; drop "
                f"{option('--finetune')}."
            )
        if finetunes or not plan.keeps_own:
            training_images(photos.images)  # refuses before the embedding, not after it
        model = Model(self._store, ModelRecord(backbone.title, "", backbone=backbone))
        embeddings = Embeddings(self._store, photos, model)
        tasks = embeddings.tasks(range(len(photos.images.names)))
        run_tasks(remaining(tasks), "Embedding images", self._track)
        return choose_head(plan, photos.images, embeddings)

    def _save(
        self, photos: Photos, backbone: Backbone, plan: HeadPlan, chosen: Chosen
    ) -> ModelRecord:
        if self._finetunes(backbone):
            from explorer.setup.finetuning import finetune

            images = training_images(photos.images)
            photos = replace(photos, preprocessing=backbone.preprocessing)
            record = finetune(self._store, photos, backbone, chosen.head, images, self._track)
            if not plan.keeps_own:
                why = f"{plan.why_new} the head is new."
                record = replace(record, description=f"{record.description} {why}")
        else:
            key = write_on_backbone(self._store, backbone, chosen.head, {})
            record = ModelRecord(
                backbone.title,
                key,
                backbone=backbone,
                head_origin="own" if plan.keeps_own else "new",
                description=chosen.note,
                covered=list(chosen.covered),
            )
        write_images(self._store, replace(photos.images, classes=chosen.classes))
        return record


def _caveats(data: UserImages, plan: HeadPlan) -> tuple[Caveat, ...]:
    leak = data.caveats(own_model=False)
    caveats = [Caveat(UNSCORED, leak)] if leak else []
    if data.caveats(own_model=plan.is_users) != leak:
        caveats.append(MAYBE_TRAINED_ON)
    return tuple(caveats)
