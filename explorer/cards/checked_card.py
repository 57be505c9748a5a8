"""A card set beside the model: its own output, what the bars leave out, and a verdict."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from explorer.arrays import Array
from explorer.cards.card import Bar, Card, axis_decimals, card_axis, make_card
from explorer.cards.concept import EXAMPLES_SHOWN, Example, Likeness, shown_examples
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.outputs import Outputs, model_outputs, series_of
from explorer.cards.regions import region_of
from explorer.cards.verdicts import card_verdict
from explorer.concepts.explanation import Explanation, unexplained_map
from explorer.concepts.presence import parts_of, taken_out
from explorer.data.decoding.framing import View
from explorer.figures import palette
from explorer.figures.wording import percent, signed
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec

# Cells are stored in half precision, so their mean is the embedding only to within this share.
_ROUNDING = 2e-3


def checked_card(explained: ExplainedImage, target: int, view: View = "plain") -> Card:
    """Return a class's card, with the model's own output and a verdict."""
    explanation = explained.explanation(target)
    card = beside_model(make_card(explained, target, view), explained, explanation)
    return replace(card, verdict=card_verdict(explained, explanation))


def beside_model(
    card: Card, explained: ExplainedImage, explanation: Explanation, rival: int | None = None
) -> Card:
    """Return the card with two more bars: the unexplained part, and the model's output."""
    gap = explanation.model_logit - explanation.surrogate_logit
    bars = [
        Bar("Unexplained", gap, palette.NEUTRAL, "gap"),
        Bar(f"Model's {card.quantity}", explanation.model_logit, palette.MODEL, "model"),
    ]
    card = replace(card, bars=[*card.bars, *bars])
    heatmap = remainder_map(explained, explanation, rival)
    if heatmap is None or not round(gap, axis_decimals(card_axis([card]))):
        return card
    examples = _like_the_rest(explained, explanation)
    region = region_of(np.sign(gap) * heatmap)
    return replace(card, remainder=Likeness(region=region, examples=examples))


def remainder_map(
    explained: ExplainedImage, explanation: Explanation, rival: int | None = None
) -> Array | None:
    """Return the (G, G) map whose mean is the unexplained part, or None if there is no such map.

    There is one only where the head reads the mean of the cells.
    """
    pooled, cells = explained.embedding.pooled, explained.embedding.cells
    error = np.linalg.norm(cells.mean(axis=(0, 1), dtype=np.float32) - pooled)
    if explained.spec.inner or error > _ROUNDING * np.linalg.norm(pooled):
        return None
    weights = explained.workspace.head.weight
    weight = weights[explanation.target] - (0 if rival is None else weights[rival])
    return unexplained_map(explanation, cells, weight)


def _like_the_rest(explained: ExplainedImage, explanation: Explanation) -> list[Example]:
    """The first example of each of Pursuit's concepts nearest to what the card leaves of h."""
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
    nearest = np.argsort(-(banks.get(pursuit).vectors[0] @ rest.astype(np.float32)))
    firsts: dict[int, Example] = {}
    for concept in nearest[: 3 * EXAMPLES_SHOWN].tolist():
        for first in shown_examples(
            explained.workspace, pursuit, 0, concept, explained.withheld, 1
        ):
            firsts.setdefault(first.patch.image, first)
        if len(firsts) == EXAMPLES_SHOWN:
            break
    return list(firsts.values())


def switched_off(explained: ExplainedImage, concepts: Iterable[tuple[int, int]]) -> Outputs:
    """Return the model's own outputs, beside its head's on h without these concepts' parts.

    Each concept is given as a class whose set holds it, and its place there. Parts of several sets
    overlap, so each set's scores are taken from what the earlier ones have left.
    """
    left = explained.embedding.pooled.astype(np.float64)
    sets: dict[int, set[int]] = {}
    for target, place in concepts:
        owner = 0 if explained.bank(target).shared else target
        sets.setdefault(owner, set()).add(place)
    for owner, places in sets.items():
        bank = explained.bank(owner)
        weight = (
            explained.workspace.head.weight[owner] if explained.spec.method.reads_head else None
        )
        presence = bank.presence(explained.embedding.cells[None])
        left = taken_out(left, bank, bank.set_of(owner), sorted(places), weight, presence)
    logits = explained.workspace.head.logits(left)
    changed = replace(explained, embedding=replace(explained.embedding, pooled=left))
    without = series_of(changed, "With them off", palette.NEUTRAL, logits)
    return replace(model_outputs(explained), surrogates=[without])


def what_if_text(outputs: Outputs, target: int, exclusive: bool) -> str:
    """Return a sentence on what `switched_off` found for one output."""
    before, (after,) = outputs.model, outputs.surrogates
    was, now = (
        percent(each.probabilities[target]) if each.probabilities else signed(each.logits[target])
        for each in (before, after)
    )
    gives = f"gives {outputs.titles[target]} {now}"
    text = "With those off, the model " + (
        f"still {gives}" if now == was else f"{gives}, not {was}"
    )
    first, then = int(np.argmax(before.logits)), int(np.argmax(after.logits))
    return (
        f"{text}, and prefers {outputs.titles[then]}."
        if exclusive and first != then
        else f"{text}."
    )
