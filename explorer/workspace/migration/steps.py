"""The order of a migration, and the file that lets a killed one start again."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from explorer.data.image_set import ImageSet
from explorer.data.labels.summary import describe_leak, image_changes
from explorer.errors import UserError
from explorer.storage.progress import Track
from explorer.storage.store import FORMAT_VERSION, Damaged, ReadOnly, Store
from explorer.workspace.building.data_location import locate_photos
from explorer.workspace.building.head_chooser import AMONG_ALL
from explorer.workspace.building.options import BuildOptions
from explorer.workspace.building.presets import SAMPLE
from explorer.workspace.building.scan import Scan
from explorer.workspace.building.shipping import SHIPPED
from explorer.workspace.manifest import (
    IMAGES,
    MANIFEST,
    Manifest,
    StoredOptions,
    images_key,
    not_a_workspace,
    read_images,
    write_images,
)
from explorer.workspace.migration import old_files, old_images, old_keys
from explorer.workspace.migration.old_manifest import EARLIER_MODEL_NOTE, OldWorkspace
from explorer.workspace.names.notices import carry_names, fit_named_banks
from explorer.workspace.workspace import Workspace

# Holds the old manifest and images until all is done. Every attempt starts from those.
UNDER_WAY = "migrating.json"
REPORT = "migrated.json"


def is_outdated(store: Store) -> bool:
    """Return whether this workspace has to be migrated before it is used."""
    return store.has(UNDER_WAY) or store.format_of(MANIFEST) in range(1, FORMAT_VERSION)


def migration_report(store: Store) -> list[str]:
    """Return what changed when this workspace was migrated, if it was."""
    return store.read_optional(REPORT, "lines", [])


@dataclass(frozen=True)
class Migration:
    """The updating of one workspace, whose two halves stand either side of an ordinary opening."""

    old: OldWorkspace
    track: Track

    @classmethod
    def begin(cls, store: Store, options: BuildOptions, track: Track) -> Self:
        """Rewrite the workspace's files, so that it opens like any other."""
        if not store.writable:
            raise ReadOnly(
                f"{store.root} was made by an earlier release and has to be updated once, but it "
                "is read-only; open a copy in a folder that you can write to."
            )
        old = _originals(store)
        if old.version == 2:
            # Its results keep their names, so only these two files change.
            if store.format_of(MANIFEST) == 2:
                if old.images:
                    write_images(store, old.images)
                store.write_json(MANIFEST, old.manifest.to_json(old.images_key))
            _adopt_present_reading(store, old, track)
            return cls(old, track)

        manifest = replace(old.manifest, model=old.present_model())
        old_files.drop_outdated(store)
        if (was := old.manifest.model.backbone) and (backbone := manifest.model.backbone):
            store.rename(was.head_file, backbone.head_file)
            store.rename(was.weights_file, backbone.weights_file)
        old_files.add_checksums(store, track)
        old_files.complete_registered(store)
        if not old.images:
            # Opening makes a lost list again, and checks it against this key.
            store.remove(IMAGES)
            key = old.images_key or _usual_images_key(store, manifest)
            store.write_json(MANIFEST, manifest.to_json(key))
            return cls(old, track)

        _write(store, manifest, old.images)
        before = Workspace(store.root)
        manifest, images = old_images.widened(store, manifest, old.images)
        _write(store, manifest, images)
        old_images.cut_shards_again(before, Workspace(store.root))
        # The shipped checks and names describe the shipped banks, which names then follow.
        if old.keeps_embeddings and not manifest.model.shipped:
            old_keys.rekey_results(Workspace(store.root), old.images)
        if old.first_readers:
            _write(store, *_read_again(store, old, manifest, images, options, track))
        return cls(old, track)

    def finish(self, workspace: Workspace) -> str:
        """Carry names over to their concepts, drop stale results, and return what has changed."""
        store = workspace.store
        lines = _describe(self.old, workspace)
        if self.old.version == 1:
            lines += old_files.widen_imports(store, list(workspace.images.classes))
            classes = (self.old.images or workspace.images).classes
            old_files.complete_names(store, list(classes), workspace.manifest.model.network)
        fit_named_banks(workspace, self.track)
        lines += carry_names(workspace)
        if self.old.version == 1:
            old_keys.drop_stale_results(workspace)
            _adopt_present_reading(store, self.old, self.track)
        workspace.embeddings.drop_unused()
        # Concepts no longer have colours of their own.
        store.remove("colours")
        store.write_json(REPORT, {"lines": lines})
        store.remove(UNDER_WAY)
        return "\n".join(lines)


def _adopt_present_reading(store: Store, old: OldWorkspace, track: Track) -> None:
    """If the files cannot be read now, opening the workspace says so."""
    with suppress(UserError):
        old_images.adopt_present_reading(store, old.keeps_split, track)


def _originals(store: Store) -> OldWorkspace:
    if store.has(UNDER_WAY):
        return OldWorkspace.from_json(**store.read_json(UNDER_WAY))
    originals: dict[str, Any] = {
        "manifest": store.read_json(MANIFEST),
        "images": None,
        "version": store.format_of(MANIFEST),
    }
    with suppress(FileNotFoundError, Damaged):
        originals["images"] = store.read_json(IMAGES)
    try:
        old = OldWorkspace.from_json(**originals)
    except (AttributeError, KeyError, TypeError) as error:
        raise not_a_workspace(store) from error
    store.write_json(UNDER_WAY, originals, indent=None)
    return old


def _read_again(
    store: Store,
    old: OldWorkspace,
    manifest: Manifest,
    images: ImageSet,
    options: BuildOptions,
    track: Track,
) -> tuple[Manifest, ImageSet]:
    """Without a fingerprint, the manifest has the workspace built again from the user's files."""
    place, scan = manifest.photos, Scan(store, track)
    labelling = old_images.settled(
        replace(manifest.labelling or StoredOptions(), fingerprint=""), images
    )
    if manifest.source == "data":
        place, labelling = locate_photos(
            store, replace(manifest, labelling=labelling), options, track
        )
    manifest = replace(manifest, photos=place, labelling=labelling)
    if manifest.model.edits:
        return manifest, old_images.decoded_again(store, manifest, images, scan)
    if old.trained_here:
        return old_images.with_trained_head(store, manifest, images, scan)
    return manifest, images


def _usual_images_key(store: Store, manifest: Manifest) -> str:
    """That of the built-in images. A user's are listed again whatever the key."""
    is_sample = manifest.source == "sample" and not manifest.labelling
    return images_key(
        SAMPLE.images(store.root / manifest.photos) if is_sample else read_images(SHIPPED)
    )


def _write(store: Store, manifest: Manifest, images: ImageSet) -> None:
    write_images(store, images)
    manifest.write(store)


def _describe(old: OldWorkspace, workspace: Workspace) -> list[str]:
    """What is different now, in sentences."""
    model = workspace.manifest.model
    lines = [
        f"{workspace.folder} was updated to this release. Its names, imports and edits are kept, "
        "and any result that has changed is computed again when it is needed."
    ]
    if old.version > 1:
        return lines
    if old.images:
        lines += image_changes(old.images, workspace.images)
    if model.covered:
        lines.append(f"{AMONG_ALL} `build --only-classes` restricts them as before.")
    if leak := describe_leak(workspace.images):
        lines.append(leak)
    if old.squeezed:
        lines.append(f"Photos are now prepared like this: {model.preprocessing.describe()}.")
    if old.squeezed and old.keeps_embeddings:
        lines.append(
            "The module is not stored, so the embeddings made from a 224 px crop stay until "
            "build_workspace is called with it and retrain=True."
        )
    if old.first_readers and model.edits:
        lines.append("An edited model keeps the classes and the split that it was edited on.")
    elif old.first_readers and old.trained_here:
        kept = model.key == old.manifest.model.key
        lines.append(
            "The head is kept, and none of its training images is held out."
            if kept
            else "The head was made again, since its images or labels have changed."
        )
    if model.description == EARLIER_MODEL_NOTE:
        lines.append(EARLIER_MODEL_NOTE)
    return lines
