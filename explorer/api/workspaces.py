"""Opening and building workspaces from Python."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from explorer.api import arguments
from explorer.api.given_data import given_data
from explorer.api.opened import OpenWorkspace
from explorer.data.decoding.levels import given_range
from explorer.data.labels.title_files import read_titles
from explorer.data.output_types import TaskKind
from explorer.errors import UserError
from explorer.jobs.console import tell, track
from explorer.jobs.plans import fit_and_score
from explorer.methods.spec import DEFAULT_K
from explorer.models.inspection.anatomy import Token
from explorer.models.loading.choice import (
    InterpolationName,
    ModelChoice,
    PreprocessingName,
    Sides,
    choose_pixels,
)
from explorer.models.loading.class_names import in_output_order
from explorer.option_names import asked_from
from explorer.setup import opening
from explorer.setup.request import Request
from explorer.workspace.manifest import HeadKind
from explorer.workspace.names.notices import carry_names

if TYPE_CHECKING:
    import torch
    from pandas import DataFrame
    from torch import nn
    from torchvision.datasets import ImageFolder


@asked_from("python")
def open_workspace(
    folder: str | Path | None = None,
    *,
    model: "nn.Module | None" = None,
    transform: Callable[..., Any] | None = None,
) -> OpenWorkspace:
    """An existing workspace, or Caltech-101. Give a live `model` and its `transform` again."""
    request = Request(
        folder=Path(folder) if folder else None,
        create=False,
        tell=tell,
        attached=model,
        attached_transform=transform,
    )
    return OpenWorkspace(opening.open_workspace(request, track).workspace)


@asked_from("python")
def build_workspace(
    folder: str | Path,
    data: "str | Path | DataFrame | ImageFolder | None" = None,
    model: "str | Path | nn.Module | None" = None,
    *,
    sample: bool = False,
    architecture: str = "",
    class_names: Sequence[str] | Mapping[Any, Any] = (),
    head: HeadKind | None = None,
    only_classes: bool | None = None,
    weights_key: str = "",
    finetune: bool = False,
    zero_shot: bool = False,
    prompts: str | Sequence[str] = (),
    token: Token | None = None,
    size: Sides | None = None,
    resize: Sides | None = None,
    interpolation: InterpolationName | None = None,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    transform: Callable[..., Any] | None = None,
    preprocessing: PreprocessingName | None = None,
    device: "str | torch.device | None" = None,
    task: TaskKind | None = None,
    columns: Sequence[str] = (),
    group: str = "",
    titles: str | Path | Mapping[str, str] | None = None,
    upright: bool | None = None,
    pixel_range: Sequence[float] | None = None,
    methods: Sequence[str] | None = None,
    k: int = DEFAULT_K,
    retrain: bool = False,
) -> OpenWorkspace:
    """What `surf-explorer build` does. `model` may also be a live module, which is only copied.

    `transform` is the torchvision or timm transform, or the Hugging Face processor, that the model
    is evaluated with. `device` holds for the rest of this process.
    """
    if isinstance(class_names, str) or isinstance(columns, str) or isinstance(methods, str):
        raise UserError("class_names, columns and methods are lists; put a single name in one.")
    pixels = choose_pixels(
        size,
        resize,
        interpolation=interpolation,
        mean=_levels(mean),
        std=_levels(std),
        transform=transform,
        preprocessing=preprocessing,
    )
    choice = ModelChoice(
        spec=str(model) if isinstance(model, str | Path) else "",
        architecture=architecture,
        weights_key=weights_key,
        module=None if isinstance(model, str | Path) else model,
        class_names=in_output_order(class_names, "class_names"),
        pixels=pixels,
        finetune=finetune,
        zero_shot=zero_shot,
        prompts=arguments.texts(prompts, "prompts", may_be_empty=True),
        token=token,
    )
    if device:
        from explorer.models.running.devices import choose_device

        choose_device(str(device))
    request = Request(folder=Path(folder), sample=sample, model=choice, retrain=retrain)
    place, frame = given_data(data)
    named = read_titles(Path(titles)) if isinstance(titles, str | Path) else titles or {}
    request = replace(request, data=place, frame=frame, task=task, columns=columns, group=group)
    request = replace(request, upright=upright, titles={str(k): str(v) for k, v in named.items()})
    if pixel_range is not None:
        request = replace(request, pixel_range=given_range(pixel_range))
    request = replace(request, head=head, only_classes=only_classes, tell=tell, builds=True)
    workspace = opening.open_workspace(request, track).workspace
    chosen = workspace.starting_methods if methods is None else [*map(workspace.method, methods)]
    fit_and_score(workspace, chosen, [k], track)
    for line in carry_names(workspace):
        tell(line)
    return OpenWorkspace(workspace)


def _levels(given: float | Sequence[float] | None) -> tuple[float, ...] | None:
    return None if given is None else tuple(map(float, np.ravel(given)))
