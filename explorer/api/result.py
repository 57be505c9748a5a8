"""One explained image, which shows as cards in a notebook."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from markupsafe import Markup

from explorer.api import arguments
from explorer.api.given_images import GivenImage
from explorer.api.saving import write_file
from explorer.arrays import Array
from explorer.concepts.explanation import speaking_concepts
from explorer.figures.html.card import card_html
from explorer.figures.html.markup import macros
from explorer.figures.printing.formats import Width, format_of
from explorer.measures.metrics import leading_errors
from explorer.methods.spec import BankSpec
from explorer.paths import ASSETS
from explorer.views.cards.card import Card, card_axis, side_by_side
from explorer.views.cards.checked_card import checked_card
from explorer.views.cards.contrast import contrast_card, contrast_record, contrasted_class
from explorer.views.pictures import Pictures
from explorer.workspace.explained_image import ExplainedImage
from explorer.workspace.workspace import Workspace

if TYPE_CHECKING:
    from explorer.api.charts import Chart

_IMAGES_AT_ONCE = 256


@dataclass(frozen=True, kw_only=True)
class Question:
    """What is asked of each image. Without `targets`, its two highest outputs are explained."""

    workspace: Workspace
    spec: BankSpec
    targets: Sequence[int] = ()
    rival: int | None = None

    def results(self, images: Sequence[GivenImage]) -> Iterator["Result"]:
        bank = self.workspace.banks.get(self.spec)
        for start in range(0, len(images), _IMAGES_AT_ONCE):
            batch = images[start : start + _IMAGES_AT_ONCE]
            scores = bank.scores(np.stack([image.pooled for image in batch]))
            yield from (Result(self, *each) for each in zip(batch, scores, strict=True))


class Result:
    """The numbers behind the cards. The photo and its cells are read only when they are needed.

    Attributes:
        image: Its name or path, or None if it was given as pixels.
        classes: C names, in the order of `model_logits` and `surrogate_logits`.
        prediction: The model's highest output, even if it is not among `classes`. None in the
            other tasks.
        errors: This image's SURF, by metric.
        concepts: For each explained class, the (A,) numbers of the concepts that speak for it.
        contributions, biases: For each explained class. Together they make its surrogate logit,
            so a bias includes any offset.
    """

    def __init__(self, question: Question, image: GivenImage, scores: Array) -> None:
        """`scores` (B, K) are the image's concept scores."""
        self._question, self._image = question, image
        workspace = question.workspace
        images, head, bank = workspace.images, workspace.head, workspace.banks.get(question.spec)
        constants = bank.constants(head.bias)
        self.image = image.name
        self.classes = list(images.classes)
        self.model_logits = head.logits(image.pooled)
        self.surrogate_logits = constants + bank.totals(scores[None])[0]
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
            self.concepts[name] = speaking_concepts(bank, [target], scores[bank.set_of(target)])
            self.contributions[name] = (scores[bank.set_of(target)] * bank.importances[target])[
                self.concepts[name]
            ]
            self.biases[name] = float(constants[target])
        self.contrast: dict[str, Any] | None = None
        if rival is not None:
            self.contrast = contrast_record(self._explained, *self._targets)

    @cached_property
    def heatmaps(self) -> dict[str, Array]:
        """For each explained class, (A, G, G): where each of its `concepts` responds."""
        return {self.classes[t]: self._explained.explanation(t).heatmaps for t in self._targets}

    def save(self, path: str | Path, width: Width | None = None) -> None:
        """Write the cards as .svg or .pdf, a column wide, or as .png, a page wide."""
        from explorer.figures.printing.card import cards_file

        file = arguments.path(path, "path")
        file_format = format_of(file)
        write_file(file, cards_file(self._cards(), self._pictures(), file_format, width))

    def chart(self) -> "Chart":
        """Every class's surrogate logit against the model's."""
        from explorer.api.charts import outputs_chart

        return outputs_chart(self._explained, self._targets)

    def __repr__(self) -> str:
        return f"Result(image={self.image!r}, prediction={self.prediction!r}, errors={self.errors})"

    def _repr_html_(self) -> str:
        cards, pictures = self._cards(), self._pictures()
        axis, style = card_axis(cards), (ASSETS / "theme" / "cards.css").read_text("utf-8")
        faces = (card_html(card, pictures, axis) for card in cards)
        return str(macros("card").grid(faces, Markup(style)))

    @property
    def _explained(self) -> ExplainedImage:
        return ExplainedImage(
            self._question.workspace, self._image.embedding(), self._question.spec
        )

    def _cards(self) -> list[Card]:
        explained = self._explained
        if self._question.rival is not None:
            return [contrast_card(explained, self._targets[0], self._question.rival)]
        return side_by_side([checked_card(explained, target) for target in self._targets])

    def _pictures(self) -> Pictures:
        return Pictures(self._question.workspace.photos, self._image.photo())
