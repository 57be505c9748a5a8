"""The contrast card: why the model prefers one class to another, in concepts that both share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from explorer.cards.card import Bar, Card, explanation_card, side_by_side
from explorer.cards.checked_card import NEAR_TIE, beside_model
from explorer.cards.explained_image import ExplainedImage
from explorer.concepts.explanation import Explanation
from explorer.data.decoding.framing import View
from explorer.errors import UserError
from explorer.figures import palette


def contrast_card(
    explained: ExplainedImage,
    target: int,
    rival: int,
    view: View = "plain",
    aliases: tuple[str, str] | None = None,
) -> Card:
    """Bars to the right speak for `target`, and bars to the left for `rival`.

    The concepts and the bias make the total, and the total and the unexplained part make the
    model's margin. With `aliases` for the two classes the card is anonymous, and leaves those
    last two out, since they give the model's answer away.
    """
    explanation = explained.contrast(target, rival)
    first, second = aliases or (explained.workspace.titles[each] for each in (target, rival))
    title = f"{first} against {second}" if aliases else contrast_title(explanation, first, second)
    card = explanation_card(
        explained, explanation, title, view=view, anonymous=bool(aliases), is_difference=True
    )
    card = replace(
        card,
        subtitle=f"{card.method_title}, K = {card.k} · difference in {card.quantity}s",
        quantity="margin",
        note=f"Bars to the right speak for {first}, and bars to the left for {second}.",
    )
    if not aliases:
        margin = explanation.model_logit
        verdict = (
            f"The bars {'miss' if margin * explanation.surrogate_logit < 0 else 'reach'} the "
            "model's choice"
        )
        verdict += ", a near tie." if abs(margin) < NEAR_TIE else "."
        card = replace(beside_model(card, explained, explanation, rival), verdict=verdict)
    return side_by_side([card])[0]


def apart_from(others: Sequence[Card], card: Card) -> Card:
    """The card recoloured to stand beside others that keep their own colours, axis and scale."""
    worn = {(c.owner, c.index): bar.colour for other in others for bar, c in other.concepts}
    worn = {key: colour for key, colour in worn.items() if colour != palette.NEUTRAL}
    spare = (colour for colour in palette.CONCEPT_COLOURS if colour not in worn.values())

    def recoloured(bar: Bar) -> Bar:
        if bar.concept is None:
            return bar
        colour = worn.get((bar.concept.owner, bar.concept.index))
        return replace(bar, colour=colour or next(spare, palette.NEUTRAL))

    return replace(card, bars=[recoloured(bar) for bar in card.bars])


def contrast_title(explanation: Explanation, first: str, second: str) -> str:
    """A "why" that holds whichever of the two the model prefers."""
    if explanation.model_logit < 0:
        return f"Why not {first} rather than {second}"
    return f"Why {first} rather than {second}"


def contrasted_class(explained: ExplainedImage, named: Sequence[int], rival: int) -> int:
    """The class to set against the rival: the one named, or else the model's best other."""
    if len(named) > 1:
        raise UserError("A contrast sets one class against another; name at most one besides it.")
    if len(explained.ranking) < 2:
        raise UserError("This model has one output, so there is nothing to contrast it with.")
    return named[0] if named else next(each for each in explained.ranking if each != rival)


def contrast_record(explained: ExplainedImage, target: int, rival: int) -> dict[str, Any]:
    """The card's numbers. The contributions, bias and unexplained part add up to the margin."""
    explanation, classes = explained.contrast(target, rival), explained.workspace.images.classes
    return {
        "class": classes[target],
        "versus": classes[rival],
        "ids": list(map(explained.labels(target).identifier, explanation.concepts)),
        "concepts": explanation.concepts.tolist(),
        "scores": explanation.scores.tolist(),
        "contributions": explanation.contributions.tolist(),
        "bias": explanation.constant,
        "unexplained": explanation.model_logit - explanation.surrogate_logit,
        "model_margin": explanation.model_logit,
    }
