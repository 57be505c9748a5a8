"""What the metrics are called, how they are printed, and the line that explains each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from explorer.data.output_types import OutputType
from explorer.measures.intervals import Estimate
from explorer.measures.scores import Summary


@dataclass(frozen=True)
class MetricText:
    title: str
    decimals: int
    meaning: str

    def number(self, value: float) -> str:
        return f"{value:z.{self.decimals}f}"

    def interval(self, estimate: Estimate) -> str:
        return f"[{self.number(estimate.low)}, {self.number(estimate.high)}]"

    def with_interval(self, estimate: Estimate) -> str:
        return f"{self.number(estimate.mean)} {self.interval(estimate)}"


METRIC_TEXTS = {
    "mae": MetricText("SURF-MAE", 2, "Mean gap between surrogate and model outputs; 0 is best."),
    "emd": MetricText(
        "SURF-EMD", 3, "Share of probability that the surrogate misplaces; 0 is best."
    ),
    "top1": MetricText("Top-1 (%)", 1, "How often the surrogate picks the model's class."),
    "rank_corr": MetricText(
        "Rank correlation", 3, "How alike the two order all the classes; 1 is best."
    ),
    "agreement": MetricText(
        "Agreement (%)", 1, "Attributes that surrogate and model both call present, or absent."
    ),
}

QUALITY_TEXTS = {
    "distinctness": MetricText(
        "Distinctness",
        3,
        "How much more alike a concept's patches look to DINOv2 than those of different concepts. "
        "It is a model-based proxy: only a study measures people.",
    ),
    "stability": MetricText(
        "Stability", 2, "Matched cosine between concepts fitted on two halves of the images."
    ),
    "two_cards": MetricText(
        "Taller card (%)",
        0,
        "On the model's mistakes, how often its prediction has a taller total than the true "
        "class. Chance is 50.",
    ),
}


def metric_texts(outputs: OutputType) -> dict[str, MetricText]:
    return {name: METRIC_TEXTS[name] for name in outputs.metrics}


def texts_of(summary: Summary) -> dict[str, MetricText]:
    return {name: text for name, text in METRIC_TEXTS.items() if name in summary.metrics}


def signed(value: float, decimals: int = 2) -> str:
    return f"{value:+z.{decimals}f}".replace("-", "−")


def percent(share: float) -> str:
    return f"{share:.0%}" if 0.095 <= share < 0.995 else f"{share:.1%}"


def fit_notes(title: str, k: int, summary: Summary) -> list[str]:
    """What a reader of a method's scores should know about its fit."""
    notes = []
    if "dead_latents" in summary.facts:
        dead, latents = (int(summary.facts[name]) for name in ("dead_latents", "latents"))
        notes.append(f"{title} has {counted(dead, 'dead latent')} among {latents:,}.")
    elif summary.short_classes:
        short = counted(summary.short_classes, "class", "classes")
        notes.append(f"{title} found fewer than {k} concepts for {short}.")
    return notes


def unillustrated_note(title: str, summary: Summary) -> str:
    if "unillustrated_rivals" not in summary.metrics:
        return ""
    own, rivals = (
        summary.metrics[f"unillustrated_{each}"].mean for each in ("predicted", "rivals")
    )
    return (
        f"**The limit of {title}.** It is this project's method, not the paper's. Its bars always "
        f"add up, but its patches leave {percent(own)} of the evidence unillustrated for the "
        f"predicted class, and {percent(rivals)} for the model's second and third choices."
    )


def download_name(image: str, methods: Sequence[str], k: int, ending: str) -> str:
    """A file name for something about an image, such as "ant-image_0007-craft-k5-cards.png"."""
    path = PurePosixPath(image)
    words = re.findall(r"\w+", " ".join([path.parent.name, path.stem]))
    # Most file systems allow 255 bytes, and a letter may take four.
    stem = "-".join(words)[-40:].strip("-") or "image"
    return "-".join([stem, *methods, f"k{k}", ending])


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
