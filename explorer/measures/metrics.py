"""Every figure that a table can show, by name. One entry here puts a metric everywhere."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from explorer.arrays import Array
from explorer.data.output_types import OutputType, TaskKind
from explorer.measures import surf
from explorer.measures.intervals import Estimate


@dataclass(frozen=True, kw_only=True)
class Metric:
    """How a figure is measured, and how it is shown.

    Attributes:
        measure: Takes the model's and the surrogate's (..., C) outputs to one value an image. A
            quality of the concepts themselves has none.
        tasks: Those in which `measure` is defined.
        plotted: Its place among the charts against K, from 1. A task's first ranks the methods.
            Charts need it in every row, so raise the revision of `SCORES` if you plot a new one.
    """

    title: str
    decimals: int
    meaning: str
    lower_is_better: bool = False
    measure: Callable[[Array, Array], Array] | None = None
    tasks: Sequence[TaskKind] = ()
    plotted: int = 0

    def __call__(self, model: Array, surrogate: Array) -> Array:
        assert self.measure is not None
        return self.measure(model, surrogate)

    @property
    def short_title(self) -> str:
        """Return the title without "SURF-"."""
        return self.title.removeprefix("SURF-")

    def number(self, value: float) -> str:
        """Format a value with this metric's number of decimals."""
        return f"{value:z.{self.decimals}f}"

    def interval(self, estimate: Estimate) -> str:
        """Format an estimate's interval as "[low, high]"."""
        return f"[{self.number(estimate.low)}, {self.number(estimate.high)}]"

    def with_interval(self, estimate: Estimate) -> str:
        """Format an estimate as "mean [low, high]"."""
        return f"{self.number(estimate.mean)} {self.interval(estimate)}"


METRICS = {
    "mae": Metric(
        title="SURF-MAE",
        decimals=2,
        meaning="Mean gap between surrogate and model outputs; 0 is best.",
        lower_is_better=True,
        measure=surf.mae,
        tasks=("classes", "attributes", "regression"),
        plotted=2,
    ),
    "emd": Metric(
        title="SURF-EMD",
        decimals=3,
        meaning="Share of probability that the surrogate misplaces; 0 is best.",
        lower_is_better=True,
        measure=surf.emd,
        tasks=("classes",),
        plotted=1,
    ),
    "top1": Metric(
        title="Top-1 (%)",
        decimals=1,
        meaning="How often the surrogate picks the model's class.",
        measure=surf.top1,
        tasks=("classes",),
    ),
    "rank_corr": Metric(
        title="Rank corr.",
        decimals=3,
        meaning="How alike the two order all the classes; 1 is best.",
        measure=surf.rank_correlation,
        tasks=("classes",),
    ),
    "agreement": Metric(
        title="Agreement (%)",
        decimals=1,
        meaning="Attributes that surrogate and model both call present, or absent.",
        measure=surf.agreement,
        tasks=("attributes",),
        plotted=3,
    ),
    "picture_match": Metric(
        title="Picture match",
        decimals=2,
        meaning=(
            "How well a concept's patches tell DINOv2 on which images of a class its score is "
            "high; 0 is not at all. It does not catch Exact, and only a study measures people."
        ),
    ),
    "stability": Metric(
        title="Stability",
        decimals=2,
        meaning="Matched cosine between concepts fitted on two halves of the images.",
    ),
    "mistakes_top1": Metric(
        title="On mistakes (%)",
        decimals=0,
        meaning=(
            "On all the model's held-out mistakes, how often the surrogate picks the model's class."
        ),
    ),
    "two_cards": Metric(
        title="Two cards (%)",
        decimals=0,
        meaning="On all the model's held-out mistakes, how often its prediction has a higher total "
        "than the true class. Chance is 50.",
    ),
}


def metrics_of(outputs: OutputType) -> dict[str, Metric]:
    """Return, by name, the metrics that are measured on each image for this type of output."""
    return {name: metric for name, metric in METRICS.items() if outputs.name in metric.tasks}


def qualities() -> dict[str, Metric]:
    """Return, by name, the metrics that describe a method's concepts and no single image."""
    return {
        name: metric
        for name, metric in METRICS.items()
        if not metric.measure and name != "mistakes_top1"
    }


def plotted_metrics(outputs: OutputType) -> list[str]:
    """Return the names of the metrics that matter most in this task, and are drawn against K."""
    plotted = (name for name, metric in metrics_of(outputs).items() if metric.plotted)
    return sorted(plotted, key=lambda name: METRICS[name].plotted)


def ranking_metric(outputs: OutputType) -> str:
    """Return the name of the error by which methods are ranked."""
    return plotted_metrics(outputs)[0]


def error_titles(outputs: OutputType) -> dict[str, str]:
    """Return, by name, the titles of the plotted metrics in which lower is better."""
    plotted = plotted_metrics(outputs)
    return {name: METRICS[name].title for name in plotted if METRICS[name].lower_is_better}


def leading_metrics(outputs: OutputType) -> dict[str, Metric]:
    """Return the plotted metrics by name, in the order of a table's columns."""
    return {name: metric for name, metric in metrics_of(outputs).items() if metric.plotted}


def leading_errors(outputs: OutputType, model: Array, surrogate: Array) -> dict[str, float]:
    """Return one image's SURF by each of the `leading_metrics`, from its two (C,) outputs."""
    return {name: float(each(model, surrogate)) for name, each in leading_metrics(outputs).items()}
