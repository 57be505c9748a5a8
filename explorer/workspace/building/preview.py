"""Reading the images as a build would, without loading a network or making a workspace."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from explorer.data.labels.photo_table import table_csv
from explorer.data.labels.spelling import some
from explorer.errors import UserError
from explorer.option_names import option
from explorer.storage.progress import Track
from explorer.storage.store import Store
from explorer.workspace.building.builder import as_asked, data_findings, with_titles
from explorer.workspace.building.data_location import check_kept_table, is_copied_in, locate_photos
from explorer.workspace.building.findings import Findings
from explorer.workspace.building.opening import check_agreement
from explorer.workspace.building.options import BuildOptions
from explorer.workspace.building.scan import SCAN, Scan
from explorer.workspace.building.user_images import listed
from explorer.workspace.manifest import MANIFEST, Manifest
from explorer.workspace.photos import Photos


@dataclass(frozen=True)
class Preview:
    """What a build would be made from.

    Attributes:
        is_temporary: The photos were unpacked or drawn for this preview, and go with its folder.
    """

    findings: Findings
    photos: Photos
    is_temporary: bool

    def table_for(self, file: Path) -> str:
        """Return the table of the photos, as a CSV to be saved in `file`.

        Temporary photos are first copied to a folder beside it, so that it names files that last.
        """
        root = self.photos.root
        if self.is_temporary:
            root = file.with_name(f"{file.stem}-photos")
            if root.exists():
                raise UserError(
                    f"The table's photos would go to {root}, which is taken; delete it, or give "
                    f"{option('--out')} another name."
                )
            shutil.copytree(self.photos.root, root)
        return table_csv(self.photos.images, root)


def preview(options: BuildOptions, scratch: Path, track: Track) -> Preview:
    """Return what building with these options would read. Only `scratch` is written to.

    It remembers the files' hashes there, so that another preview in the same folder is quick.
    """
    workspace, spare = Store(options.location), Store(scratch)
    existing = Manifest.read(workspace) if workspace.has(MANIFEST) else None
    if existing:
        check_agreement(workspace, existing, options)
        if workspace.has(SCAN) and not spare.has(SCAN):
            spare.copy_from(workspace, SCAN)
    home = workspace if existing and not is_copied_in(options) else spare
    place, stored = locate_photos(home, existing, options, track)
    check_kept_table(home, stored)
    if stored.kept:
        stored = replace(stored, table=str(home.root / stored.table))

    source, root = existing.source if existing else options.source, home.root / place
    data = listed(source, root, as_asked(stored, options), scan := Scan(spare, track))
    with_titles(stored, options, data.images)  # refuses titles that name no class
    scan.save(data.listing.skipped)
    images = data.decoded(None)
    findings = data_findings(data, images)
    if data.untrained:
        left_out = f"Unless the model's own head has them, {some(data.untrained)} are left out."
        findings = replace(findings, about_model=[left_out])
    return Preview(findings, Photos(root, images), is_temporary=root.is_relative_to(scratch))
