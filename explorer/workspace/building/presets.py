"""The two image sets that come with the app: where their photos are, and how they are split."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from explorer.data.datasets import caltech101
from explorer.data.image_set import ImageSet, split_folders
from explorer.errors import UserError
from explorer.models.training.recipe import HEAD_ONLY, PAPER, Recipe
from explorer.option_names import option
from explorer.paths import ASSETS, data_folder
from explorer.storage.progress import Track
from explorer.storage.store import Store
from explorer.workspace.building.options import BuildOptions
from explorer.workspace.manifest import Manifest, Settings, SourceKind

SAMPLE_PHOTOS = "photos"
# Crops are the slowest part of the sample's build, so it takes few.
_FEW_CROPS = Settings(crop_images=4, segment_images=4)


@dataclass(frozen=True, kw_only=True)
class Preset:
    """What stands in for `--data`, and for `--model` unless that is given.

    Attributes:
        locate: Fetches or draws the photos. Returns their folder, as the manifest will hold it.
        recipe: How ResNet-50 is trained on them.
        settings: Those of that built-in model. Any other gets `other_settings`.
        tables: The label table of each task besides classes.
        is_shipped: `assets/` holds that model and its results. If not, the tiny network may stand
            in for it offline.
        trained: Has a folder for each base, with the weights that its recipe gave and the results
            that the first page shows. A new workspace starts from those.
    """

    source: SourceKind
    locate: Callable[[Store, Manifest | None, BuildOptions, Track], str]
    images: Callable[[Path], ImageSet]
    recipe: Recipe
    settings: Settings
    other_settings: Settings
    tables: Mapping[str, str] = field(default_factory=dict)
    is_shipped: bool = False
    trained: Path | None = None


def _locate_caltech101(
    store: Store, existing: Manifest | None, options: BuildOptions, track: Track
) -> str:
    if existing and not options.caltech101 and Path(existing.photos).is_dir():
        return existing.photos
    downloads = data_folder() / "downloads"
    if named := options.named_caltech101:
        return str(caltech101.locate(named, downloads).resolve())
    if existing and not Path(existing.photos).is_relative_to(downloads.resolve()):
        raise UserError(
            f"The photos are no longer in {existing.photos}; point to them with "
            f"{option('--caltech101')}."
        )
    return str(caltech101.download(downloads).resolve())


def _caltech101_images(root: Path) -> ImageSet:
    return split_folders(root, caltech101.class_names(root), hold_out={caltech101.HELICOPTER})


def _locate_sample(
    store: Store, existing: Manifest | None, options: BuildOptions, track: Track
) -> str:
    for root in [] if existing else track([store.root / SAMPLE_PHOTOS], "Drawing the sample"):
        from explorer.data.datasets.sample import write_sample

        write_sample(root, 60)
    return SAMPLE_PHOTOS


def _sample_images(root: Path) -> ImageSet:
    from explorer.data.datasets.sample import CLASSES

    return split_folders(root, CLASSES)


CALTECH101 = Preset(
    source="caltech101",
    locate=_locate_caltech101,
    images=_caltech101_images,
    recipe=PAPER,
    settings=Settings(segment_images=30, sampled_cells=2000),
    other_settings=Settings(),
    is_shipped=True,
)
SAMPLE = Preset(
    source="sample",
    locate=_locate_sample,
    images=_sample_images,
    recipe=HEAD_ONLY,
    settings=_FEW_CROPS,
    other_settings=_FEW_CROPS,
    tables={"attributes": "parts.csv", "regression": "windows.csv"},
    trained=ASSETS / "sample",
)
PRESETS = {preset.source: preset for preset in (CALTECH101, SAMPLE)}
