"""From what the user asked for to an open workspace, creating it if need be."""

from dataclasses import dataclass, replace
from pathlib import Path

from explorer.errors import Unavailable, UserError
from explorer.option_names import option
from explorer.storage.progress import Track, silently
from explorer.storage.store import Damaged, Store
from explorer.storage.task_runner import run_tasks
from explorer.workspace import kinds
from explorer.workspace.building.builder import Builder
from explorer.workspace.building.findings import Findings
from explorer.workspace.building.folder_lock import claimed
from explorer.workspace.building.options import BuildOptions
from explorer.workspace.building.presets import PRESETS
from explorer.workspace.building.recent_workspaces import remember
from explorer.workspace.building.shipping import SHIPPED
from explorer.workspace.manifest import IMAGES, MANIFEST, Manifest, read_images, write_images
from explorer.workspace.migration.steps import Migration, is_outdated
from explorer.workspace.model import check_own_code
from explorer.workspace.names.notices import unusable_files
from explorer.workspace.shards import SCRATCH
from explorer.workspace.workspace import Workspace

_SOURCE_TITLES = {"caltech101": "Caltech-101", "sample": "the drawn sample", "data": "your images"}


@dataclass(frozen=True)
class Opened:
    """A workspace that is ready for use, and what there is to say about opening it.

    Attributes:
        fallback_reasons: Why this is not the data, or the model, that was asked for.
        findings: What was found in building it, unless it was only opened.
    """

    workspace: Workspace
    fallback_reasons: tuple[str, ...] = ()
    findings: Findings | None = None

    @property
    def notices(self) -> list[str]:
        """Return the reasons for any fallback, and a reminder if these are the drawn pictures."""
        manifest, lines = self.workspace.manifest, list(self.fallback_reasons)
        if manifest.source == "sample":
            remedy = f" For the real photos, give {option('--caltech101 PATH')}." if lines else ""
            lines.append(f"Using the built-in drawn sample (model: {manifest.model.base}).{remedy}")
        return lines


def open_workspace(options: BuildOptions, track: Track = silently) -> Opened:
    """Return the workspace that the options name, once it is created, updated or mended."""
    if options.folder and not (
        options.create or options.folder.exists() or options.named_caltech101
    ):
        raise UserError(
            f"There is no workspace in {options.folder}; check the path, or make one with "
            "`surf-explorer build`."
        )
    with claimed(options, track) as store:
        migration = Migration.begin(store, options, track) if is_outdated(store) else None
        existing = Manifest.read(store) if store.has(MANIFEST) else None
        if existing:
            check_agreement(store, existing, options)
            existing = _with_sound_images(store, existing, options)
            if existing.model.edits or not options.changes_model:
                check_own_code(store, existing.model, options.tell, options.may_be_earlier)
        if options.attached is not None:
            from explorer.workspace.building.backbones import attach

            attach(store.root, options.attached, options.attached_transform)
        store.discard_damaged(f"{kinds.WEIGHTS.folder}/*.safetensors", kinds.TRAINING.pattern)
        opened = _open_or_fall_back(store, existing, options, track)
        if migration:
            options.tell(migration.finish(opened.workspace))
    if not existing and opened.workspace.folder == store.root:
        options.tell(f"Made a new workspace of {subject(opened.workspace.manifest)}: {store.root}")
    for problem in unusable_files(opened.workspace):
        options.tell(problem)
    return opened


def subject(manifest: Manifest) -> str:
    """Return what a workspace is of, such as "Caltech-101 with resnet50.a1_in1k"."""
    images = _SOURCE_TITLES[manifest.source]
    if manifest.source == "data" and manifest.labelling:
        table = "" if manifest.labelling.kept else manifest.labelling.table
        images = f"the images in {Path(manifest.photos, table)}"
    return f"{images} with {manifest.model.title}"


def _open_or_fall_back(
    store: Store, existing: Manifest | None, options: BuildOptions, track: Track
) -> Opened:
    """The sample stands in where Caltech-101 was only the default, and cannot be had."""
    builder = Builder(store, existing, options, track)
    try:
        builder.run()
    except Unavailable as error:
        is_default = options.source == "caltech101" and not options.named_caltech101
        if existing or not is_default or options.retrain or options.paper_model:
            raise
        # Kept apart, so that the folder is still free for the real photos.
        folder = store.root / "sample" if options.folder else None
        sample = open_workspace(replace(options, folder=folder, sample=True), track)
        reasons = dict.fromkeys((str(error), *sample.fallback_reasons))
        return replace(sample, fallback_reasons=tuple(reasons))
    return Opened(_finish(store, track), tuple(builder.fallback_reasons), builder.findings)


def _with_sound_images(store: Store, existing: Manifest, options: BuildOptions) -> Manifest:
    """The manifest to go on with, once a lost, damaged or stale list of images is seen to."""
    try:
        read_images(store)
        return existing
    except Damaged:
        if not store.writable or existing.model.edits:
            raise
    options.tell(f"{store.root / IMAGES} is missing, damaged or stale, so it is made again.")
    if existing.labelling:
        # Without its fingerprint, the workspace is built again from the user's files.
        return replace(existing, labelling=replace(existing.labelling, fingerprint=""))
    if existing.model.shipped:
        store.copy_from(SHIPPED, IMAGES)
    else:
        preset = PRESETS[existing.source]
        write_images(
            store, preset.images(store.root / preset.locate(store, existing, options, silently))
        )
    try:
        read_images(store)
    except Damaged as error:
        raise UserError(
            f"The photos have changed since {store.root / IMAGES} was made; restore that file, or "
            f"build in another folder with {option('-w')}."
        ) from error
    return existing


def check_agreement(store: Store, existing: Manifest, options: BuildOptions) -> None:
    """Refuse options that name other images, or another model, than the workspace is of."""
    asked = {
        "caltech101": options.caltech101 or options.paper_model,
        "sample": options.sample,
        "data": options.data,
    }
    if any(given for source, given in asked.items() if source != existing.source):
        raise UserError(
            f"{store.root} is a workspace for {_SOURCE_TITLES[existing.source]}; choose another "
            f"folder with {option('-w')}."
        )
    names = (existing.model.base, existing.model.variant)
    other_model = options.model.given and options.model.spec not in filter(None, names)
    if other_model and (options.paper_model or not existing.model.backbone) and not options.retrain:
        raise UserError(
            f"{store.root} holds the model {existing.model.title}; add {option('--retrain')} to "
            f"replace it, or choose another folder with {option('-w')}."
        )


def _finish(store: Store, track: Track) -> Workspace:
    workspace = Workspace(store.root)
    if tasks := workspace.predictions_plan():
        run_tasks(tasks, "Embedding photos", track)
        store.remove(SCRATCH)
        workspace.embeddings.drop_unused()
    remember(store.root)
    return workspace
