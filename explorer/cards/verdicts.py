"""What the reveal says, worked out from the numbers."""

from explorer.cards.explained_image import ExplainedImage
from explorer.cards.puzzles import Puzzle
from explorer.figures.wording import percent, signed

# Totals closer than this differ by under 11% in probability, and look alike as bars.
TOO_CLOSE = 0.1


def could_the_cards_tell(explained: ExplainedImage, puzzle: Puzzle, sobol: bool) -> str:
    """One sentence."""
    titles, predicted = explained.workspace.titles, explained.ranking[0]
    (other,) = set(puzzle.candidates) - {predicted}
    own, rival = explained.surrogate_logits[[predicted, other]]
    reading = totals_reading(own - rival, titles[predicted], titles[other])
    if sobol:
        return (
            "Sobol indices have no sign, so these bars could not tell you; the signed "
            f"contributions {reading}."
        )
    answer = (
        "The cards could tell you" if own - rival >= TOO_CLOSE else "The cards could not tell you"
    )
    return f"{answer}: their totals, {signed(own)} and {signed(rival)}, {reading}."


def totals_reading(lead: float, predicted: str, other: str) -> str:
    """What two totals do, given by how much the predicted class's leads."""
    if abs(lead) < TOO_CLOSE:
        return f"leave {predicted} and {other} in a near tie"
    return (
        f"point to {predicted}, as the model does"
        if lead > 0
        else f"point to {other}, not to the model's {predicted}"
    )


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


def output_headline(explained: ExplainedImage, target: int) -> str:
    """The model's answer for one attribute or amount."""
    model = explained.model_logits[target]
    if not explained.outputs.discrete:
        return f"The model said {model:.2f}"
    return f"The model said {'present' if model > 0 else 'absent'}"


def prediction_text(explained: ExplainedImage) -> str:
    return explained.outputs.answer_text(explained.workspace.all_titles, explained.all_logits)


def answer_badge(alias: str, is_answer: bool) -> str:
    return f"{alias} · the model's answer" if is_answer else alias
