"""What an explanation card shows. card_html and card_png draw it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from explorer.concepts.bank import Bank, Patch
from explorer.data.framing import View
from explorer.views import palette
from explorer.views.wording import counted
from explorer.workspace.explained_image import ExplainedImage

LEADING_CONCEPTS = 3
PATCHES_SHOWN = 4
MAX_CONCEPT_BARS = 8
_NEGLIGIBLE_SHARE = 0.005


@dataclass(frozen=True)
class Bar:
    """A "term" is part of the sum, and the "total" is the sum."""

    label: str
    value: float
    colour: str
    kind: Literal["term", "total"] = "term"


@dataclass(frozen=True, kw_only=True)
class Card:
    """The first bars are the leading concepts, which `heatmaps` and `patches` illustrate.

    Attributes:
        method: The name of the method.
        quantity: What the bars add up to.
        heatmaps: A G × G grid for each leading concept.
        anonymous: It gives away neither its class nor the names of its images.
    """

    title: str
    subtitle: str
    method: str
    quantity: str
    view: View
    heatmaps: Sequence[Sequence[Sequence[float]]]
    patches: Sequence[Sequence[Patch]]
    bars: Sequence[Bar]
    model_logit: float
    signed: bool
    anonymous: bool
    note: str


def make_card(
    explained: ExplainedImage,
    target: int,
    view: View = "plain",
    sobol: bool = False,
    alias: str | None = None,
) -> Card:
    """One class's card, of signed contributions or, with `sobol`, the image's Sobol indices.

    With an `alias` as its title, the card is anonymous.
    """
    explanation, labels = explained.explanation(target), explained.labels(target)
    values = explanation.sobol_indices if sobol else explanation.contributions
    order = np.argsort(-np.abs(values), kind="stable")
    concepts, values = explanation.concepts[order], values[order]
    titles, colours = labels.titles(concepts, with_names=not alias), labels.colours()[concepts]

    bars = [
        Bar(title, float(value), palette.CONCEPT_COLOURS[colour])
        for title, value, colour in zip(titles, values, colours, strict=True)
    ][:MAX_CONCEPT_BARS]
    if len(rest := values[MAX_CONCEPT_BARS:]):
        bars.append(Bar(counted(len(rest), "other"), float(rest.sum()), palette.NEUTRAL))
    if not sobol:
        bars.append(Bar("Bias", explanation.bias, palette.NEUTRAL))
        bars.append(Bar("Total", explanation.surrogate_logit, palette.SURROGATE, "total"))

    # Regions are scaled to their own peak, so a concept that adds nothing would look as strong.
    matters = np.abs(values) > _NEGLIGIBLE_SHARE * np.abs(values).sum()
    bank = explained.bank(target)
    notes = ["" if bank.shared else shortfall_note(bank, target, explained.spec.k)]
    if explanation.unillustrated is not None:
        notes.append(
            f"Unillustrated share: {explanation.unillustrated:.0%} of this evidence is in the bars "
            "but not in the patches."
        )
    return Card(
        title=alias or explained.workspace.titles[target],
        subtitle=f"{explained.spec.method.title}, K = {explained.spec.k} · "
        + ("Sobol indices" if sobol else "signed contributions"),
        method=explained.spec.method.name,
        quantity=explained.workspace.images.outputs.quantity,
        view=view,
        heatmaps=(explanation.heatmaps[order] * matters[:, None, None])[:LEADING_CONCEPTS].tolist(),
        patches=[explained.patches(target, c)[:PATCHES_SHOWN] for c in concepts[:LEADING_CONCEPTS]],
        bars=bars,
        model_logit=explanation.model_logit,
        signed=not sobol,
        anonymous=bool(alias),
        note=" ".join(notes).strip(),
    )


def shortfall_note(bank: Bank, target: int, k: int) -> str:
    """Why a class has fewer than K concepts, or nothing if it has them all."""
    count = len(bank.leading_concepts(target, k))
    if count == k:
        return ""
    if bank.shared:
        return f"This class's training images use {counted(count, 'shared concept')}, not {k}."
    return (
        f"{counted(count, 'concept')}, not {k}: the training images predicted as this class are "
        "too few or too alike for more."
    )


def shared_axis(values: Iterable[float]) -> tuple[float, float]:
    """A range that holds zero and every value."""
    every = [0.0, *values]
    return min(every), max(every) if max(every) > min(every) else 1.0


def card_axis(cards: Iterable[Card]) -> tuple[float, float]:
    return shared_axis(bar.value for card in cards for bar in card.bars)
