"""Opening and building workspaces from Python, and adding methods."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from explorer.api.result import Result
from explorer.concepts.given import KEYS
from explorer.data.class_titles import find_class
from explorer.data.levels import given_range
from explorer.data.output_types import TaskKind
from explorer.errors import UserError
from explorer.jobs.console import tell, track
from explorer.jobs.plans import fit_and_score
from explorer.measures.intervals import Estimate
from explorer.methods.base import Method
from explorer.methods.plugins import REGISTERED, Finder, check_method_name, plugin_method
from explorer.methods.spec import DEFAULT_K, BankSpec
from explorer.models.choice import ModelChoice
from explorer.setup import opening
from explorer.setup.request import Request
from explorer.setup.scanning import skipped_files
from explorer.storage.task_runner import run_tasks
from explorer.workspace.catalogue import read_concepts
from explorer.workspace.explained_image import ExplainedImage
from explorer.workspace.manifest import HeadKind
from explorer.workspace.workspace import Workspace

if TYPE_CHECKING:
    from torch import nn


class OpenWorkspace:
    """What `open_workspace` and `build_workspace` return.

    Attributes:
        accuracy: Class-balanced, on the held-out images. None without labels, or in a regression.
        note: Whether the model's own head is explained or a new one was trained.
        skipped: The files that were left out, and why.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.folder = workspace.folder
        self.classes = list(workspace.images.classes)
        self.accuracy = workspace.predictions.accuracy
        self.note = workspace.manifest.model.note
        self.skipped = skipped_files(workspace.store)

    def explain(
        self,
        image: str | Path | Image.Image,
        method: str | None = None,
        k: int = DEFAULT_K,
        classes: Sequence[str] = (),
    ) -> Result:
        """Explain a file, an image of the workspace by name, or a Pillow image.

        Without `classes`, for the model's two highest outputs.
        """
        workspace, spec = self._workspace, BankSpec(self._method(method), k)
        names = [classes] if isinstance(classes, str) else classes
        targets = [find_class(self.classes, name) for name in names]
        if isinstance(image, Image.Image):
            photo = workspace.photos.convert(image)
            embedding = workspace.embeddings.of_photo(photo)
        else:
            photo, embedding = workspace.embeddings.of_path(Path(image))
        run_tasks(workspace.banks.plan(spec), f"Fitting {spec.method.title}", track)
        explained = ExplainedImage(workspace, embedding, spec)
        return Result(explained, photo, targets or explained.ranking[:2])

    def score(self, method: str | None = None, k: int = DEFAULT_K) -> dict[str, Estimate]:
        """SURF on the evaluation images, as (mean, low, high) for each metric."""
        workspace, spec = self._workspace, BankSpec(self._method(method), k)
        run_tasks(workspace.scores.plan(spec), f"Scoring {spec.method.title}", track)
        metrics = workspace.scores.summary(spec).metrics
        return {name: metrics[name] for name in workspace.images.outputs.metrics}

    def import_concepts(
        self, name: str, concepts: str | Path | Mapping[str, Any], projection: str | None = None
    ) -> None:
        """Add a method from an .npz file, or from arrays under the keys that `export` writes."""
        if isinstance(concepts, Mapping):
            arrays = {key: np.asarray(concepts[key]) for key in KEYS if key in concepts}
            arrays |= {"projection": np.array(projection)} if projection else {}
        else:
            arrays = read_concepts(Path(concepts), projection)
        self._workspace.methods.import_concepts(
            name, arrays, self._workspace.model.last_layer.width
        )

    def __repr__(self) -> str:
        return f"OpenWorkspace({str(self.folder)!r}, {len(self.classes)} classes)"

    def _method(self, name: str | None) -> Method:
        method = self._workspace.method(name)
        self._workspace.methods.announce(method)
        return method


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
    return OpenWorkspace(workspace)


def register_method(name: str, find_concepts: Finder) -> None:
    """Add a method to this process. `find_concepts(data, k)` returns one class's `Concepts`.

    Each registration starts afresh, since the function may have been edited.
    """
    check_method_name(name)
    origin = "registered from Python"
    REGISTERED[name] = plugin_method(name, secrets.token_hex(6), find_concepts, origin)
