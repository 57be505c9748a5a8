"""One image's explanation as JSON, and as text for a terminal."""

from typing import Any

from explorer.arrays import Array
from explorer.cards.card import Card
from explorer.cards.descriptions import coverage_note
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.verdicts import prediction_text
from explorer.measures.metrics import METRICS


def explanation_record(explained: ExplainedImage, targets: list[int]) -> dict[str, Any]:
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
    width = max(len(bar.label) for bar in card.bars)
    return "\n".join([card.title, *(f"  {b.label:<{width}} {b.value:+9.3f}" for b in card.bars)])


def explanation_text(explained: ExplainedImage, targets: list[int]) -> str:
    titles, word = explained.workspace.titles, explained.outputs.quantity

    def shares(logits: Array) -> list[str]:
        if not explained.outputs.discrete:
            return [""] * len(logits)
        return [f"{share:.1%}" for share in explained.probabilities(logits)]

    model, surrogate = shares(explained.model_logits), shares(explained.surrogate_logits)
    errors = (f"{METRICS[n].title} {METRICS[n].number(e)}" for n, e in explained.errors.items())
    lines = [
        f"The model predicts {prediction_text(explained)}. {explained.spec.title} "
        f"has {' and '.join(errors)} here. {coverage_note(explained.workspace)}".strip()
    ]
    for target in targets:
        explanation, labels = explained.explanation(target), explained.labels(target)
        terms = zip(labels.titles(explanation.concepts), explanation.contributions, strict=True)
        rows = [
            *((title, value, "") for title, value in terms),
            (explained.constant_title, explanation.bias, ""),
            *([] if explanation.offset is None else [("Offset", explanation.offset, "")]),
            (f"Surrogate {word}", explanation.surrogate_logit, surrogate[target]),
            (f"Model {word}", explanation.model_logit, model[target]),
        ]
        width = max(len(title) for title, _, _ in rows)
        lines += ["", titles[target]]
        lines += [f"  {t:<{width}} {value:+9.3f} {share:>7}".rstrip() for t, value, share in rows]
    return "\n".join(lines)
