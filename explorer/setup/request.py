"""What the user asked to open."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from explorer.data.decoding.levels import PixelRange
from explorer.data.labels.listing import is_image_name
from explorer.data.output_types import TaskKind, asked_type, output_type_named
from explorer.errors import UserError
from explorer.models.loading.choice import ModelChoice
from explorer.models.training.recipe import PAPER_MODEL, RESNET50, TINY
from explorer.option_names import option
from explorer.paths import data_folder, expanded
from explorer.storage.store import make_key
from explorer.workspace.manifest import HeadKind, SourceKind

if TYPE_CHECKING:
    from torch import nn

CALTECH_VARIABLE = "SURF_CALTECH101"


@dataclass(frozen=True, kw_only=True)
class Request:
    """An existing workspace remembers its source and model.

    Without `create`, a `folder` that does not exist is taken for a slip of the keyboard, unless
    the environment names the photos to start it from.

    `tell` hears what is understood of a user's data and model before a workspace is made from
    them, or made again. Only a request that `builds` may change what a workspace is of.

    `attached` is the live module that an existing workspace was built from. `frame` is a CSV
    of the photos in `data`, made from a data frame.
    """

    folder: Path | None = None
    caltech101: Path | None = None
    sample: bool = False
    model: ModelChoice = field(default_factory=ModelChoice)
    retrain: bool = False
    create: bool = True
    data: Path | None = None
    task: TaskKind | None = None
    columns: Sequence[str] = ()
    head: HeadKind | None = None
    only_classes: bool | None = None
    pixel_range: PixelRange | None = None
    tell: Callable[[str], None] = lambda message: None
    builds: bool = False
    attached: "nn.Module | None" = None
    attached_transform: Callable[..., Any] | None = None
    frame: str = ""
    group: str = ""
    upright: bool | None = None
    titles: Mapping[str, str] = field(default_factory=dict)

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
        if self.paper_model and (self.sample or self.data or not self.built_in_model):
            raise UserError(
                f"{PAPER_MODEL} is a finished model of Caltech-101; drop {option('--data')}, "
                f"{option('--sample')} and the options that change a model."
            )
        if self.data and not expanded(self.data).exists():
            raise UserError(f"There is no folder or CSV file {self.data}; check the path.")
        if self.data and expanded(self.data).is_file() and is_image_name(self.data.name):
            raise UserError(f"{self.data} is one photo; give its folder, or a table of labels.")

    @property
    def source(self) -> SourceKind:
        """That of a new workspace."""
        return "data" if self.data else "sample" if self.sample else "caltech101"

    @property
    def changes_model(self) -> bool:
        return self.builds or self.retrain or self.model.given or self.head is not None

    @property
    def named_caltech101(self) -> Path | None:
        from_environment = os.environ.get(CALTECH_VARIABLE)
        return self.caltech101 or (Path(from_environment) if from_environment else None)

    @property
    def built_in_model(self) -> bool:
        """Whether the model is one that has a training recipe of its own here."""
        built_in = [ModelChoice(spec=name) for name in ("", RESNET50, PAPER_MODEL, TINY)]
        return self.model in built_in and not self.head

    @property
    def paper_model(self) -> bool:
        return self.model.spec == PAPER_MODEL and not self.model.file

    @property
    def location(self) -> Path:
        """`folder`, or else one in the data folder for this source."""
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
