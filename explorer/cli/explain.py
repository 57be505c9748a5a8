"""surf-explorer explain"""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from explorer.arrays import Array
from explorer.cli import options
from explorer.data.class_titles import find_class
from explorer.errors import UserError
from explorer.figures.formats import SUFFIXES, format_of
from explorer.figures.tables import csv_text
from explorer.jobs.console import tell, track
from explorer.methods.asking import asked_spec
from explorer.methods.registry import PURSUIT
from explorer.setup.request import Request
from explorer.storage.task_runner import run_tasks
from explorer.views.card import Card, make_card, side_by_side
from explorer.views.contrast import contrast_card, contrast_record, contrasted_class
from explorer.views.outputs import explanation_table
from explorer.views.pictures import Pictures
from explorer.views.verdicts import prediction_text
from explorer.views.wording import METRIC_TEXTS
from explorer.workspace.explained_image import ExplainedImage

_MAX_CARDS = 8


def explain(
    image: Annotated[
        Path, Argument(help="A photo, or the name of one in the workspace's image set.")
    ],
    folder: options.Folder = None,
    method: options.OneMethod = None,
    k: options.OneK = None,
    classes: Annotated[
        str | None, Option(metavar="A,B", help="Default: the model's first two choices.")
    ] = None,
    versus: Annotated[
        str | None,
        Option(metavar="CLASS", help="Explain why not this class. Default method: pursuit."),
    ] = None,
    as_json: options.Json = False,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Save the cards (.svg, .pdf, .png) or numbers (.csv, .json)."),
    ] = None,
    plot: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Save the chart of every surrogate output against the model's."
        ),
    ] = None,
    width: options.FigureWidth = None,
) -> None:
    """Explain one photo, and set the surrogate's answer beside the model's."""
    if out:
        options.check_output(out, *SUFFIXES, ".csv", ".json")
    if plot:
        options.check_output(plot, *SUFFIXES, option="--plot")
    workspace = options.open_and_tell(Request(folder=folder, create=False)).workspace
    spec = asked_spec(PURSUIT if versus and not method else workspace.method(method), k, tell)
    rival = None if versus is None else find_class(workspace.images.classes, versus)
    names = [] if classes is None else options.comma_separated(classes, "--classes")
    targets = list(dict.fromkeys(find_class(workspace.images.classes, name) for name in names))
    if out and out.suffix.lower() in SUFFIXES and len(targets) > _MAX_CARDS:
        raise UserError(f"A picture holds at most {_MAX_CARDS} cards; name fewer classes.")
    photo, embedding = workspace.embeddings.of_path(image)

    run_tasks(workspace.banks.plan(spec), f"Fitting {spec.method.title}", track)
    explained = ExplainedImage(workspace, embedding, spec)
    if rival is None:
        targets = targets or explained.ranking[:2]
        numbers, summary = _report(explained, targets), _summary(explained, targets)
    else:
        targets = [contrasted_class(explained, targets, rival), rival]
        numbers = _report(explained, targets) | {"contrast": contrast_record(explained, *targets)}
        contrast = contrast_card(explained, targets[0], rival)
        summary = f"{_summary(explained, [])}\n\n{_card_text(contrast)}"
    report = json.dumps(numbers, indent=1)
    print(report if as_json else summary)
    if plot:
        from explorer.api.charts import outputs_chart

        options.write_output(
            plot, outputs_chart(explained, targets).printed(format_of(plot), width)
        )
    if out and out.suffix.lower() in SUFFIXES:
        from explorer.figures.card_print import cards_file

        faces = [make_card(explained, t) for t in targets] if rival is None else [contrast]
        cards, pictures = side_by_side(faces), Pictures(workspace.photos, photo)
        options.write_output(out, cards_file(cards, pictures, format_of(out), width))
    elif out:
        text = (
            report
            if out.suffix.lower() == ".json"
            else csv_text(explanation_table([explained], targets))
        )
        options.write_output(out, text.encode())


def _report(explained: ExplainedImage, targets: list[int]) -> dict[str, Any]:
    classes = explained.workspace.images.classes
    return {
        "source": explained.workspace.manifest.source,
        "method": explained.spec.method.name,
        "k": explained.spec.k,
        "classes": classes,
        "model_logits": explained.model_logits.tolist(),
        "surrogate_logits": explained.surrogate_logits.tolist(),
        "prediction": explained.outputs.answer(classes, explained.model_logits),
        **explained.errors,
        "explanations": [
            {
                "class": classes[explanation.target],
                "bias": explanation.bias,
                "concepts": explanation.concepts.tolist(),
                "scores": explanation.scores.tolist(),
                "contributions": explanation.contributions.tolist(),
            }
            for explanation in map(explained.explanation, targets)
        ],
    }


def _card_text(card: Card) -> str:
    width = max(len(bar.label) for bar in card.bars)
    return "\n".join([card.title, *(f"  {b.label:<{width}} {b.value:+9.3f}" for b in card.bars)])


def _summary(explained: ExplainedImage, targets: list[int]) -> str:
    titles, word = explained.workspace.titles, explained.outputs.quantity

    def shares(logits: Array) -> list[str]:
        if not explained.outputs.discrete:
            return [""] * len(logits)
        return [f"{share:.1%}" for share in explained.outputs.probabilities(logits)]

    model, surrogate = shares(explained.model_logits), shares(explained.surrogate_logits)
    errors = (
        f"{METRIC_TEXTS[n].title} {METRIC_TEXTS[n].number(e)}" for n, e in explained.errors.items()
    )
    lines = [
        f"The model predicts {prediction_text(explained)}. {explained.spec.method.title} at "
        f"K = {explained.spec.k} has {' and '.join(errors)} here."
    ]
    for target in targets:
        explanation, labels = explained.explanation(target), explained.labels(target)
        terms = zip(labels.titles(explanation.concepts), explanation.contributions, strict=True)
        rows = [
            *((title, value, "") for title, value in terms),
            ("Bias", explanation.bias, ""),
            (f"Surrogate {word}", explanation.surrogate_logit, surrogate[target]),
            (f"Model {word}", explanation.model_logit, model[target]),
        ]
        width = max(len(title) for title, _, _ in rows)
        lines += ["", titles[target]]
        lines += [f"  {t:<{width}} {value:+9.3f} {share:>7}".rstrip() for t, value, share in rows]
    return "\n".join(lines)
