"""Numbers and counts as text, the notes that go with them, and the glossary."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from explorer.concepts.explanation import Explanation, mismatch
from explorer.data.output_types import CLASSES
from explorer.measures.intervals import Estimate
from explorer.measures.metrics import METRICS, leading_metrics
from explorer.measures.scores import Summary

DEFINITIONS = {
    "concept": "A visual pattern, such as a wheel or open sky, that a method finds in the model. "
    "Its score says how much of it an image holds.",
    "logit": "The model's raw output for a class, before it is turned into a probability. "
    "The higher it is, the more the model favours that class.",
    "surrogate": "What the explanation alone would predict: for each class, its concepts' signed "
    "contributions plus the bias. A faithful surrogate matches the model.",
    "Sobol indices": "Each concept's share of how much the class's logit varies when concepts "
    "are dimmed at random. They have no sign, and add up to 1.",
    "signed contribution": "A concept's bar: its score times its importance.",
    "importance": "What one unit of a concept's score adds to a class's logit.",
    "reliance": "How much more a concept favours a class on its photos than on other photos.",
    "K": "How many concepts a method may use for each class.",
    "bias": "The part of a class's logit that is the same for every image.",
    "held-out": "Kept out of training, so that neither the model nor the method has seen it.",
}


def signed(value: float, decimals: int = 2) -> str:
    """Format a number with its sign, such as "+0.25" or "−1.50"."""
    return f"{value:+z.{decimals}f}".replace("-", "−")


def percent(share: float) -> str:
    """Format a share as a whole percentage, or with one decimal below 9.5% and from 99.5% up."""
    return f"{share:.0%}" if 0.095 <= share < 0.995 else f"{share:.1%}"


def fit_notes(title: str, k: int, summary: Summary) -> list[str]:
    """Return the sentences that a reader of a method's scores should know about its fit."""
    notes = []
    if "variant" in summary.facts:
        fit = (
            "dictionary is not centred, which clearly did better on the validation images"
            if summary.facts["variant"]
            else "bars are measured against a typical photo"
        )
        notes.append(f"{title}'s {fit}. Fitting it saw the model's predictions.")
    if "dead_latents" in summary.facts:
        dead, latents = (int(summary.facts[name]) for name in ("dead_latents", "latents"))
        notes.append(f"{title} has {counted(dead, 'dead latent')} among {latents:,}.")
    elif summary.short_classes:
        short = counted(summary.short_classes, "class", "classes")
        notes.append(f"{title} found fewer than {k} concepts for {short}.")
    return notes


def mismatch_note(explanation: Explanation) -> str:
    """Return a warning for a card whose bars are not what its patches show, or else ""."""
    if explanation.pictured is None:
        return ""
    share = float(mismatch(explanation.contributions, explanation.pictured))
    total = explanation.bias + float(explanation.pictured.sum())
    return (
        f"A control: these bars are built from the head's weights, and differ by {percent(share)} "
        f"from what the patches show. The pictured concepts alone total {signed(total)}."
    )


def pictured_note(title: str, metrics: Mapping[str, Estimate]) -> str:
    """Say what is left of a gamed score when only the pictured factors count."""
    errors = (
        f"{METRICS[name].title} {METRICS[name].number(metrics[f'pictured_{name}'].mean)}"
        for name in leading_metrics(CLASSES)
        if f"pictured_{name}" in metrics
    )
    return (
        f"{title} shows that SURF alone can be gamed. Its bars add up because they are built from "
        f"the head's weights, and on the card of the model's highest output they differ by "
        f"{percent(metrics['mismatch'].mean)} from what the patches show. The pictured concepts "
        f"alone have {' and '.join(errors)}."
    )


def download_name(image: str, methods: Sequence[str], k: int, ending: str) -> str:
    """Return a file name for a download, such as "ant-image_0007-craft-k5-cards.png"."""
    path = PurePosixPath(image)
    words = re.findall(r"\w+", " ".join([path.parent.name, path.stem]))
    # Most file systems allow 255 bytes, and a letter may take four.
    stem = "-".join(words)[-40:].strip("-") or "image"
    return "-".join([stem, *methods, f"k{k}", ending])


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Format a count with its noun, such as "1 image" or "1,200 images"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
