"""What the reveal says, worked out from the numbers."""

from explorer.views.wording import percent, signed
from explorer.workspace.explained_image import ExplainedImage
from explorer.workspace.puzzles import Puzzle

# Totals closer than this differ by under 11% in probability, and look alike as bars.
TOO_CLOSE = 0.1


def could_the_cards_tell(explained: ExplainedImage, puzzle: Puzzle, sobol: bool) -> tuple[str, str]:
    """A short answer, and the reason for it."""
    titles, predicted = explained.workspace.titles, explained.ranking[0]
    (other,) = set(puzzle.candidates) - {predicted}
    own, rival = explained.surrogate_logits[[predicted, other]]
    totals = f"{signed(own)} for {titles[predicted]} and {signed(rival)} for {titles[other]}"
    if abs(own - rival) < TOO_CLOSE:
        answer, reading_of_totals = "Not really.", "too close to call"
    elif own > rival:
        answer, reading_of_totals = "Yes, by their totals.", "which points to the model's answer"
    else:
        answer, reading_of_totals = "No, they mislead.", "which points to the wrong class"
    shares = (
        percent(explained.probabilities(y)[predicted])
        for y in (explained.surrogate_logits, explained.model_logits)
    )
    confidence = "The surrogate gives {} {} where the model gives {}.".format(
        titles[predicted], *shares
    )
    if sobol:
        return "Not from these bars.", (
            "Sobol indices have no sign and add up to 1 on any card, so they cannot favour a "
            f"class. Signed contributions total {totals}, {reading_of_totals}. {confidence}"
        )
    return answer, f"The totals are {totals}, {reading_of_totals}. {confidence}"


def view_note(explained: ExplainedImage, puzzle: Puzzle) -> str:
    """Owns up to any view but the plain one, and to a helicopter that fools nobody."""
    workspace, plain = explained.workspace, puzzle.plain_probabilities
    answer = int(plain.argmax())
    rightly = "rightly " if answer == workspace.images.labels[puzzle.image] else ""
    on_plain = (
        f"On the plain image our model {rightly}says {workspace.titles[answer]} "
        f"({percent(plain[answer])})."
    )
    views = "four fixed views (plain, mirrored, zoomed to 90%, both)"
    if puzzle.no_view_fooled:
        closest = f"this {puzzle.view} one comes closest"
        return f"{on_plain} It calls none of {views} an airplane; {closest}."
    if puzzle.view != "plain":
        return (
            f"{on_plain} This {puzzle.view} view is the first of {views} that it calls an airplane."
        )
    return ""


def output_verdict(explained: ExplainedImage, target: int) -> tuple[str, str]:
    """The model's answer for one attribute or amount, and how the card compares."""
    model, total = explained.model_logits[target], explained.surrogate_logits[target]
    gap = f"The card's total is {signed(total)}, which is {abs(total - model):.2f} from the model's"
    if not explained.workspace.images.outputs.discrete:
        return f"The model said {model:.2f}", f"{gap} output."
    side = "agrees" if (total > 0) == (model > 0) else "disagrees"
    return f"The model said {'present' if model > 0 else 'absent'}", f"{gap} logit, and {side}."


def prediction_text(explained: ExplainedImage) -> str:
    return explained.outputs.answer_text(explained.workspace.all_titles, explained.all_logits)


def answer_badge(alias: str, is_answer: bool) -> str:
    return f"{alias} · the model's answer" if is_answer else alias
