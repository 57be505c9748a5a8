"""An open workspace, as Python programs see it."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from explorer.api import arguments
from explorer.api.explaining import explain
from explorer.api.given_images import is_batch
from explorer.arrays import Array
from explorer.atlas.editing.edit import prepared_edit
from explorer.atlas.editing.report import edit_record, report_on
from explorer.atlas.editing.saving import check_destination, save_edit
from explorer.audit.comparison_text import comparison_record, image_records
from explorer.audit.findings import audit_record
from explorer.audit.mistakes_text import doubt_records
from explorer.audit.running import compared_models, examined_mistakes, finished_audit, ranked_labels
from explorer.benchmark.comparison import Comparison, comparison_records
from explorer.benchmark.provenance import provenance
from explorer.benchmark.running import run_benchmark, wanted_rows
from explorer.concepts.bank import Tokens
from explorer.concepts.given import checked_array
from explorer.data.alterations import OwnTest
from explorer.jobs.console import tell, track
from explorer.measures.intervals import Estimate
from explorer.measures.metrics import metrics_of
from explorer.methods.spec import BankSpec
from explorer.models.layers import LAST_LAYER
from explorer.option_names import asked_from
from explorer.storage.task_runner import run_tasks
from explorer.storage.tasks import remaining
from explorer.workspace.banks import importing
from explorer.workspace.banks.asking import asked_spec
from explorer.workspace.banks.concepts_file import (
    ImportOptions,
    given_concepts,
    read_concepts,
    read_mean,
)
from explorer.workspace.banks.export import split_images
from explorer.workspace.building.opening import open_workspace
from explorer.workspace.building.options import BuildOptions
from explorer.workspace.building.scan import skipped_files
from explorer.workspace.workspace import Workspace

if TYPE_CHECKING:
    from pandas import DataFrame

    from explorer.api.charts import Chart

Names: TypeAlias = str | Sequence[str] | None
Ks: TypeAlias = int | Sequence[int] | None


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=5)


def _optional_name(value: Any, argument: str) -> str | None:
    return None if value is None else arguments.text(value, argument)


def _number(value: Any, argument: str) -> float:
    return float(checked_array({argument: value}, argument, {}))


class OpenWorkspace:
    """What `open_workspace` and `build_workspace` return. Without `k`, K is 5.

    Attributes:
        accuracy: Class-balanced, on the held-out images. None without labels, or in a regression.
        caveats: The reasons to doubt `accuracy` and other held-out figures, each a kind and a text.
        note: Whether the model's own head is explained or a new one was trained.
        skipped: The files that were left out, and why.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.folder = workspace.folder
        self.classes = list(workspace.images.classes)
        self.accuracy = workspace.predictions.accuracy
        self.caveats = list(map(asdict, workspace.predictions.caveats))
        self.note = workspace.manifest.model.note
        self.skipped = skipped_files(workspace.store)

    @property
    def head_weight(self) -> Array:
        """Return the (C, D) weights, so that logits are embeddings @ head_weight.T + head_bias."""
        return self._workspace.head.weight.copy()

    @property
    def head_bias(self) -> Array:
        """Return the head's (C,) bias."""
        return self._workspace.head.bias.copy()

    def images(self) -> "DataFrame":
        """Return a row an image: `image`, `split`, `scored`, `class`, `prediction`, `confidence`.

        Then come `group`, `mask` and the table's other columns, where there are any.
        """
        from explorer.api.frames import images_frame

        return images_frame(self._workspace)

    def embeddings(self, split: str = "train", cells: bool = False) -> Array:
        """Return (N, D) embeddings, or (N, G, G, D) `cells`, of a split in `images()` order."""
        embeddings = self._workspace.embeddings
        images = split_images(self._workspace.images, arguments.text(split, "split"))
        run_tasks(remaining(embeddings.tasks(images)), f"Embedding {split} photos", track)
        if not len(images):
            return self.embeddings("evaluation", cells)[:0]
        return embeddings.cells(images) if cells else embeddings.pooled(images)

    def concepts(self, method: str | None = None, k: int | None = None) -> "DataFrame":
        """Return a row a concept, with its vector, importances, name and patches."""
        from explorer.api.frames import concepts_frame

        return concepts_frame(self._workspace, self._fitted(self._spec(method, k)))

    def errors(self, method: str | None = None, k: int | None = None) -> "DataFrame":
        """Return a row an evaluation image, with its SURF by each metric."""
        from explorer.api.frames import errors_frame

        spec = self._scored(self._spec(method, k, layer=None))
        return errors_frame(self._workspace, spec)

    def explain(
        self,
        image: Any,
        method: str | None = None,
        k: int | None = None,
        classes: Names = (),
        *,
        versus: str | None = None,
        layer: str | None = None,
        trace: str | None = None,
    ) -> Any:
        """Return a `Result` for one image, or a list of them for a list or a batch.

        An image is a file, a name in the workspace, a Pillow image, an array or a tensor.
        Without `classes`, its two highest outputs are explained. `versus` asks why not that class.
        `layer` explains it by an earlier layer's concepts, and `trace` shares the first class's
        logit among a layer's concepts.
        """
        results = explain(
            self._workspace,
            image if is_batch(image) else [image],
            method=_optional_name(method, "method"),
            k=None if k is None else arguments.one_k(k),
            classes=arguments.texts(classes, "classes", may_be_empty=True),
            versus=_optional_name(versus, "versus"),
            layer=_optional_name(layer, "layer"),
            trace=_optional_name(trace, "trace"),
            warn=_warn,
        )
        return results if is_batch(image) else results[0]

    def score(self, method: str | None = None, k: int | None = None) -> dict[str, Estimate]:
        """Return SURF on the evaluation images, as (mean, low, high) for each metric."""
        metrics = self._workspace.scores.summary(
            self._scored(self._spec(method, k, layer=None))
        ).metrics
        return {name: metrics[name] for name in metrics_of(self._workspace.images.outputs)}

    def benchmark(
        self,
        methods: Names = None,
        k: Ks = None,
        seeds: int = 1,
        against: str | None = None,
        *,
        layer: str | None = None,
    ) -> "DataFrame":
        """Return the rows of `benchmark --json`. `attrs["provenance"]` says where they are from."""
        from pandas import DataFrame

        comparison = self._compared(methods, k, seeds, against, layer=layer)
        table = DataFrame(comparison_records(comparison))
        table.attrs["provenance"] = provenance(self._workspace, seeds)
        table.attrs["note"] = comparison.note
        return table

    def latex(
        self,
        methods: Names = None,
        k: Ks = None,
        seeds: int = 1,
        against: str | None = None,
        *,
        columns: Names = None,
        intervals: bool = True,
    ) -> str:
        """Return `benchmark` as LaTeX tables, with these metrics as their `columns`."""
        from explorer.benchmark.latex import benchmark_latex

        comparison = self._compared(methods, k, seeds, against, columns)
        return benchmark_latex(comparison, intervals=intervals)

    def chart(
        self,
        methods: Names = None,
        k: Ks = None,
        seeds: int = 1,
        against: str | None = None,
        *,
        kind: str | None = None,
        metric: str | None = None,
    ) -> "Chart":
        """Draw `benchmark` as a chart. Without `kind`: "scores", or "curves" for several K."""
        from explorer.api.charts import benchmark_chart, check_chart

        check_chart(self._workspace, _optional_name(kind, "kind"))
        metric = _optional_name(metric, "metric")
        comparison = self._compared(methods, k, seeds, against, metric)
        return benchmark_chart(self._workspace, comparison, kind, metric)

    @asked_from("python")
    def import_concepts(
        self,
        name: str,
        concepts: str | Path | Mapping[str, Any],
        projection: str | None = None,
        *,
        replace: bool = False,
        layer: str | None = None,
        tokens: Tokens | None = None,
        active: int | None = None,
        threshold: float | None = None,
        subtract_bias: bool | None = None,
        input_mean: Any = None,
        input_scale: float | None = None,
    ) -> None:
        """Add a method from an .npz file, a published SAE, or arrays under the keys of `export`.

        The keywords are the flags of `import`. `input_mean` may also be a (D,) array or tensor.
        """
        options = ImportOptions(
            projection=_optional_name(projection, "projection") or None,
            layer=_optional_name(layer, "layer"),
            tokens=tokens,
            active=None if active is None else arguments.whole_number(active, "active"),
            threshold=None if threshold is None else _number(threshold, "threshold"),
            subtract_bias=subtract_bias,
            input_mean=read_mean(input_mean),
            input_scale=None if input_scale is None else _number(input_scale, "input_scale"),
        )
        if isinstance(concepts, Mapping):
            given = given_concepts(concepts, options, _warn)
        else:
            given = read_concepts(arguments.path(concepts, "concepts"), options, _warn)
        importing.import_concepts(
            self._workspace, arguments.text(name, "name"), given, replace, tell
        )

    def remove_concepts(
        self,
        ids: str | int | Sequence[str | int],
        folder: str | Path,
        method: str | None = None,
        k: int | None = None,
    ) -> "OpenWorkspace":
        """Return a new workspace in `folder`, whose head is blind to these concepts.

        They are Pursuit's, unless `method` says otherwise, and go by the `id` of `concepts`.
        """
        folder = arguments.path(folder, "folder")
        saved = self.edit(remove=ids, tests=[], folder=folder, method=method, k=k)["workspace"]
        return OpenWorkspace(open_workspace(BuildOptions(folder=Path(saved)), track).workspace)

    def edit(
        self,
        *,
        remove: str | int | Sequence[str | int] | None = None,
        ignore: str | OwnTest | Sequence[str | OwnTest] = (),
        tests: str | OwnTest | Sequence[str | OwnTest] | None = None,
        folder: str | Path | None = None,
        method: str | None = None,
        k: int | None = None,
    ) -> dict[str, Any]:
        """Refit the head, and return the report of `edit --json`. With `folder`, save it there.

        The new head is blind to the concepts in `remove`, and steady under the tests in `ignore`.
        The report reruns those tests and `tests`, which are by default all. A test is a name, or a
        function from one Pillow image to another.
        """
        workspace, saved = self._workspace, None
        if folder is not None:
            saved = check_destination(workspace, arguments.path(folder, "folder"))
        made, retests = prepared_edit(
            workspace,
            remove=remove,
            method=_optional_name(method, "method"),
            k=None if k is None else arguments.one_k(k),
            ignore=[ignore] if isinstance(ignore, str) or callable(ignore) else ignore,
            tests=[tests] if isinstance(tests, str) or callable(tests) else tests,
            warn=_warn,
        )
        record = edit_record(made, report_on(made, retests))
        if saved:
            open_workspace(BuildOptions(folder=save_edit(made, saved)), track)
        return record | {"workspace": saved and str(saved)}

    def mistakes(self) -> "DataFrame":
        """Return a row for each confusion, commonest first.

        The frame's `attrs` hold the `summary`, `classes` and `slices`.
        """
        from explorer.api.frames import mistakes_frame

        return mistakes_frame(examined_mistakes(self._workspace))

    @asked_from("python")
    def audit(self, tests: str | OwnTest | Sequence[str | OwnTest] | None = None) -> dict[str, Any]:
        """Return the record of `audit --json`, with these tests or with all that can be run.

        A test is a name, or your own function from one whole Pillow photo to another.
        """
        given = None if tests is None else arguments.several(tests, "tests")
        return audit_record(finished_audit(self._workspace, given))

    def doubtful_labels(self) -> "DataFrame":
        """Return a row an image of any split, most doubtful first, with any `suggested` class.

        Its `attrs` hold the `probe`: how often the classifier that judges the labels is right.
        """
        from pandas import DataFrame

        doubts = ranked_labels(self._workspace)
        table = DataFrame(doubt_records(self._workspace, doubts))
        table.attrs = {"probe": doubts.worth.as_record()}
        if not doubts.worth.may_suggest:
            _warn(doubts.worth.text)
        return table

    def compare(self, other: "OpenWorkspace | str | Path") -> "DataFrame":
        """Return a row for each photo that both workspaces hold out.

        The frame's `attrs` hold the record of `compare --json`.
        """
        from pandas import DataFrame

        if isinstance(other, OpenWorkspace):
            second = other._workspace
        else:
            second = open_workspace(
                BuildOptions(folder=arguments.path(other, "other"), create=False), track
            ).workspace
        comparison = compared_models(self._workspace, second)
        table = DataFrame(image_records(comparison))
        table.attrs = comparison_record(comparison)
        return table

    def forget(self, method: str) -> None:
        """Delete an imported or registered method, with all that was computed for it."""
        self._workspace.methods.remove(arguments.text(method, "method"))

    def __repr__(self) -> str:
        return f"OpenWorkspace({str(self.folder)!r}, {len(self.classes)} classes)"

    def _spec(self, method: str | None, k: int | None, layer: str | None = LAST_LAYER) -> BankSpec:
        k = None if k is None else arguments.one_k(k)
        return asked_spec(self._workspace, _optional_name(method, "method"), k, _warn, layer=layer)

    def _fitted(self, spec: BankSpec) -> BankSpec:
        run_tasks(self._workspace.banks.plan(spec), f"Fitting {spec.method.title}", track)
        return spec

    def _scored(self, spec: BankSpec) -> BankSpec:
        run_tasks(self._workspace.scores.plan(spec), f"Scoring {spec.method.title}", track)
        return spec

    def _compared(
        self,
        methods: Names,
        k: Ks,
        seeds: int,
        against: str | None,
        columns: Names = None,
        layer: str | None = None,
    ) -> Comparison:
        names = None if methods is None else arguments.texts(methods, "methods")
        ks = None if k is None else arguments.several(k, "k")
        against = _optional_name(against, "against")
        layer = _optional_name(layer, "layer")
        wanted = replace(
            wanted_rows(self._workspace, names, against, layer, _warn),
            ks=ks and sorted({arguments.whole_number(each, "One of k") for each in ks}),
            seeds=arguments.whole_number(seeds, "seeds"),
            columns=None if columns is None else arguments.texts(columns, "columns"),
        )
        return run_benchmark(self._workspace, wanted, _warn)
