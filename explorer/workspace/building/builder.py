"""Making any workspace from its model and its images, and keeping it in step with them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from explorer.data.image_set import ImageSet
from explorer.data.labels.class_titles import titles_for
from explorer.data.labels.spelling import label_key, some
from explorer.data.labels.summary import image_changes
from explorer.errors import UserError
from explorer.models.loading.choice import ModelChoice
from explorer.models.training.recipe import RESNET50
from explorer.option_names import option
from explorer.storage.progress import Track
from explorer.storage.store import Damaged, Store, make_key
from explorer.storage.task_runner import run_tasks
from explorer.storage.tasks import remaining
from explorer.workspace.building import built_in_model
from explorer.workspace.building.data_location import check_kept_table, locate_photos
from explorer.workspace.building.findings import Findings
from explorer.workspace.building.head_chooser import (
    Chosen,
    choose_head,
    training_images,
    with_text_head,
)
from explorer.workspace.building.head_plan import HeadPlan
from explorer.workspace.building.options import BuildOptions
from explorer.workspace.building.presets import PRESETS, Preset
from explorer.workspace.building.scan import Scan, skipped_files
from explorer.workspace.building.shipping import check_photos, copy_shipped_results
from explorer.workspace.building.user_images import UserImages, listed
from explorer.workspace.embeddings import Embeddings
from explorer.workspace.label_decisions import follow_renamed_classes
from explorer.workspace.manifest import (
    MAYBE_TRAINED_ON,
    Backbone,
    Caveat,
    HeadKind,
    Manifest,
    ModelRecord,
    Settings,
    StoredOptions,
    read_images,
    write_images,
)
from explorer.workspace.model import Model
from explorer.workspace.photos import Photos
from explorer.workspace.trained_weights import has_weights, write_on_backbone


class Builder:
    """Brings one workspace in line with the options of a build.

    The model is the one that they name, or else the `existing` workspace's, or else the default
    for its images: a preset's built-in model, or ResNet-50 for a user's own.

    Attributes:
        findings: What `run` found, if it was to build or had to.
        fallback_reasons: Why the model is not the one that was asked for, if it is not.
    """

    def __init__(
        self, store: Store, existing: Manifest | None, options: BuildOptions, track: Track
    ) -> None:
        self._store, self._existing, self._options, self._track = store, existing, options, track
        self._source = existing.source if existing else options.source
        self._choice, self._may_replace = options.model, options.retrain
        self.findings: Findings | None = None
        self.fallback_reasons: list[str] = []

    def run(self) -> None:
        """Leave the workspace with a model and a list of images, making only what has changed."""
        existing, preset = self._existing, PRESETS.get(self._source)
        place, stored = locate_photos(self._store, existing, self._options, self._track)
        if existing and existing.model.edits:
            self._check_edit_is_kept()
            self._follow_photos(existing, place)
        elif preset and self._wants_built_in(stored):
            self._build_built_in(preset, place)
        elif not existing or self._options.changes_model or self._needs_repair(existing):
            self._build_on_backbone(place, stored, preset.other_settings if preset else None)
        elif preset:
            self._follow_photos(existing, place)
        else:
            self._follow_data(existing, replace(existing, photos=place, labelling=stored))
        if preset and preset.is_shipped:
            copy_shipped_results(self._store)
        if self._options.builds and not self.findings:
            found = Findings.of_images(read_images(self._store))
            title = Manifest.read(self._store).model.title
            self._tell(replace(found, skipped=skipped_files(self._store)), [f"Model: {title}."])

    def _write(self, manifest: Manifest, images: ImageSet) -> None:
        """The one place where a build changes what a workspace is of."""
        before = None
        with suppress(Damaged):
            before = read_images(self._store) if self._existing else None
        if before:
            follow_renamed_classes(self._store, before, images)
        write_images(self._store, images)
        manifest.write(self._store)

    def _tell(self, findings: Findings, about_model: list[str]) -> None:
        self.findings = replace(findings, about_model=about_model)
        self._options.tell(str(self.findings))

    # A workspace that keeps its model and its images.

    def _needs_repair(self, existing: Manifest) -> bool:
        is_unlisted = existing.labelling is not None and not existing.labelling.fingerprint
        return is_unlisted or not has_weights(self._store, existing.model)

    def _check_edit_is_kept(self) -> None:
        options = self._options
        changes = (options.retrain, options.task, options.head, options.reading_flags)
        if any(changes) or options.model != ModelChoice() or options.only_classes is not None:
            raise UserError(
                f"{self._store.root} holds an edited model, which building again would undo; "
                "change the original workspace, and edit that anew."
            )

    def _follow_photos(self, existing: Manifest, place: str) -> None:
        """Point the workspace at this folder, provided that all its images are there, unchanged."""
        root = self._store.root / place
        if not root.is_dir():
            raise UserError(
                f"{root} is not there; if the images have moved, point to them with "
                f"{option('--data')} and the same {option('-w')}."
            )
        if existing.photos != place:
            check_photos(root, read_images(self._store))
            replace(existing, photos=place).write(self._store)

    def _follow_data(self, existing: Manifest, asked: Manifest) -> None:
        """Say if the user's files have changed. `asked` has the place and options now given."""
        assert existing.labelling
        assert existing.model.backbone
        store = self._store
        try:
            now = listed_now(store, asked, Scan(store, self._track))[1]
            is_same = fingerprint(existing.model.backbone, now) == existing.labelling.fingerprint
            changes = [] if is_same else image_changes(read_images(store), now)
        except UserError as error:
            if not (store.root / asked.photos).exists():
                raise
            changes = [str(error)]
        if changes and asked != existing:
            raise UserError(
                f"These are not the images and labels that {store.root} was built from. "
                f"{' '.join(changes)} Use `surf-explorer build` to change it, or choose another "
                f"{option('-w')}."
            )
        if changes:
            self._options.tell(
                "The data no longer reads as it did when this workspace was built. "
                f"{' '.join(changes)} It stays as it was until you run `surf-explorer build`."
            )
        elif asked != existing:
            asked.write(store)

    # A preset with its built-in model.

    def _wants_built_in(self, stored: StoredOptions) -> bool:
        is_replaced = self._may_replace and self._choice.given
        has_own_model = self._existing and self._existing.model.backbone and not is_replaced
        return self._options.built_in_model and not (stored.table or has_own_model)

    def _build_built_in(self, preset: Preset, place: str) -> None:
        store, existing, retrain = self._store, self._existing, self._options.retrain
        base, reason = built_in_model.choose_base(preset, existing, self._options)
        if reason:
            self.fallback_reasons.append(reason)
        if existing and not built_in_model.needs_model(
            store, preset, existing.model, base, retrain
        ):
            self._follow_photos(existing, place)
            return
        if built_in_model.is_shipped(preset, base) and not (existing or retrain):
            contents = built_in_model.shipped_contents(store, place)
        elif preset.trained and not (existing or retrain):
            contents = built_in_model.trained_contents(store, preset, place, base)
        else:
            contents = built_in_model.train_built_in(store, preset, place, base, self._track)
        self._write(*contents)

    # Any images with a published network, or the user's own.

    def _build_on_backbone(
        self, place: str, stored: StoredOptions, settings: Settings | None
    ) -> None:
        store, root = self._store, self._store.root / place
        check_kept_table(store, stored)
        stored, scan = as_asked(stored, self._options), Scan(store, self._track)
        data = listed(self._source, root, stored, scan)
        stored = with_titles(stored, self._options, data.images)
        backbone = self._backbone(Photos(root, data.decoded(None)), data.untrained)
        if backbone.is_zero_shot:
            backbone = with_text_head(store, backbone, data.images, stored)
        earlier_choice = stored.head if self._is_known(backbone) else None
        usual: HeadKind | None = "own" if backbone.is_zero_shot else None
        stored = replace(stored, head=self._options.head or earlier_choice or usual)
        plan = plan_head(store, backbone, data, stored)
        images = data.decoded(plan)
        stored = replace(stored, fingerprint=fingerprint(backbone, images))
        kept = self._still_right(backbone, stored)
        if self._options.builds or not kept:
            self._tell(data_findings(data, images), self._describe_model(backbone, plan))
        scan.save(data.listing.skipped)

        if kept:
            model = replace(kept.model, caveats=self._caveats(images, plan))
            if model.backbone and model.backbone.code != backbone.code:
                model = replace(model, backbone=backbone)
            current = replace(kept, photos=place, model=model, labelling=stored)
            before = read_images(store)
            if (after := before.with_details_of(images)) != before or current != kept:
                self._write(current, after)
            return

        old = self._existing and self._existing.labelling
        if old and old.gives_same_as(stored) and not plan.keeps_own:
            # The data is as it was, so a head that is trained again gets the same split.
            images = read_images(store).with_details_of(images)
        chosen = self._head(Photos(root, images), backbone, plan)
        if chosen.predicted is not None:
            data.group_by(chosen.classes, chosen.predicted.tolist())
            images = data.decoded(plan)
        photos = Photos(root, images)
        model = replace(
            self._model(photos, backbone, plan, chosen), caveats=self._caveats(images, plan)
        )
        settings = settings or Settings.for_classes(len(chosen.classes))
        self._write(
            Manifest(self._source, place, model, settings, stored),
            replace(photos.images, classes=chosen.classes),
        )

    def _caveats(self, images: ImageSet, plan: HeadPlan) -> tuple[Caveat, ...]:
        caveats = list(Findings.of_images(images).caveats)
        is_our_split = self._source in PRESETS or images.held_out_chosen_here
        if plan.is_users and images.labelled and is_our_split:
            caveats.append(MAYBE_TRAINED_ON)
        return tuple(caveats)

    def _describe_model(self, backbone: Backbone, plan: HeadPlan) -> list[str]:
        lines = [
            " ".join([f"Model: {backbone.title}.", *backbone.notes]),
            f"Preprocessing: {backbone.preprocessing.describe()}.",
            f"Head: {plan.describe()}",
        ]
        if self._finetunes(backbone):
            lines.append("Finetuning: the upper layers are trained together with that head.")
        return lines

    def _is_known(self, backbone: Backbone) -> bool:
        """Whether the workspace has this network already, with the same names for its outputs."""
        known = self._existing and self._existing.model.backbone
        return bool(
            known and (known.head_file == backbone.head_file or _same_code(known, backbone))
        )

    def _still_right(self, backbone: Backbone, stored: StoredOptions) -> Manifest | None:
        """The existing manifest, unless its head or its trained layers have to be made again."""
        old = self._existing
        if not (old and old.labelling and old.labelling.gives_same_as(stored)):
            return None
        if bool(old.model.recipe) != self._finetunes(backbone):
            return None
        return old if has_weights(self._store, old.model) else None

    def _finetunes(self, backbone: Backbone) -> bool:
        """A workspace remembers that it was finetuned, until its model is replaced."""
        was = self._existing and self._existing.model.recipe and self._is_known(backbone)
        return self._choice.finetune or bool(was and not self._may_replace)

    def _backbone(self, photos: Photos, untrained: Sequence[str]) -> Backbone:
        known = self._existing.model.backbone if self._existing else None
        if not self._choice.given and not (known and known.is_zero_shot):
            self._choice.refuse_orphans()
        if known and not known.code and not self._choice.given:
            return known
        from explorer.workspace.building.backbones import adopt, with_current_code

        if known and not self._choice.given:
            return with_current_code(self._store, known, photos)
        choice = self._choice if self._choice.given else ModelChoice(spec=RESNET50)

        def trains_head(given: Backbone) -> bool:
            plan = HeadPlan(self._store, given, photos.images, self._options.head, untrained)
            return not plan.keeps_own

        kept = None if self._may_replace else known
        backbone = adopt(self._store, choice, photos, kept, trains_head)
        is_same = known and (known.key == backbone.key or _same_code(known, backbone))
        if self._existing and not (self._may_replace or is_same):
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

    def _model(
        self, photos: Photos, backbone: Backbone, plan: HeadPlan, chosen: Chosen
    ) -> ModelRecord:
        if self._finetunes(backbone):
            from explorer.workspace.building.training import finetune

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
        return record


def _same_code(known: Backbone, backbone: Backbone) -> bool:
    """A user's function stays the workspace's model, even when it returns new weights."""
    return bool(known.code) and known.code == backbone.code


def as_asked(stored: StoredOptions, options: BuildOptions) -> StoredOptions:
    """Return the stored options with what is now said of the pixels and the model's outputs."""
    choice = options.model
    is_zero_shot = choice.zero_shot or not choice.given
    asked: dict[str, Any] = {
        "pixel_range": options.pixel_range and list(options.pixel_range),
        "only_classes": options.only_classes,
        "upright": options.upright,
        "prompts": list(choice.prompts) or None,
        "candidates": (list(choice.class_names) or None) if is_zero_shot else [],
    }
    return replace(stored, **{name: each for name, each in asked.items() if each is not None})


def with_titles(stored: StoredOptions, options: BuildOptions, images: ImageSet) -> StoredOptions:
    """Return the stored options with a readable title for each class that has been given one."""
    names, asked = [*images.classes, *stored.candidates], options.titles
    if asked and not set(map(label_key, asked)) & set(map(label_key, names)):
        raise UserError(
            f"{option('--titles')} names none of the classes, such as {some(names)}; put "
            "the class first in each row, and its title second."
        )
    return replace(stored, titles=titles_for(list(dict.fromkeys(names)), asked or stored.titles))


def plan_head(
    store: Store, backbone: Backbone, data: UserImages, stored: StoredOptions
) -> HeadPlan:
    """Return the plan for the head, and leave out of `data` the classes that it cannot learn."""
    asked, only_classes = stored.head, stored.only_classes
    plan = HeadPlan(store, backbone, data.images, asked, data.untrained, only_classes)
    if unusable := [c for c in data.untrained if not (plan.keeps_own and c in plan.matches)]:
        data.leave_out(unusable)
        return HeadPlan(store, backbone, data.images, asked, (), only_classes)
    return plan


def listed_now(store: Store, manifest: Manifest, scan: Scan) -> tuple[UserImages, ImageSet]:
    """Return the user's files as they read now, and the images that a build would start from."""
    assert manifest.labelling
    assert manifest.model.backbone
    data = listed(manifest.source, store.root / manifest.photos, manifest.labelling, scan)
    return data, data.decoded(plan_head(store, manifest.model.backbone, data, manifest.labelling))


def fingerprint(backbone: Backbone, images: ImageSet) -> str:
    """Return a hash of all that a workspace is built from."""
    return make_key(backbone.key, backbone.names_key, images.contents, images.names)


def data_findings(data: UserImages, images: ImageSet) -> Findings:
    """Return what was found in the `data`, whose decoded images these are."""
    return Findings.of_images(images).with_listing(data.listing, data.describe(images.decoding))
