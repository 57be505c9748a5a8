"""A card set beside the model: its own output, what the bars leave out, and a verdict."""

from dataclasses import replace

import numpy as np

from explorer.cards.card import (
    PATCHES_SHOWN,
    Bar,
    Card,
    Remainder,
    axis_decimals,
    card_axis,
    make_card,
    patch_classes,
)
from explorer.cards.explained_image import ExplainedImage
from explorer.concepts.bank import Patch
from explorer.concepts.explanation import Explanation, unexplained_map
from explorer.concepts.presence import parts_of
from explorer.data.decoding.framing import View
from explorer.figures import palette
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec

# In logits: the two probabilities are then within a factor of 1.65.
NEAR_TIE = 0.5


def checked_card(explained: ExplainedImage, target: int, view: View = "plain") -> Card:
    explanation = explained.explanation(target)
    card = beside_model(make_card(explained, target, view), explained, explanation)
    return replace(card, verdict=_verdict(explained, explanation))


def beside_model(
    card: Card, explained: ExplainedImage, explanation: Explanation, rival: int | None = None
) -> Card:
    """With two more bars. The total and the unexplained part make the model's output."""
    gap = explanation.model_logit - explanation.surrogate_logit
    bars = [
        Bar("Unexplained", gap, palette.NEUTRAL, "gap"),
        Bar(f"Model's {card.quantity}", explanation.model_logit, palette.MODEL, "model"),
    ]
    card = replace(card, bars=[*card.bars, *bars])
    if explained.spec.inner or not round(gap, axis_decimals(card_axis([card]))):
        return card
    weights = explained.workspace.head.weight
    weight = weights[explanation.target] - (0 if rival is None else weights[rival])
    heatmap = (np.sign(gap) * unexplained_map(explanation, explained.embedding.cells, weight)).clip(
        min=0
    )
    patches = _like_the_rest(explained, explanation)
    return replace(
        card,
        remainder=Remainder(heatmap.tolist(), patches, patch_classes(explained.workspace, patches)),
    )


def _like_the_rest(explained: ExplainedImage, explanation: Explanation) -> list[Patch]:
    """The first patch of each of Pursuit's concepts that are nearest to what the card leaves of
    h."""
    banks, pursuit, bank = (
        explained.workspace.banks,
        BankSpec(PURSUIT),
        explained.bank(explanation.target),
    )
    if not banks.has(pursuit):
        return []
    owner = bank.set_of(explanation.target)
    rest = (
        explained.embedding.pooled
        - explanation.scores @ parts_of(bank, owner)[explanation.concepts]
    )
    rest = rest - (bank.offset.vectors[owner] if bank.offset else 0)
    dictionary, labels = banks.get(pursuit), explained.workspace.images.labels
    nearest = np.argsort(-(dictionary.vectors[0] @ rest.astype(np.float32)))[: 3 * PATCHES_SHOWN]
    firsts = (patch for concept in nearest for patch in dictionary.patches_of(0, concept)[:1])
    return [patch for patch in firsts if labels[patch.image] not in explained.withheld][
        :PATCHES_SHOWN
    ]


def _verdict(explained: ExplainedImage, explanation: Explanation) -> str:
    model, total, outputs = explanation.model_logit, explanation.surrogate_logit, explained.outputs
    if outputs.discrete and not outputs.exclusive:
        reach = "reach" if (model > 0) == (total > 0) else "miss"
        return f"The bars {reach} the model's answer{', a near tie' * (abs(model) < NEAR_TIE)}."
    if not outputs.exclusive or not explained.workspace.banks.has(explained.spec):
        return f"The bars come within {abs(model - total):.2f} of the model."
    (first, second, *_), titles = explained.ranking, explained.workspace.titles
    choice = int(explained.surrogate_logits.argmax())
    verdict = (
        "The bars reach the model's answer."
        if choice == first
        else f"The bars miss the model's answer, and say {titles[choice]}."
    )
    is_tie = explained.model_logits[first] - explained.model_logits[second] < NEAR_TIE
    return verdict + f" It is a near tie with {titles[second]}." * bool(is_tie)
