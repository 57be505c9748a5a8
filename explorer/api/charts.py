"""The benchmark's charts by name, for the commands and for Python."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from plotly.graph_objects import Figure

from explorer.api import arguments
from explorer.api.arguments import write_file
from explorer.benchmark.charts.errors import class_chart, confusion_chart, split_chart
from explorer.benchmark.charts.scores import curves_over_k, differences_chart, scores_chart
from explorer.benchmark.charts.trade_off import trade_off_chart
from explorer.benchmark.comparison import Comparison
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.outputs import compare_outputs, logit_scatter_spec
from explorer.errors import UserError
from explorer.figures.chart_layout import ChartSpec, plain
from explorer.figures.printing.formats import Width, format_of
from explorer.measures.metrics import error_titles, ranking_metric
from explorer.measures.scores import CHOICES
from explorer.methods.spec import BankSpec
from explorer.workspace.workspace import Workspace

_NEED_CLASSES = ("split", "classes", "confusion")


class Chart:
    """A chart that shows in a notebook. `figure` is its Plotly figure, which may be edited."""

    def __init__(self, figure: Figure) -> None:
        self.figure = figure

    def save(self, path: str | Path, width: Width | None = None) -> None:
        """Write an .svg, .pdf or .png file, a "column" or a "page" wide."""
        file = arguments.path(path, "path")
        write_file(file, self.printed(format_of(file), width))

    def printed(self, file_format: str, width: Width | None = None) -> bytes:
        """Return the bytes of an "svg", "pdf" or "png" file, a "column" or a "page" wide."""
        from explorer.figures.printing.chart import chart_file

        return chart_file(self.figure, file_format, width)

    def _repr_svg_(self) -> str:
        return self.printed("svg").decode()


def outputs_chart(explained: ExplainedImage, marked: Sequence[int]) -> Chart:
    """Plot one image's surrogate logits against the model's, marking some classes."""
    return Chart(Figure(logit_scatter_spec(compare_outputs([explained]), marked)))


@dataclass(frozen=True)
class _ChartInputs:
    workspace: Workspace
    comparison: Comparison
    metric: str

    @property
    def spec(self) -> BankSpec:
        """The only bank that is charted."""
        if len(self.comparison.specs) > 1:
            raise UserError("This chart shows one method at one K; name only that.")
        return self.comparison.specs[0]


def _differences_chart(subject: _ChartInputs) -> ChartSpec:
    if not any(subject.metric in each.differences for each in subject.comparison.compared):
        raise UserError("There are no differences to chart; name a method to compare against.")
    return differences_chart(subject.comparison, subject.metric)


def _trade_off_chart(subject: _ChartInputs) -> ChartSpec:
    if not any("picture_match" in row.summary.metrics for row in subject.comparison.rows):
        raise UserError("No row has its picture match measured; run `benchmark --pictures`.")
    return trade_off_chart(subject.comparison.rows, subject.metric)


def _class_errors_chart(subject: _ChartInputs) -> ChartSpec:
    workspace, images = subject.workspace, subject.workspace.images
    if subject.metric not in error_titles(images.outputs):
        raise UserError("Errors by class are charted for emd or mae; choose one of those.")
    errors = workspace.scores.by_image(subject.spec, images.held_out)[subject.metric]
    labels = images.labels[images.held_out]
    return class_chart(errors, labels, workspace.titles, subject.metric)


def _confusion_chart(subject: _ChartInputs) -> ChartSpec:
    workspace, spec = subject.workspace, subject.spec
    model = workspace.predictions.classes[workspace.images.held_out]
    surrogate = workspace.scores.by_image(spec, workspace.images.held_out)[CHOICES]
    if (model == surrogate).all():
        raise UserError(f"{spec.title} agrees with the model on every held-out image.")
    titles = "Model's class", f"{plain(spec.method.title)}'s class"
    return confusion_chart(model, surrogate, workspace.titles, *titles)


CHARTS: dict[str, Callable[[_ChartInputs], ChartSpec]] = {
    "scores": lambda subject: scores_chart(subject.comparison, subject.metric),
    "curves": lambda subject: curves_over_k(subject.comparison, subject.metric),
    "differences": _differences_chart,
    "trade-off": _trade_off_chart,
    "split": lambda subject: split_chart(subject.comparison.rows),
    "classes": _class_errors_chart,
    "confusion": _confusion_chart,
}


def check_chart(workspace: Workspace, name: str | None) -> None:
    """Refuse an unknown chart, or one that needs classes if the model has none."""
    if name is not None and name not in CHARTS:
        raise UserError(f"There is no chart {name!r}; choose from {', '.join(CHARTS)}.")
    if name in _NEED_CLASSES and not workspace.images.outputs.exclusive:
        raise UserError(f"The chart {name!r} needs a model of classes; choose scores or curves.")


def benchmark_chart(
    workspace: Workspace, comparison: Comparison, name: str | None, metric: str | None
) -> Chart:
    """Draw a comparison as the chart of this name in `CHARTS`.

    Without a name, that is "curves" if there are several K and otherwise "scores". Without a
    metric, it is the one that ranks the methods.
    """
    check_chart(workspace, name)
    if name in _NEED_CLASSES and comparison.layer_note:
        raise UserError(f"The chart {name!r} is of the last layer only; choose scores or curves.")
    draw = CHARTS[name or ("curves" if len(comparison.ks) > 1 else "scores")]
    metric = metric or ranking_metric(workspace.images.outputs)
    return Chart(Figure(draw(_ChartInputs(workspace, comparison, metric))))
