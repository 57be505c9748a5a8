"""Explaining images, for the command and for Python alike."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from explorer.api import arguments
from explorer.api.arguments import write_file
from explorer.api.given_images import given_images
from explorer.arrays import Array
from explorer.cards import verdicts
from explorer.cards.card import Card, side_by_side
from explorer.cards.checked_card import checked_card
from explorer.cards.contrast import contrast_card, contrast_record, contrasted_class
from explorer.cards.explained_image import ExplainedImage, check_contrast
from explorer.cards.explanation_text import (
    card_text,
    explanation_record,
    explanation_text,
)
from explorer.cards.html.card import explained_html
from explorer.cards.outputs import explanation_table
from explorer.cards.pictures import Pictures
from explorer.concepts.explanation import bars_of
from explorer.figures.printing.formats import Width, format_of
from explorer.figures.tables import csv_text
from explorer.jobs.console import track
from explorer.measures.metrics import leading_errors
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.paths import ASSETS
from explorer.storage.task_runner import run_plan
from explorer.workspace.banks.asking import Traced, asked_spec, earlier_layers
from explorer.workspace.banks.features import GivenImage
from explorer.workspace.workspace import Workspace

if TYPE_CHECKING:
    from explorer.api.charts import Chart

_IMAGES_AT_ONCE = 256


def explain(
    workspace: Workspace,
    images: Iterable[Any],
    *,
    method: str | None = None,
    k: int | None = None,
    classes: Sequence[str] = (),
    versus: str | None = None,
    layer: str | None = None,
    trace: str | None = None,
    warn: Callable[[str], None],
) -> list["Result"]:
    """Return a `Result` for each image, fitting the method if that has not been done.

    Bad names and files are refused before anything is fitted. `warn` hears of a K that is not the
    one asked for.
    """
    if method is None and (versus is not None or layer is not None):
        method = PURSUIT.name
    layer = None if layer is None else earlier_layers().layer_named(workspace, layer).name
    question = _Question(
        workspace=workspace,
        spec=asked_spec(workspace, method, k, warn, layer=layer),
        targets=list(dict.fromkeys(map(workspace.class_named, classes))),
        rival=None if versus is None else workspace.class_named(versus),
        traced=None if trace is None else earlier_layers().layer_named(workspace, trace).name,
    )
    spec, banks = question.spec, workspace.banks
    if versus is not None:
        check_contrast(spec)
    given = given_images(workspace, images, track)
    run_plan({f"Fitting {spec.method.title}": banks.plan(spec)}, track)
    results = []
    for start in range(0, len(given), _IMAGES_AT_ONCE):
        batch = given[start : start + _IMAGES_AT_ONCE]
        scores = banks.features(spec.layer).scores(banks.get(spec), batch)
        results += [Result(question, *each) for each in zip(batch, scores, strict=True)]
    return results


@dataclass(frozen=True, kw_only=True)
class _Question:
    """What is asked of each image. Without `targets`, its two highest outputs are explained."""

    workspace: Workspace
    spec: BankSpec
    targets: Sequence[int]
    rival: int | None
    traced: str | None


class Result:
    """One explained image, which shows as cards in a notebook.

    It holds the numbers. The photo and its cells are read only when they are needed.

    Attributes:
        image: Its name or path, or None if it was given as pixels.
        classes: C names, in the order of `model_logits` and `surrogate_logits`.
        prediction: The model's highest output, even if it is not among `classes`. None in the
            other tasks.
        errors: This image's SURF, by metric.
        concepts: For each explained class, the (A,) numbers of the concepts that speak for it.
        contributions, biases: For each explained class. Together they make its surrogate logit,
            so a bias includes any offset. At an earlier layer it is the baseline y(0).
        layer: The earlier layer that the concepts are of, or None for the last.
        caveat: What has to be said beside these numbers. It is empty at the last layer.
        contrast, trace: As in `explain --json`, if they were asked for.
    """

    def __init__(self, question: _Question, image: GivenImage, scores: Array) -> None:
        """`scores` (B, K) are the image's concept scores."""
        self._question, self._image = question, image
        workspace = question.workspace
        images, head, bank = workspace.images, workspace.head, workspace.banks.get(question.spec)
        features = workspace.banks.features(question.spec.layer)
        baseline = features.baseline
        self.layer = question.spec.layer if question.spec.inner else None
        self.caveat = features.caveat
        self.image = image.name
        self.classes = list(images.classes)
        self.model_logits = head.logits(image.pooled)
        self.surrogate_logits = bank.constants(baseline) + bank.totals(scores[None])[0]
        self.errors = leading_errors(images.outputs, self.model_logits, self.surrogate_logits)
        ranking = np.argsort(-self.model_logits, kind="stable").tolist()
        answer = int(workspace.model.all_logits(image.pooled).argmax())
        self.prediction = workspace.all_names[answer] if images.outputs.exclusive else None

        self._targets = list(question.targets) or ranking[:2]
        if (rival := question.rival) is not None:
            self._targets = [contrasted_class(self._explained, question.targets, rival), rival]
        self.concepts: dict[str, Array] = {}
        self.contributions: dict[str, Array] = {}
        self.biases: dict[str, float] = {}
        for target in self._targets:
            name = self.classes[target]
            bars = bars_of(bank, baseline, scores[bank.set_of(target)], {target: 1})
            self.concepts[name], self.contributions[name] = bars.concepts, bars.contributions
            self.biases[name] = bars.constant
        self.contrast: dict[str, Any] | None = None
        if rival is not None:
            self.contrast = contrast_record(self._explained, *self._targets)
        self._trace = self._traced(question.traced) if question.traced else None
        self.trace = self._trace.record(self.classes) if self._trace else None

    @cached_property
    def heatmaps(self) -> dict[str, Array]:
        """Return (A, G, G) maps of where each explained class's `concepts` respond."""
        return {self.classes[t]: self._explained.explanation(t).heatmaps for t in self._targets}

    @cached_property
    def reasons(self) -> str:
        """Return a sentence of the reasons for the first explained class."""
        return verdicts.reasons(self._explained, self._targets[0])

    @cached_property
    def verdict(self) -> str:
        """Return a sentence on whether the bars reach the model's answer."""
        return verdicts.verdict_on(self._explained, self._targets).text

    @cached_property
    def warning(self) -> str:
        """Return a warning if this method's cards are not to be relied on, or else nothing."""
        return verdicts.trust_warning(self._question.workspace, self._question.spec)

    def record(self) -> dict[str, Any]:
        """Return all the findings as plain data, which is what `explain --json` prints."""
        asked = {"caveat": self.caveat, "contrast": self.contrast, "trace": self.trace}
        record = explanation_record(self._explained, self._targets)
        return record | {name: value for name, value in asked.items() if value}

    def text(self) -> str:
        """Return the findings as the command prints them."""
        if self.contrast:
            texts = [explanation_text(self._explained, []), card_text(self._cards()[0])]
        else:
            texts = [explanation_text(self._explained, self._targets)]
        if self._trace:
            texts.append(self._trace.text(self._question.workspace.titles[self._targets[0]]))
        return "\n\n".join(texts)

    def save(self, path: str | Path, width: Width | None = None) -> None:
        """Write the cards as .svg or .pdf, a column wide, or as .png, a page wide.

        They show the photo, and patches of the workspace's training photos.
        """
        file = arguments.path(path, "path")
        write_file(file, cards_bytes(self, file, width))

    def chart(self) -> "Chart":
        """Return the chart of every class's surrogate logit against the model's."""
        from explorer.api.charts import outputs_chart

        return outputs_chart(self._explained, self._targets)

    def __repr__(self) -> str:
        return f"Result(image={self.image!r}, prediction={self.prediction!r}, errors={self.errors})"

    def _repr_html_(self) -> str:
        style = (ASSETS / "theme" / "cards.css").read_text("utf-8")
        return str(explained_html(self._cards(), self._pictures(), style))

    @property
    def _explained(self) -> ExplainedImage:
        workspace, spec, image = self._question.workspace, self._question.spec, self._image
        photo = image.photo() if spec.inner else None
        return ExplainedImage(workspace, image.embedding(), spec, photo=photo)

    def _traced(self, layer: str) -> Traced:
        workspace, photo = self._question.workspace, self._image.photo()
        return earlier_layers().traced_logit(workspace, photo, layer, self._targets[0])

    def _cards(self) -> list[Card]:
        explained = self._explained
        if self._question.rival is not None:
            return [contrast_card(explained, self._targets[0], self._question.rival)]
        return side_by_side([checked_card(explained, target) for target in self._targets])

    def _pictures(self) -> Pictures:
        return Pictures(self._question.workspace.photos, self._image.photo())


def cards_bytes(result: Result, path: Path, width: Width | None) -> bytes:
    """Return a result's cards as a picture, in the format that the path ends in."""
    from explorer.cards.printing import cards_file

    return cards_file(result._cards(), result._pictures(), format_of(path), width)


def table_text(result: Result) -> str:
    """Return a result's numbers as CSV."""
    return csv_text(explanation_table([result._explained], result._targets))
