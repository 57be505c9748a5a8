"""The order of a migration, and the file that lets a killed one start again."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from explorer.data.image_set import ImageSet
from explorer.errors import UserError
from explorer.setup.given_data import locate_photos
from explorer.setup.migration import old_files, old_keys, old_scope, relisting
from explorer.setup.migration.old_manifest import OldWorkspace
from explorer.setup.migration.report import describe_migration
from explorer.setup.presets import SAMPLE
from explorer.setup.request import Request
from explorer.setup.scan import Scan
from explorer.setup.shipping import SHIPPED
from explorer.storage.progress import Track
from explorer.storage.store import FORMAT_VERSION, Damaged, ReadOnly, Store
from explorer.workspace.manifest import (
    IMAGES,
    MANIFEST,
    Labelling,
    Manifest,
    images_key,
    not_a_workspace,
    read_images,
    write_images,
)
from explorer.workspace.names.notices import carry_names, fit_named_banks
from explorer.workspace.workspace import Workspace

# Holds the old manifest and images until all is done. Every attempt starts from those.
UNDER_WAY = "migrating.json"
REPORT = "migrated.json"


def is_outdated(store: Store) -> bool:
    return store.has(UNDER_WAY) or store.format_of(MANIFEST) in range(1, FORMAT_VERSION)


def migration_report(store: Store) -> list[str]:
    """What changed when this workspace was migrated, if it was."""
    return store.read_optional(REPORT, "lines", [])


@dataclass(frozen=True)
class Migration:
    """`begin` leaves a workspace that opens like any other, and `finish` follows that opening."""

    old: OldWorkspace
    track: Track

    @classmethod
    def begin(cls, store: Store, options: Request, track: Track) -> Self:
        if not store.writable:
            raise ReadOnly(
                f"{store.root} was made by an earlier release and has to be updated once, but it "
                "is read-only; open a copy in a folder that you can write to."
            )
        old = _originals(store)
        if old.version == 2:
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
        manifest, images = old_scope.widened(store, manifest, old.images)
        _write(store, manifest, images)
        old_scope.cut_shards_again(before, Workspace(store.root))
        # The shipped checks and names describe the shipped banks, which names then follow.
        if old.keeps_embeddings and not manifest.model.shipped:
            old_keys.rekey_results(Workspace(store.root), old.images)
        if old.first_readers:
            _write(store, *_read_again(store, old, manifest, images, options, track))
        return cls(old, track)

    def finish(self, workspace: Workspace) -> str:
        """What has changed, once names have followed their concepts and stale results are gone."""
        store = workspace.store
        lines = describe_migration(self.old, workspace)
        if self.old.version == 1:
            lines += old_files.widen_imports(store, list(workspace.images.classes))
            classes = (self.old.images or workspace.images).classes
            old_files.complete_names(store, list(classes), workspace.manifest.model.network)
        fit_named_banks(workspace, self.track)
        lines += carry_names(workspace)
        if self.old.version == 1:
            old_keys.drop_stale_results(workspace)
        workspace.embeddings.drop_unused()
        _adopt_present_reading(store, self.old, self.track)
        store.write_json(REPORT, {"lines": lines})
        store.remove(UNDER_WAY)
        return "\n".join(lines)


def _adopt_present_reading(store: Store, old: OldWorkspace, track: Track) -> None:
    """If the files cannot be read now, opening the workspace says so."""
    with suppress(UserError):
        relisting.adopt_present_reading(store, old.keeps_split, track)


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
    options: Request,
    track: Track,
) -> tuple[Manifest, ImageSet]:
    """Without a fingerprint, the manifest has the workspace built again from the user's files."""
    place, scan = manifest.photos, Scan(store, track)
    labelling = relisting.settled(
        replace(manifest.labelling or Labelling(), fingerprint=""), images
    )
    if manifest.source == "data":
        place, labelling = locate_photos(
            store, replace(manifest, labelling=labelling), options, track
        )
    manifest = replace(manifest, photos=place, labelling=labelling)
    if manifest.model.edits:
        return manifest, relisting.decoded_again(store, manifest, images, scan)
    if old.trained_here:
        return relisting.with_trained_head(store, manifest, images, scan)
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
