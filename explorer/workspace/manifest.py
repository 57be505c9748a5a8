"""The two JSON files that say what a workspace is."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

from explorer import __version__
from explorer.data.image_set import ImageSet
from explorer.data.listing import RULES
from explorer.data.output_types import TaskKind
from explorer.errors import UserError
from explorer.methods.base import SAMPLED_CELLS
from explorer.models.anatomy import RESNET, Anatomy
from explorer.models.preprocessing import BUILT_IN, Preprocessing
from explorer.models.recipe import Recipe
from explorer.storage.store import Damaged, Store, make_key
from explorer.workspace import kinds

MANIFEST = "workspace.json"
IMAGES = "images.json"
_IMAGES_KEY = "images_key"
_REBUILD = "run `surf-explorer build` on this workspace to make it again"

SourceKind: TypeAlias = Literal["caltech101", "sample", "data"]
HeadKind: TypeAlias = Literal["own", "new"]


@dataclass(frozen=True)
class Settings:
    """How many of a class's training images the methods use, and MCD of those images' cells."""

    fit_images: int = 60
    crop_images: int = 15
    segment_images: int = 15
    sampled_cells: int = SAMPLED_CELLS

    def for_key(self) -> dict[str, int]:
        """As format 1 hashed them, with a seed that was always 0, so that its keys stay."""
        values = asdict(self) | {"seed": 0}
        if self.sampled_cells == SAMPLED_CELLS:
            del values["sampled_cells"]
        return values


@dataclass(frozen=True, kw_only=True)
class Backbone:
    """A user's network, which is never changed.

    Attributes:
        key: Hashes all that its embeddings depend on.
        architecture, options: Its name in its library, and the arguments that build it. A live
            module has neither.
        digest, names_key: Hashes of its weights, and of its outputs' names.
        copied: Its weights came from a file, and the workspace has a copy.
        has_head: If not, its head is only a stand-in that marks where the features are.
        notes: What was assumed or left out when it was loaded, in sentences.
    """

    key: str
    title: str
    architecture: str
    digest: str
    copied: bool
    names_key: str
    preprocessing: Preprocessing
    anatomy: Anatomy
    seconds_an_image: float
    bytes_an_image: int
    options: dict[str, Any] = field(default_factory=dict)
    has_head: bool = True
    notes: Sequence[str] = ()

    @property
    def assumptions(self) -> str:
        """The `notes`, and the preprocessing if any of it is a guess."""
        if "assumed" not in self.preprocessing.origin:
            return " ".join(self.notes)
        return " ".join([*self.notes, f"Preprocessing: {self.preprocessing.describe()}."])

    @property
    def head_file(self) -> str:
        return kinds.OWN_HEAD.file(f"{self.key}-{self.names_key}")

    @property
    def weights_file(self) -> str:
        return kinds.BACKBONE.file(self.key)


@dataclass(frozen=True)
class ModelRecord:
    """A user's `backbone` or else a built-in `base`, and the `recipe` by which it was trained here.

    `key` hashes the weights. `validation` is class-balanced accuracy, by recipe. Each of the
    `edits` removed some concepts from the head; the embeddings are still those `embedded_by` the
    model of that key. A `variant` tells a second built-in model from the first on the same base.
    """

    base: str
    key: str
    recipe: Recipe | None = None
    validation: dict[str, float] = field(default_factory=dict)
    shipped: bool = False
    backbone: Backbone | None = None
    note: str = ""
    edits: list[dict[str, Any]] = field(default_factory=list)
    embedded_by: str = ""
    variant: str = ""

    @property
    def name(self) -> str:
        """What `--model` calls it."""
        return self.variant or self.base

    @property
    def title(self) -> str:
        return f"{self.base} ({self.variant})" if self.variant else self.base

    @property
    def as_built_in(self) -> bool:
        """Whether it is one of our own models, as it was trained."""
        return not (self.backbone or self.edits)

    @property
    def preprocessing(self) -> Preprocessing:
        return self.backbone.preprocessing if self.backbone else BUILT_IN

    @property
    def anatomy(self) -> Anatomy:
        return self.backbone.anatomy if self.backbone else RESNET


@dataclass(frozen=True)
class Labelling:
    """How a user's images are labelled: by their folders, or by a `table` among them.

    The `fingerprint` hashes the images, labels and model that the workspace was last built from.
    `rules` is the version of the rules for reading them, and `head` and `pixel_range` are
    the user's choices, if they made any.
    """

    table: str = ""
    task: TaskKind | None = None
    columns: Sequence[str] = field(default_factory=list)
    fingerprint: str = ""
    rules: int = RULES
    head: HeadKind | None = None
    pixel_range: list[float] | None = None

    def gives_same_as(self, other: Self) -> bool:
        deciding = attrgetter("fingerprint", "head", "pixel_range")
        return deciding(self) == deciding(other)


@dataclass(frozen=True)
class Manifest:
    """`photos` is the images' folder: absolute, or relative to the workspace."""

    source: SourceKind
    photos: str
    model: ModelRecord
    settings: Settings
    labelling: Labelling | None = None

    def write(self, store: Store) -> None:
        """Write it after `write_images`, since it records which images it goes with."""
        content: dict[str, Any] = {_IMAGES_KEY: _images_key(_stored_images(store)), **asdict(self)}
        if self.model.backbone:
            content["model"]["backbone"]["preprocessing"] = self.model.preprocessing.to_json()
        store.write_json(MANIFEST, {"package_version": __version__, **content})

    @classmethod
    def read(cls, store: Store) -> Self:
        try:
            content = store.read_json(MANIFEST)
            return cls(
                content["source"],
                content["photos"],
                _model_record(content["model"]),
                Settings(**{name: n for name, n in content["settings"].items() if name != "seed"}),
                content.get("labelling") and Labelling(**{"rules": 1} | content["labelling"]),
            )
        except (FileNotFoundError, KeyError, TypeError, AttributeError) as error:
            raise UserError(
                f"{store.root / MANIFEST} does not describe a SURF Explorer workspace; choose "
                "another folder with -w."
            ) from error


def _model_record(content: dict[str, Any]) -> ModelRecord:
    if backbone := content.get("backbone"):
        backbone["preprocessing"] = Preprocessing.from_json(backbone["preprocessing"])
        backbone["anatomy"] = Anatomy(**backbone["anatomy"])
        content["backbone"] = Backbone(**backbone)
    if content.get("recipe") or not backbone:
        content["recipe"] = Recipe(**content["recipe"])
    return ModelRecord(**content)


def manifest_time(folder: Path) -> int:
    """Changes when a workspace is retrained or pointed at other photos."""
    return (folder / MANIFEST).stat().st_mtime_ns if (folder / MANIFEST).is_file() else 0


def write_images(store: Store, images: ImageSet) -> None:
    """Until the manifest is written too, `read_images` refuses images that differ from before."""
    # A manifest from before there was a key gets one now, in case we are killed in between.
    with suppress(FileNotFoundError, Damaged):
        if _IMAGES_KEY not in (manifest := store.read_json(MANIFEST)):
            store.write_json(MANIFEST, manifest | {_IMAGES_KEY: _images_key(_stored_images(store))})
    content = {each.name: getattr(images, each.name) for each in fields(images)}
    store.write_json(IMAGES, content, indent=None)


def read_images(store: Store) -> ImageSet:
    """The images that the manifest was written with. Any others count as damage."""
    images = _stored_images(store)
    if store.read_json(MANIFEST).get(_IMAGES_KEY) not in (None, _images_key(images)):
        raise Damaged(f"{store.root / IMAGES} does not go with {MANIFEST}; {_REBUILD}.")
    return images


def _stored_images(store: Store) -> ImageSet:
    try:
        return ImageSet(**store.read_json(IMAGES))
    except (FileNotFoundError, Damaged, TypeError) as error:
        raise Damaged(f"{store.root / IMAGES} is missing or damaged; {_REBUILD}.") from error


def _images_key(images: ImageSet) -> str:
    return make_key(images.contents, images.names)
