"""The options of a build, which the command, Python and the app's form all fill in."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, get_args

import numpy as np

from explorer.data.decoding.photo_files import PixelRange, given_range
from explorer.data.labels.class_titles import read_titles
from explorer.data.labels.listing import is_image_name
from explorer.data.output_types import TaskKind, asked_type, output_type_named
from explorer.errors import UserError
from explorer.models.loading.choice import ModelChoice, PixelChoice, Sides, choose_pixels
from explorer.models.training.recipe import PAPER_MODEL, RESNET50, TINY
from explorer.option_names import option
from explorer.paths import data_folder, expanded
from explorer.storage.store import make_key
from explorer.workspace.manifest import HeadKind, SourceKind

if TYPE_CHECKING:
    from torch import nn

LabelSource: TypeAlias = Literal["folders", "names", "none"]

CALTECH_VARIABLE = "SURF_CALTECH101"


@dataclass(frozen=True, kw_only=True)
class BuildOptions:
    """Which workspace is wanted, and what it is to be built from.

    Most fields are the flags of `surf-explorer build`. An existing workspace remembers what is
    left out, so `folder` alone opens it.

    Attributes:
        frame: A CSV of the photos in `data`, made from a data frame.
        builds: Whether an existing workspace may be changed to follow its files.
        create: If not, a `folder` that does not exist is taken for a slip of the keyboard, unless
            the environment names the photos to start it from.
        may_be_earlier: It opens even if the user's code would now give another model.
        tell: Hears what is understood of the data and the model, before the long work begins.
        attached, attached_transform: The live module that an existing workspace was built from.
    """

    folder: Path | None = None

    caltech101: Path | None = None
    sample: bool = False
    data: Path | None = None
    frame: str = ""
    task: TaskKind | None = None
    columns: Sequence[str] = ()
    labels: LabelSource | None = None
    group: str = ""
    masks: Path | None = None
    mask_value: str = ""
    titles: Mapping[str, str] = field(default_factory=dict)
    pixel_range: PixelRange | None = None
    upright: bool | None = None

    model: ModelChoice = field(default_factory=ModelChoice)
    head: HeadKind | None = None
    only_classes: bool | None = None
    retrain: bool = False
    device: str = ""
    scheduler: str | None = None

    builds: bool = False
    create: bool = True
    may_be_earlier: bool = False
    tell: Callable[[str], None] = lambda message: None
    attached: "nn.Module | None" = None
    attached_transform: Callable[..., Any] | None = None

    @classmethod
    def from_keywords(
        cls,
        *,
        model: "str | Path | nn.Module | None" = None,
        size: Sides | None = None,
        resize: Sides | None = None,
        titles: str | Path | Mapping[str, str] | None = None,
        pixel_range: str | Sequence[float] | None = None,
        **others: Any,
    ) -> Self:
        """Return the options that these keywords of `build_workspace` stand for."""
        given = {name: value for name, value in others.items() if value is not None}
        for name in given.keys() & {"folder", "caltech101", "data", "masks"}:
            given[name] = Path(given[name])
        for name in given.keys() & {"mean", "std"}:
            given[name] = tuple(map(float, np.ravel(given[name])))
        for name in given.keys() & {"columns", "class_names", "prompts"}:
            given[name] = tuple(given[name])  # so that an empty list equals the default
        if pixel_range is not None:
            given["pixel_range"] = given_range(pixel_range)
        named = read_titles(Path(titles)) if isinstance(titles, str | Path) else titles or {}
        given["titles"] = {str(name): str(title) for name, title in named.items()}

        def taken(record: Any) -> dict[str, Any]:
            names = {each.name for each in fields(record)} - {each.name for each in fields(cls)}
            return {name: given.pop(name) for name in names & given.keys()}

        choice = ModelChoice(
            spec=str(model) if isinstance(model, str | Path) else "",
            module=None if isinstance(model, str | Path) else model,
            pixels=choose_pixels(size, resize, **taken(PixelChoice)),
            **taken(ModelChoice),
        )
        return cls(model=choice, **given)

    def __post_init__(self) -> None:
        if sum(map(bool, (self.sample, self.caltech101, self.data))) > 1:
            raise UserError(
                f"{option('--data')}, {option('--sample')} and {option('--caltech101')} are "
                "different sources; give only one."
            )
        if self.task is not None:
            output_type_named(self.task)
        if self.head not in (None, *get_args(HeadKind)):
            raise UserError(f"There is no head {self.head!r}; choose own or new.")
        if self.labels not in (None, *get_args(LabelSource)):
            raise UserError(
                f"{option('--labels')} is {self.labels!r}; choose folders, names or none."
            )
        if self.paper_model and (self.sample or self.data or not self.built_in_model):
            raise UserError(
                f"{PAPER_MODEL} is a finished model of Caltech-101; drop {option('--data')}, "
                f"{option('--sample')} and the options that change a model."
            )
        if self.data and not expanded(self.data).exists():
            raise UserError(f"There is no folder or CSV file {self.data}; check the path.")
        if self.data and expanded(self.data).is_file() and is_image_name(self.data.name):
            raise UserError(f"{self.data} is one photo; give its folder, or a table of labels.")
        if self.masks and not expanded(self.masks).is_dir():
            raise UserError(f"There is no folder of masks {self.masks}; check the path.")

    @property
    def source(self) -> SourceKind:
        """Return where a new workspace's photos come from."""
        return "data" if self.data else "sample" if self.sample else "caltech101"

    @property
    def changes_model(self) -> bool:
        """Return whether an existing workspace's model may have to be made again."""
        return self.builds or self.retrain or self.model.given or self.head is not None

    @property
    def reading_flags(self) -> list[str]:
        """Return the flags that were given and that say how a user's own images are read."""
        given = {
            "--pixel-range": self.pixel_range,
            "--columns": self.columns,
            "--labels": self.labels,
            "--group": self.group,
            "--masks": self.masks,
            "--mask-value": self.mask_value,
            "--titles": self.titles,
            "--upright": self.upright,
        }
        return [flag for flag, value in given.items() if value]

    @property
    def named_caltech101(self) -> Path | None:
        """Return where the user or the environment says that Caltech-101 is."""
        from_environment = os.environ.get(CALTECH_VARIABLE)
        return self.caltech101 or (Path(from_environment) if from_environment else None)

    @property
    def built_in_model(self) -> bool:
        """Return whether the model is one that has a training recipe of its own here."""
        built_in = [ModelChoice(spec=name) for name in ("", RESNET50, PAPER_MODEL, TINY)]
        return self.model in built_in and not self.head

    @property
    def paper_model(self) -> bool:
        """Return whether the shipped model of Caltech-101 was asked for by name."""
        return self.model.spec == PAPER_MODEL and not self.model.file

    @property
    def location(self) -> Path:
        """Return `folder`, or else one in the data folder that is named after the source."""
        if self.folder:
            return expanded(self.folder).resolve()
        parts = ["sample" if self.sample else "caltech101"]
        if not asked_type(self.task).exclusive:
            parts.append(str(self.task))
        if self.paper_model or not self.built_in_model:
            parts.append(Path(self.model.spec).name)
        if self.model.finetune:
            parts.append("finetuned")
        if self.data:
            data = expanded(self.data).resolve()
            parts = [data.stem, make_key(str(data))[:4]]
        return (data_folder() / re.sub(r"[^\w.]+", "-", "-".join(parts)).strip(".-")).resolve()
