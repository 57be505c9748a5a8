"""The two JSON files that say what a workspace is."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

from explorer import __version__
from explorer.data.decoding.photo_files import PixelRange
from explorer.data.image_set import ImageSet
from explorer.data.output_types import TaskKind
from explorer.errors import UserError
from explorer.methods.base import SAMPLED_CELLS
from explorer.models.inspection.anatomy import RESNET, Anatomy
from explorer.models.loading.choice import ZERO_SHOT
from explorer.models.preprocessing import BUILT_IN, Preprocessing
from explorer.models.training.recipe import Recipe
from explorer.option_names import option
from explorer.storage.store import FORMAT_VERSION, Damaged, Store, make_key
from explorer.workspace import kinds

MANIFEST = "workspace.json"
IMAGES = "images.json"
_IMAGES_KEY = "images_key"
_REBUILD = "run `surf-explorer build` on this workspace to make it again"

SourceKind: TypeAlias = Literal["caltech101", "sample", "data"]
HeadKind: TypeAlias = Literal["own", "new"]
HeadOrigin: TypeAlias = Literal["built-in", "own", "new", "finetuned"]

OWN_HEAD_NOTE = "The model's own head is explained as it is; nothing was trained."


@dataclass(frozen=True)
class Caveat:
    """A reason to doubt a workspace's held-out figures, which is shown wherever they are.

    Code tells caveats apart by their `kind`, and people read their `text`.
    """

    kind: str
    text: str


MAYBE_TRAINED_ON = Caveat(
    "maybe-trained-on",
    "The held-out images were chosen here, so the model may have been trained on them, and its "
    "accuracy may be too high; a test folder or a split column settles that.",
)
# The kind of caveat that counts the held-out images which are related to training images.
UNSCORED = "unscored"
_FIT_IMAGES_IN_ALL, _MOST_FIT_IMAGES = 2000, 200


@dataclass(frozen=True)
class Settings:
    """How many of a class's training images the methods use, and MCD of those images' cells."""

    fit_images: int = 60
    crop_images: int = 15
    segment_images: int = 15
    sampled_cells: int = SAMPLED_CELLS

    @classmethod
    def for_classes(cls, count: int) -> Self:
        """Return a new workspace's settings, in which few classes get more images each."""
        return cls(
            fit_images=min(_MOST_FIT_IMAGES, max(cls.fit_images, _FIT_IMAGES_IN_ALL // count))
        )


@dataclass(frozen=True, kw_only=True)
class Backbone:
    """A user's network, which is never changed.

    Attributes:
        key: Names its embeddings, and changes with anything that they depend on.
        architecture, options: Its name in its library, and the arguments that build it. A live
            module has neither.
        digest, names_key: Hashes of its weights, and of its outputs' names.
        copied: Its weights came from a file, and the workspace has a copy.
        has_head: If not, its head is only a stand-in that marks where the features are.
        code: The user's "FILE.py:FUNCTION" that builds it, if any.
        notes: What was left out when it was loaded, in sentences.
        probe: A live module's logits for fixed pictures, which tell if its code has changed.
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
    probe: Sequence[float] = ()
    code: str = ""

    @property
    def is_users(self) -> bool:
        """Return whether the user trained it, as far as can be told, and nobody published it."""
        return self.copied or not self.architecture

    @property
    def is_live(self) -> bool:
        """Return whether it can be run only with the user's module or transform."""
        return not (self.architecture and self.preprocessing.exact)

    @property
    def is_zero_shot(self) -> bool:
        """Return whether its head is made from the classes' titles."""
        return self.architecture.startswith(ZERO_SHOT)

    @property
    def head_file(self) -> str:
        """Return the name of the file that holds its own head."""
        return kinds.OWN_HEAD.file(f"{self.key}-{self.names_key}")

    @property
    def weights_file(self) -> str:
        """Return the name of the file that holds the copy of its weights, if it is `copied`."""
        return kinds.BACKBONE.file(self.key)


@dataclass(frozen=True)
class ModelRecord:
    """A user's `backbone` or else a built-in `base`, and the `recipe` by which it was trained here.

    Attributes:
        key: A hash of the weights.
        head_origin: Whether the head, before any edit, was a built-in model's, the backbone's
            own, a new one on frozen layers, or finetuned with the layers below it.
        description: How the head was made, in sentences. No code reads it.
        caveats: The reasons to doubt its figures on this workspace's held-out images.
        edits: Each removed some concepts from the head.
        embedded_by: The key of the model that made the embeddings, if that was another.
        variant: Names a built-in recipe whose layers are stored as steps from the base's.
        covered: The rows of the backbone's own head that are explained, if those are only some.
            The model still answers from all of them.
    """

    base: str
    key: str
    recipe: Recipe | None = None
    shipped: bool = False
    backbone: Backbone | None = None
    head_origin: HeadOrigin = "built-in"
    description: str = ""
    caveats: Sequence[Caveat] = ()
    edits: list[dict[str, Any]] = field(default_factory=list)
    embedded_by: str = ""
    variant: str = ""
    covered: list[int] = field(default_factory=list)

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        """Return the record that these plain values were made from."""
        if backbone := content["backbone"]:
            preprocessing = Preprocessing.from_json(backbone["preprocessing"])
            anatomy = Anatomy(**backbone["anatomy"])
            backbone = Backbone(**backbone | {"preprocessing": preprocessing, "anatomy": anatomy})
        recipe = Recipe(**content["recipe"]) if content["recipe"] or not backbone else None
        caveats = tuple(Caveat(**each) for each in content["caveats"])
        return replace(cls(**content), backbone=backbone, recipe=recipe, caveats=caveats)

    @property
    def title(self) -> str:
        """Return the model's name, as people see it."""
        return f"{self.base} ({self.variant})" if self.variant else self.base

    @property
    def note(self) -> str:
        """Return how the model was made and edited, with its caveats, as one paragraph."""
        sentences = []
        if self.edits:
            removed = "; ".join(
                f"{e['bank']['method']} {', '.join(e['concepts'])}"
                for e in self.edits
                if "bank" in e
            )
            ignored = ", ".join(test for e in self.edits for test in e.get("ignored", ()))
            first = f"concepts were removed ({removed}), and " if removed else ""
            aim = f" to ignore these tests: {ignored}" if ignored else ""
            sentences.append(f"Its head was edited: {first}it was refitted{aim}.")
        elif self.head_origin == "own":
            sentences.append(OWN_HEAD_NOTE)
        if self.backbone or not self.edits:
            sentences.append(self.description)
        sentences += [caveat.text for caveat in self.caveats]
        if self.backbone:
            sentences += self.backbone.notes
        return " ".join(filter(None, sentences))

    @property
    def network(self) -> str:
        """Return a name that is the same for models whose concepts' vectors can be compared."""
        return self.backbone.digest if self.backbone else self.base

    @property
    def as_built_in(self) -> bool:
        """Return whether it is one of our own models, as it was trained."""
        return not (self.backbone or self.edits)

    @property
    def preprocessing(self) -> Preprocessing:
        """Return how a photo becomes the network's input."""
        return self.backbone.preprocessing if self.backbone else BUILT_IN

    @property
    def anatomy(self) -> Anatomy:
        """Return where the network's cells and embedding are found."""
        return self.backbone.anatomy if self.backbone else RESNET


@dataclass(frozen=True)
class StoredOptions:
    """The options that a workspace remembers from one build to the next.

    Attributes:
        table: The table of labels, absolute or relative to the photos' folder; "" for a folder.
        kept: The table came from a data frame, and its path is relative to the workspace.
        fingerprint: A hash of the images, labels and model that it was last built from.
        candidates: The classes of a zero-shot head, if they are not the data's.

    The others are the flags of `surf-explorer build` with the same names.
    """

    table: str = ""
    task: TaskKind | None = None
    columns: Sequence[str] = field(default_factory=list)
    fingerprint: str = ""
    head: HeadKind | None = None
    only_classes: bool = False
    pixel_range: list[float] | None = None
    kept: bool = False
    group: str = ""
    upright: bool = False
    titles: Mapping[str, str] = field(default_factory=dict)
    prompts: Sequence[str] = field(default_factory=list)
    candidates: Sequence[str] = field(default_factory=list)
    masks: str = ""
    mask_value: str = ""
    labels: str = ""

    @property
    def given_range(self) -> PixelRange | None:
        """Return the levels that the user gave for black and white, if any."""
        return PixelRange(*self.pixel_range) if self.pixel_range else None

    def gives_same_as(self, other: Self) -> bool:
        """Return whether a build with the `other` options would make the same head and images."""
        deciding = attrgetter("fingerprint", "head", "only_classes", "pixel_range")
        return deciding(self) == deciding(other)


@dataclass(frozen=True)
class Manifest:
    """What a workspace is of, as `workspace.json` holds it.

    Attributes:
        photos: The images' folder: absolute, or relative to the workspace.
        labelling: None for a preset with its built-in model, which has no options.
    """

    source: SourceKind
    photos: str
    model: ModelRecord
    settings: Settings
    labelling: StoredOptions | None = None

    def write(self, store: Store) -> None:
        """Store it. Call `write_images` first, since it records which images it goes with."""
        store.write_json(MANIFEST, self.to_json(images_key(_stored_images(store))))

    def to_json(self, images: str) -> dict[str, Any]:
        """Return it as plain values, with the `images_key` of the `images` that it goes with."""
        return {"package_version": __version__, _IMAGES_KEY: images, **asdict(self)}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        """Return the manifest that `to_json` wrote."""
        return cls(
            content["source"],
            content["photos"],
            ModelRecord.from_json(content["model"]),
            Settings(**content["settings"]),
            content["labelling"] and StoredOptions(**content["labelling"]),
        )

    @classmethod
    def read(cls, store: Store) -> Self:
        """Return a workspace's manifest, or raise `UserError` if it has none of this format."""
        try:
            return cls.from_json(store.read_json(MANIFEST))
        except (FileNotFoundError, KeyError, TypeError, AttributeError) as error:
            if store.format_of(MANIFEST) in range(1, FORMAT_VERSION):
                raise UserError(
                    f"{store.root} was made by an earlier release; open it once, to update it."
                ) from error
            raise not_a_workspace(store) from error


def not_a_workspace(store: Store) -> UserError:
    """Return the error for a folder whose `workspace.json` is missing, or somebody else's."""
    return UserError(
        f"{store.root / MANIFEST} does not describe a SURF Explorer workspace; choose another "
        f"folder with {option('-w')}."
    )


def manifest_time(folder: Path) -> int:
    """Return a time that changes when a workspace is retrained or pointed at other photos."""
    return (folder / MANIFEST).stat().st_mtime_ns if (folder / MANIFEST).is_file() else 0


def write_images(store: Store, images: ImageSet) -> None:
    """Store a workspace's list of images.

    Until the manifest is written too, `read_images` refuses images that differ from before.
    """
    content = {each.name: getattr(images, each.name) for each in fields(images)}
    store.write_json(IMAGES, content, indent=None)


def read_images(store: Store) -> ImageSet:
    """Return the images that the manifest was written with. Any others count as damage."""
    images = _stored_images(store)
    if store.read_json(MANIFEST).get(_IMAGES_KEY) != images_key(images):
        raise Damaged(f"{store.root / IMAGES} does not go with {MANIFEST}; {_REBUILD}.")
    return images


def _stored_images(store: Store) -> ImageSet:
    try:
        return ImageSet(**store.read_json(IMAGES))
    except (FileNotFoundError, Damaged, TypeError) as error:
        raise Damaged(f"{store.root / IMAGES} is missing or damaged; {_REBUILD}.") from error


def images_key(images: ImageSet) -> str:
    """Return the hash by which a manifest knows its list of images."""
    return make_key(images.contents, images.names)
