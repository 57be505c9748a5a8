"""surf-explorer explain"""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from explorer.arrays import Array
from explorer.cli import options
from explorer.data.class_titles import find_class
from explorer.errors import UserError
from explorer.figures.card import make_card
from explorer.figures.tables import explanation_csv
from explorer.figures.verdicts import prediction_text
from explorer.figures.wording import METRIC_TEXTS
from explorer.jobs.console import track
from explorer.setup.request import Request
from explorer.storage.task_runner import run_tasks
from explorer.workspace.banks import DEFAULT_K
from explorer.workspace.explained_image import Reading

_MAX_CARDS = 8


def explain(
    image: Annotated[
        Path, Argument(help="A photo, or the name of one in the workspace's image set.")
    ],
    folder: options.Folder = None,
    method: options.OneMethod = None,
    k: options.OneK = DEFAULT_K,
    classes: Annotated[
        str | None, Option(metavar="A,B", help="Default: the model's first two choices.")
    ] = None,
    as_json: options.Json = False,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Save the cards (.png) or the numbers (.csv, .json)."),
    ] = None,
) -> None:
    """Explain one photo, and set the surrogate's answer beside the model's."""
    if out:
        options.check_output(out, ".png", ".csv", ".json")
    workspace = options.open_and_tell(Request(folder=folder, create=False)).workspace
    chosen = workspace.method(method)
    k = chosen.valid_k(k)
    names = [] if classes is None else options.comma_separated(classes, "--classes")
    targets = list(dict.fromkeys(find_class(workspace.images.classes, name) for name in names))
    if out and out.suffix.lower() == ".png" and len(targets) > _MAX_CARDS:
        raise UserError(f"A picture holds at most {_MAX_CARDS} cards; name fewer classes.")
    photo, embedding = workspace.embeddings.of_path(image)

    run_tasks(workspace.banks.plan(chosen, k), f"Fitting {chosen.title}", track)
    reading = Reading(workspace, embedding, chosen, k)
    targets = targets or reading.ranking[:2]
    report = json.dumps(_report(reading, targets), indent=1)
    print(report if as_json else _summary(reading, targets))
    if out and out.suffix.lower() == ".png":
        from explorer.figures.card_png import cards_png

        options.write_output(out, cards_png([make_card(reading, photo, t) for t in targets]))
    elif out:
        text = report if out.suffix.lower() == ".json" else explanation_csv([reading], targets)
        options.write_output(out, text.encode())


def _report(reading: Reading, targets: list[int]) -> dict[str, Any]:
    classes = reading.workspace.images.classes
    return {
        "source": reading.workspace.manifest.source,
        "method": reading.method.name,
        "k": reading.k,
        "classes": classes,
        "model_logits": reading.model_logits.tolist(),
        "surrogate_logits": reading.surrogate_logits.tolist(),
        "prediction": reading.outputs.answer(classes, reading.model_logits),
        **reading.errors,
        "explanations": [
            {
                "class": classes[explanation.target],
                "bias": explanation.bias,
                "concepts": explanation.concepts.tolist(),
                "scores": explanation.scores.tolist(),
                "contributions": explanation.contributions.tolist(),
            }
            for explanation in map(reading.explanation, targets)
        ],
    }


def _summary(reading: Reading, targets: list[int]) -> str:
    titles, word = reading.workspace.titles, reading.outputs.quantity

    def shares(logits: Array) -> list[str]:
        if not reading.outputs.discrete:
            return [""] * len(logits)
        return [f"{share:.1%}" for share in reading.outputs.probabilities(logits)]

    model, surrogate = shares(reading.model_logits), shares(reading.surrogate_logits)
    errors = (
        f"{METRIC_TEXTS[n].title} {METRIC_TEXTS[n].number(e)}" for n, e in reading.errors.items()
    )
    lines = [
        f"The model predicts {prediction_text(reading)}. {reading.method.title} at "
        f"K = {reading.k} has {' and '.join(errors)} here."
    ]
    for target in targets:
        explanation, labels = reading.explanation(target), reading.labels(target)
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
