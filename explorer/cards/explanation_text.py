"""One image's explanation as JSON, and as text for a terminal."""

from typing import Any

from explorer.arrays import Array
from explorer.cards.card import Card, starting_title
from explorer.cards.descriptions import coverage_note
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.verdicts import reasons, trust_warning, verdict_on
from explorer.measures.metrics import METRICS


def explanation_record(explained: ExplainedImage, targets: list[int]) -> dict[str, Any]:
    """Return what `explain --json` prints for these classes."""
    workspace, classes = explained.workspace, explained.workspace.images.classes
    return {
        "source": explained.workspace.manifest.source,
        "method": explained.spec.method.name,
        "k": explained.spec.k,
        **({"layer": explained.spec.layer} if explained.spec.inner else {}),
        "classes": classes,
        "model_logits": explained.model_logits.tolist(),
        "surrogate_logits": explained.surrogate_logits.tolist(),
        "prediction": explained.outputs.answer(workspace.all_names, explained.all_logits),
        "note": workspace.manifest.model.note,
        "reasons": reasons(explained, targets[0]),
        "verdict": verdict_on(explained, targets).text,
        "warning": trust_warning(workspace, explained.spec),
        **explained.errors,
        "explanations": [
            {
                "class": classes[explanation.target],
                "bias": explanation.constant,
                "offset_in_bias": explanation.offset,
                "ids": list(
                    map(explained.labels(explanation.target).identifier, explanation.concepts)
                ),
                "concepts": explanation.concepts.tolist(),
                "scores": explanation.scores.tolist(),
                "contributions": explanation.contributions.tolist(),
            }
            for explanation in map(explained.explanation, targets)
        ],
    }


def card_text(card: Card) -> str:
    """Return a card's bars as a small table."""
    width = max(len(bar.label) for bar in card.bars)
    return "\n".join([card.title, *(f"  {b.label:<{width}} {b.value:+9.3f}" for b in card.bars)])


def explanation_text(explained: ExplainedImage, targets: list[int]) -> str:
    """Return the reasons and the verdict, and then the sum of each of these classes."""
    titles, word = explained.workspace.titles, explained.outputs.quantity

    def shares(logits: Array) -> list[str]:
        if not explained.outputs.discrete:
            return [""] * len(logits)
        return [f"{share:.1%}" for share in explained.probabilities(logits)]

    model, surrogate = shares(explained.model_logits), shares(explained.surrogate_logits)
    errors = (f"{METRICS[n].title} {METRICS[n].number(e)}" for n, e in explained.errors.items())
    leading = targets or explained.ranking[:1]
    lines = [
        reasons(explained, leading[0]),
        verdict_on(explained, leading).text,
        f"{explained.spec.title} has {' and '.join(errors)} here. "
        f"{coverage_note(explained.workspace)}".strip(),
    ]
    if warning := trust_warning(explained.workspace, explained.spec):
        lines.append(warning)
    for target in targets:
        explanation, labels = explained.explanation(target), explained.labels(target)
        terms = zip(labels.titles(explanation.concepts), explanation.contributions, strict=True)
        rows = [
            *((title, value, "") for title, value in terms),
            (starting_title(explained, explanation), explanation.constant, ""),
            (f"Surrogate {word}", explanation.surrogate_logit, surrogate[target]),
            (f"Model {word}", explanation.model_logit, model[target]),
        ]
        width = max(len(title) for title, _, _ in rows)
        lines += ["", titles[target]]
        lines += [f"  {t:<{width}} {value:+9.3f} {share:>7}".rstrip() for t, value, share in rows]
    return "\n".join(lines)
