"""What the metrics are called, how they are printed, and the line that explains each."""

from dataclasses import dataclass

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
    "mae": MetricText("SURF-MAE", 2, "Mean gap between surrogate and model logits; 0 is best."),
    "emd": MetricText(
        "SURF-EMD", 3, "Share of probability that the surrogate misplaces; 0 is best."
    ),
    "top1": MetricText("Top-1 (%)", 1, "How often the surrogate picks the model's class."),
    "rank_corr": MetricText(
        "Rank correlation", 3, "How alike the two order all the classes; 1 is best."
    ),
}


def signed(value: float, decimals: int = 2) -> str:
    return f"{value:+z.{decimals}f}".replace("-", "−")


def percent(share: float) -> str:
    return f"{share:.0%}" if 0.095 <= share < 0.995 else f"{share:.1%}"


def duration(seconds: float) -> str:
    if seconds < 55:
        return f"{max(5, round(seconds / 5) * 5)} seconds"
    minutes = round(seconds / 60)
    return "a minute" if minutes == 1 else f"{minutes} minutes"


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


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
