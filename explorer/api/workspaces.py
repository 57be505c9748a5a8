"""Opening and building workspaces from Python."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from explorer.api.opened import OpenWorkspace
from explorer.data.levels import given_range
from explorer.data.output_types import TaskKind
from explorer.errors import UserError
from explorer.jobs.console import tell, track
from explorer.jobs.plans import fit_and_score
from explorer.methods.spec import DEFAULT_K
from explorer.models.choice import ModelChoice
from explorer.setup import opening
from explorer.setup.request import Request
from explorer.workspace.manifest import HeadKind
from explorer.workspace.notices import carry_names

if TYPE_CHECKING:
    from torch import nn


def open_workspace(
    folder: str | Path | None = None, *, model: "nn.Module | None" = None
) -> OpenWorkspace:
    """An existing workspace, or Caltech-101. Give `model` again if it was built from a module."""
    request = Request(folder=Path(folder) if folder else None, create=False, tell=tell)
    if model is not None:
        from explorer.setup.backbones import attach

        attach(request.location, model)
    return OpenWorkspace(opening.open_workspace(request, track).workspace)


def build_workspace(
    folder: str | Path,
    data: str | Path | None = None,
    model: "str | Path | nn.Module | None" = None,
    *,
    sample: bool = False,
    architecture: str = "",
    class_names: Sequence[str] = (),
    head: HeadKind | None = None,
    size: int | None = None,
    mean: Sequence[float] | None = None,
    std: Sequence[float] | None = None,
    task: TaskKind | None = None,
    columns: Sequence[str] = (),
    pixel_range: Sequence[float] | None = None,
    methods: Sequence[str] | None = None,
    k: int = DEFAULT_K,
    retrain: bool = False,
) -> OpenWorkspace:
    """What `surf-explorer build` does. `model` may also be a live module, which is only copied."""
    if isinstance(class_names, str) or isinstance(columns, str) or isinstance(methods, str):
        raise UserError("class_names, columns and methods are lists; put a single name in one.")
    levels = {
        name: tuple(map(float, v)) for name, v in (("mean", mean), ("std", std)) if v is not None
    }
    named = isinstance(model, str | Path)
    choice = ModelChoice(
        str(model) if named else "",
        architecture,
        None if isinstance(model, str | Path) else model,
        list(map(str, class_names)),
        levels | ({"size": size} if size else {}),
    )
    request = Request(folder=Path(folder), sample=sample, model=choice, retrain=retrain)
    request = replace(request, data=Path(data) if data else None, task=task, columns=columns)
    if pixel_range is not None:
        request = replace(request, pixel_range=given_range(pixel_range))
    request = replace(request, head=head, tell=tell, describe=True)
    workspace = opening.open_workspace(request, track).workspace
    chosen = workspace.starting_methods if methods is None else [*map(workspace.method, methods)]
    fit_and_score(workspace, chosen, [k], track)
    for line in carry_names(workspace):
        tell(line)
    return OpenWorkspace(workspace)
