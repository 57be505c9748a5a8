"""The two JSON files that say what a workspace is."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, Self

from explorer import __version__
from explorer.data.image_set import ImageSet
from explorer.errors import UserError
from explorer.models.recipe import Recipe
from explorer.workspace.store import Store

MANIFEST = "workspace.json"
IMAGES = "images.json"


@dataclass(frozen=True)
class Settings:
    """How many of a class's training images the methods use, and their seed."""

    fit_images: int = 60
    crop_images: int = 15
    segment_images: int = 15
    seed: int = 0


@dataclass(frozen=True)
class ModelRecord:
    """`key` hashes the trained weights. `validation` is class-balanced accuracy, by recipe."""

    base: str
    key: str
    recipe: Recipe
    validation: dict[str, float]
    shipped: bool = False


@dataclass(frozen=True)
class Manifest:
    """`photos` is the folder of class folders: absolute, or relative to the workspace."""

    source: Literal["caltech101", "sample"]
    photos: str
    model: ModelRecord
    settings: Settings

    def write(self, store: Store) -> None:
        store.write_json(MANIFEST, {"package_version": __version__, **asdict(self)})

    @classmethod
    def read(cls, store: Store) -> Self:
        content = store.read_json(MANIFEST)
        try:
            model = content["model"] | {"recipe": Recipe(**content["model"]["recipe"])}
            settings = Settings(**content["settings"])
            return cls(content["source"], content["photos"], ModelRecord(**model), settings)
        except (KeyError, TypeError) as error:
            raise UserError(
                f"{store.root / MANIFEST} does not describe a SURF Explorer workspace; choose "
                "another folder with -w."
            ) from error


def manifest_time(folder: Path) -> int:
    """Changes when a workspace is retrained or pointed at other photos."""
    return (folder / MANIFEST).stat().st_mtime_ns if (folder / MANIFEST).is_file() else 0


def write_images(store: Store, images: ImageSet) -> None:
    store.write_json(IMAGES, asdict(images), indent=None)


def read_images(store: Store) -> ImageSet:
    return ImageSet(**store.read_json(IMAGES))
