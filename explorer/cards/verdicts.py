"""What is said of an explanation: its reasons, whether its bars hold, and whether to rely on it.

Each sentence is worked out from the numbers, and names the method and the classes it is about.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from explorer.arrays import Array
from explorer.cards.card import Card
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.puzzles import Puzzle
from explorer.concepts.explanation import Explanation
from explorer.data.output_types import CLASSES, OutputType
from explorer.figures.wording import percent, signed
from explorer.measures.metrics import METRICS, ranking_metric
from explorer.methods.controls import BIAS_ONLY
from explorer.methods.spec import BankSpec
from explorer.workspace.banks.scoreboard import SCORES
from explorer.workspace.workspace import Workspace

# Totals closer than this differ by under 11% in probability, and look alike as bars.
TOO_CLOSE = 0.1
# In logits: the model's two probabilities are then within a factor of 1.65.
NEAR_TIE = 0.5
# Cards are poor above this EMD or, without one, above this share of the error of saying nothing.
POOR_EMD = 0.15
POOR_SHARE = 0.4
# A total is far from the model's if it is off by this share of how far that stands out.
_FAR_SHARE = 0.5
_REASONS = 2


@dataclass(frozen=True)
class Verdict:
    """Whether the bars give the model's answer, and the sentences that say so.

    They "agree", or are "weak" if they agree but leave much unexplained, or are "tied", or
    "disagree". It is "open" if there is no answer to give: for an amount, or for one class alone.
    """

    outcome: Literal["agree", "weak", "tied", "disagree", "open"]
    text: str


def weigh(
    method: str,
    titles: Sequence[str],
    model: Array,
    totals: Mapping[int, float],
    outputs: OutputType = CLASSES,
) -> Verdict:
    """Return the verdict on a method's bars, from their margin and from how much they explain.

    `model` holds all C outputs, and `totals` the sums of the bars that are being judged: those of
    two or more classes, or of one output. The model's first choice among them is set against the
    bars' best other.
    """
    answer = max(sorted(totals), key=lambda each: model[each])
    title, total, output = titles[answer], float(totals[answer]), float(model[answer])
    bars, sums = f"{method}'s bars", f"add up to {signed(total)}"
    if not outputs.discrete or (outputs.exclusive and len(totals) == 1):
        return Verdict("open", f"{bars} for {title} {sums}, and the model gives {signed(output)}.")

    if outputs.exclusive:
        rival = max(sorted(totals.keys() - {answer}), key=totals.__getitem__)
        other, lead, margin = titles[rival], total - totals[rival], output - float(model[rival])
        tied = f"can't tell {title} from {other}, at {signed(total)} and {signed(totals[rival])}"
        ahead, behind = (title, other) if lead > 0 else (other, title)
        chosen = f"put {ahead} {abs(lead):.2f} ahead of {behind}"
        models = f"the model prefers {title} by {margin:.2f}"
        # Shifting every logit alike changes no answer, so the model's is measured from their mean.
        standing = abs(output - float(model.mean()))
    else:
        lead, margin = (total if output > 0 else -total), abs(output)
        tied = f"can't tell whether {title} is present, at {signed(total)}"
        chosen = f"call {title} {_presence(total)}, at {signed(total)}"
        models = f"the model calls it {_presence(output)}, at {signed(output)}"
        standing = margin
    if margin < NEAR_TIE:
        models += ", a near tie"
    is_far = abs(output - total) > max(_FAR_SHARE * standing, NEAR_TIE)
    far = f"bars for {title} {sums}, far from the model's {signed(output)}."
    if lead < TOO_CLOSE:
        is_tied = lead > -TOO_CLOSE
        text = f"{bars} {tied}; {models}." if is_tied else f"{bars} {chosen}, but {models}."
        return Verdict("tied" if is_tied else "disagree", f"{text} The {far}" if is_far else text)
    text = f"{bars} {chosen}, and {models}."
    return Verdict("weak", f"{text} But the {far}") if is_far else Verdict("agree", text)


def verdict_on(explained: ExplainedImage, targets: Sequence[int]) -> Verdict:
    """Return the verdict on the cards of these outputs, or of the first if they don't compete.

    Once every class is fitted, all are weighed, so all of an image's cards have one verdict.
    """
    if not explained.outputs.exclusive:
        return verdict_among(explained, targets[:1])
    is_whole = explained.workspace.banks.has(explained.spec)
    return verdict_among(explained, range(len(explained.model_logits)) if is_whole else targets)


def verdict_among(explained: ExplainedImage, targets: Sequence[int]) -> Verdict:
    """Return the verdict on these classes alone, which are all that need be fitted."""
    if explained.workspace.banks.has(explained.spec):
        totals = explained.surrogate_logits.tolist()
        return _weighed(explained, {target: totals[target] for target in targets})
    return _weighed(explained, {t: explained.explanation(t).surrogate_logit for t in targets})


def card_verdict(
    explained: ExplainedImage, explanation: Explanation, rival: int | None = None
) -> str:
    """Return the text at the foot of an explanation's card, or of its contrast with a `rival`."""
    target, exclusive = explanation.target, explained.outputs.exclusive
    if rival is not None and exclusive:
        return verdict_among(explained, [target, rival]).text
    if rival is not None:
        return (
            f"{explained.spec.method.title}'s bars add up to {signed(explanation.surrogate_logit)}"
            f", and the model's difference is {signed(explanation.model_logit)}."
        )
    if explained.workspace.banks.has(explained.spec):
        return verdict_on(explained, [target]).text
    return _weighed(explained, {target: explanation.surrogate_logit}).text


def could_the_cards_tell(explained: ExplainedImage, puzzle: Puzzle, sobol: bool) -> str:
    """Return whether a puzzle's two cards gave the answer away, followed by the verdict.

    If the answer wins between the two, it is weighed against every other class as well.
    """
    verdict, lead = verdict_among(explained, puzzle.candidates), "The cards could not tell you."
    if verdict.outcome in ("agree", "weak"):
        overall = verdict_on(explained, puzzle.candidates)
        if overall.outcome == "agree":
            lead = "The cards could tell you."
        else:
            verdict, lead = overall, "The cards only hint at it."
    if sobol:
        lead = "Sobol indices have no sign, so these bars could not tell you. With their signs,"
    return f"{lead} {verdict.text}"


def reasons(explained: ExplainedImage, target: int, card: Card | None = None) -> str:
    """Return what the model says, and the concepts that speak most for `target`.

    Given the target's `card`, concepts are called what it calls them.
    """
    explanation, outputs = explained.explanation(target), explained.outputs
    title, method = explained.workspace.titles[target], explained.spec.method.title
    if card:
        terms = [(bar.label, bar.value) for bar, _ in card.concepts]
    else:
        labels = explained.labels(target).titles(explanation.concepts)
        terms = list(zip(labels, explanation.contributions.tolist(), strict=True))
    sign, subject = 1, title
    if not outputs.discrete:
        said = f"The model gives {title} {explanation.model_logit:.3g}"
        sign = 1 if explanation.model_logit >= explanation.constant else -1
        subject = "a higher value" if sign > 0 else "a lower value"
    elif not outputs.exclusive:
        said = f"The model calls {title} {_presence(explanation.model_logit)}"
        sign, subject = (1 if explanation.model_logit > 0 else -1), "that"
    else:
        said = f"The model says {prediction_text(explained)}"
        subject = "that" if explained.all_logits.argmax() == target else title
    # A bar that is shown as zero is no reason.
    speaking = sorted((t for t in terms if round(sign * t[1], 2) > 0), key=lambda t: -abs(t[1]))
    named = " and ".join(f"{label} ({signed(value)})" for label, value in speaking[:_REASONS])
    if not named:
        return f"{said}, and {method} finds no concept that speaks for {subject}."
    are = f"strongest reasons for {subject} are" if speaking[1:] else f"one reason for {subject} is"
    return f"{said}, and {method}'s {are} {named}.{_decided_by_constant(explained, explanation)}"


def is_poor(metric: str, error: float, nothing: float | None) -> bool:
    """Return whether an error is too large to rely on. `nothing` is that of saying nothing."""
    if metric == "emd":
        return error > POOR_EMD
    return nothing is not None and error > POOR_SHARE * nothing


def trust_warning(workspace: Workspace, spec: BankSpec) -> str:
    """Return a warning against a bank whose stored score is poor, with what would do instead.

    It scores nothing, so it is empty for a bank that has not been scored.
    """
    if spec.inner or not workspace.scores.has(spec) or not _is_poor(workspace, spec):
        return ""
    return (
        f"Do not rely on the cards of {_at_k(spec)}: on the held-out images they have "
        f"{_score_text(workspace, spec)}. {what_would_do(workspace, spec)}"
    )


def what_would_do(workspace: Workspace, spec: BankSpec) -> str:
    """Return the smallest scored K of this method that is not poor, or else another method's."""
    sound = _sound_banks(workspace, tuple(workspace.store.names(SCORES.pattern)))
    own = next((each for each in sound if each.method == spec.method), None)
    if own:
        return f"K = {own.k} would do, with {_score_text(workspace, own)}."
    if not sound:
        return "No K that has been scored would do, for any method."
    return (
        f"No scored K of {spec.method.title} would do, but {_at_k(sound[0])} has "
        f"{_score_text(workspace, sound[0])}."
    )


def stored_error(workspace: Workspace, spec: BankSpec) -> float | None:
    """Return a bank's mean error by the metric that ranks methods, or None if it is not scored."""
    if not workspace.scores.has(spec):
        return None
    return workspace.scores.summary(spec).metrics[ranking_metric(workspace.images.outputs)].mean


def view_note(explained: ExplainedImage, puzzle: Puzzle) -> str:
    """Return a note on any view but the plain one, and on a helicopter that fools nobody."""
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
    """Return the model's answer for one attribute or amount."""
    model = explained.model_logits[target]
    if not explained.outputs.discrete:
        return f"The model said {model:.2f}"
    return f"The model said {_presence(model)}"


def prediction_text(explained: ExplainedImage) -> str:
    """Return the model's whole answer, as it stands in a sentence."""
    return explained.outputs.answer_text(explained.workspace.all_titles, explained.all_logits)


def answer_badge(alias: str, is_answer: bool) -> str:
    """Return the badge of a card whose class has been revealed."""
    return f"{alias} · the model's answer" if is_answer else alias


def _weighed(explained: ExplainedImage, totals: Mapping[int, float]) -> Verdict:
    method, titles = explained.spec.method.title, explained.workspace.titles
    return weigh(method, titles, explained.model_logits, totals, explained.outputs)


def _presence(logit: float) -> str:
    return "present" if logit > 0 else "absent"


def _decided_by_constant(explained: ExplainedImage, own: Explanation) -> str:
    """A sentence if the answer beats the runner-up only by the term that every photo gets."""
    workspace, ranking = explained.workspace, explained.ranking
    if not explained.outputs.exclusive or own.target != ranking[0] or len(ranking) < 2:
        return ""
    if not workspace.banks.has(explained.spec, [ranking[1]]):
        return ""
    rival = explained.explanation(ranking[1])
    by_concepts = float(own.contributions.sum() - rival.contributions.sum())
    if by_concepts > -TOO_CLOSE or own.surrogate_logit <= rival.surrogate_logit:
        return ""
    return (
        f" Yet its concepts favour {workspace.titles[rival.target]}: {workspace.titles[own.target]}"
        f" wins by a head start of {own.constant - rival.constant:.2f} that it has on every photo."
    )


def _at_k(spec: BankSpec) -> str:
    return f"{spec.method.title} at K = {spec.k}"


def _score_text(workspace: Workspace, spec: BankSpec) -> str:
    metric = METRICS[ranking_metric(workspace.images.outputs)]
    return f"a {metric.title} of {metric.number(stored_error(workspace, spec) or 0)}"


def _is_poor(workspace: Workspace, spec: BankSpec) -> bool:
    error, nothing = stored_error(workspace, spec), stored_error(workspace, BankSpec(BIAS_ONLY))
    return is_poor(ranking_metric(workspace.images.outputs), error or 0, nothing)


@lru_cache(maxsize=8)
def _sound_banks(workspace: Workspace, stored: tuple[str, ...]) -> list[BankSpec]:
    """Each method's smallest scored K that is not poor, smallest first and then best first.

    `stored` names the scores, so that a step of K reads none of them again.
    """
    sound = []
    for method in workspace.methods.all():
        if not (method.is_control or method.reads_head):
            specs = map(BankSpec(method).at, workspace.scores.scored_ks(BankSpec(method)))
            if first := next((spec for spec in specs if not _is_poor(workspace, spec)), None):
                sound.append(first)
    return sorted(sound, key=lambda spec: (spec.k, stored_error(workspace, spec)))
