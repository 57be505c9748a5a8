"""The contrast card: why the model prefers one class to another, in concepts that both share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from explorer.cards.card import Card, explanation_card
from explorer.cards.checked_card import beside_model
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.verdicts import card_verdict
from explorer.concepts.explanation import Explanation
from explorer.data.decoding.framing import View
from explorer.errors import UserError


def contrast_card(
    explained: ExplainedImage,
    target: int,
    rival: int,
    view: View = "plain",
    aliases: tuple[str, str] | None = None,
) -> Card:
    """Return a card whose bars speak for `target` to the right, and for `rival` to the left.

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
        sides=(f"for {first}", f"for {second}"),
    )
    if not aliases:
        verdict = card_verdict(explained, explanation, rival)
        card = replace(beside_model(card, explained, explanation, rival), verdict=verdict)
    return card


def contrast_title(explanation: Explanation, first: str, second: str) -> str:
    """Return a "why" that holds whichever of the two the model prefers."""
    if explanation.model_logit < 0:
        return f"Why not {first} rather than {second}"
    return f"Why {first} rather than {second}"


def contrasted_class(explained: ExplainedImage, named: Sequence[int], rival: int) -> int:
    """Return the class to set against the rival: the one named, or the model's best other."""
    if len(named) > 1:
        raise UserError("A contrast sets one class against another; name at most one besides it.")
    if len(explained.ranking) < 2:
        raise UserError("This model has one output, so there is nothing to contrast it with.")
    return named[0] if named else next(each for each in explained.ranking if each != rival)


def contrast_record(explained: ExplainedImage, target: int, rival: int) -> dict[str, Any]:
    """Return the card's numbers. Contributions, bias and unexplained part make the margin."""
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
