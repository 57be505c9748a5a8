"""An open workspace, as Python programs see it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from explorer.api.result import Result
from explorer.concepts.given import KEYS
from explorer.data.class_titles import find_class
from explorer.jobs.console import track
from explorer.measures.intervals import Estimate
from explorer.methods.base import Method
from explorer.methods.spec import DEFAULT_K, BankSpec
from explorer.setup.scanning import skipped_files
from explorer.storage.task_runner import run_tasks
from explorer.workspace.catalogue import read_concepts
from explorer.workspace.explained_image import ExplainedImage
from explorer.workspace.workspace import Workspace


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
