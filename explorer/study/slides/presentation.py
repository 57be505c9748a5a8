"""A talk: as one offline HTML file, or as PNG stimuli with a key."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from explorer.benchmark.findings import most_faithful
from explorer.benchmark.rows import score_row
from explorer.cards.card import card_axis, make_card
from explorer.cards.concept import withheld_classes
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.html.card import card_html
from explorer.cards.pictures import Pictures
from explorer.cards.puzzles import make_puzzle
from explorer.figures.tables import csv_text
from explorer.measures.metrics import METRICS
from explorer.methods.controls import BIAS_ONLY
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import DEFAULT_K, BankSpec
from explorer.paths import ASSETS
from explorer.study.design.teaching import tour
from explorer.study.serving.screens import TEMPLATES
from explorer.study.slides.quiz import ALIASES, Quiz
from explorer.study.slides.slide_choice import tour_image
from explorer.workspace.workspace import Workspace

MAX_IMAGES = 20
_SLIDER_KS = range(1, 11)
_CREDITS = {
    "caltech101": "Photos: Caltech-101 (Li, Andreeto, Ranzato and Perona), CC BY 4.0.",
    "sample": "Pictures: the built-in drawn sample, not Caltech-101.",
    "data": "",
}
_KEY_COLUMNS = (
    *("stimulus", "image", "view", "method", "k", "class_1", "class_2", "answer"),
    *("model_prediction", "true_label", "surrogate_prediction"),
)


@dataclass(frozen=True)
class Presentation:
    """A talk's slides. Without an `example`, the tour shows a sure and right prediction."""

    workspace: Workspace
    images: Sequence[int]
    spec: BankSpec
    example: int | None = None

    @property
    def classes(self) -> list[int]:
        """List the classes that get a card, which are all that need be fitted."""
        asked = (target for quiz in self._quizzes for target in quiz.puzzle.candidates)
        return sorted({self._toured.ranking[0], *asked})

    def html(self) -> str:
        """Return one HTML file with the tour, each image, the benchmark and the K slider.

        The contrast cards and the slider are Pursuit's, and are left out until it is fitted.
        """
        pursuit, theme = BankSpec(PURSUIT), ASSETS / "theme"
        contrasted = self.workspace.banks.has(pursuit)
        slides = [
            quiz.slide() | {"contrast": quiz.contrast_html(pursuit) if contrasted else ""}
            for quiz in self._quizzes
        ]
        return TEMPLATES.get_template("deck.html").render(
            style="".join((theme / name).read_text("utf-8") for name in ("cards.css", "deck.css")),
            script=(ASSETS / "script" / "deck.js").read_text("utf-8"),
            stops=tour(),
            tour=self._tour_html(),
            slides=slides,
            benchmark=self._benchmark(),
            slider=[self._at_k(pursuit.at(k)) for k in _SLIDER_KS if contrasted],
            usual_k=DEFAULT_K,
            metric=METRICS["emd"],
            credit=_CREDITS[self.workspace.manifest.source],
        )

    def stimuli_zip(self) -> bytes:
        """Return a ZIP of each image's photo and anonymous cards as PNGs, and `key.csv`."""
        from explorer.cards.printing import cards_png

        rows: list[Sequence[object]] = [_KEY_COLUMNS]
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as files:
            for number, quiz in enumerate(self._quizzes, start=1):
                name = f"stimulus-{number:02}"
                files.writestr(f"{name}-cards.png", cards_png(quiz.cards(True), quiz.pictures))
                with files.open(f"{name}-photo.png", "w") as file:
                    quiz.pictures.view(quiz.puzzle.view, 672).save(file, "PNG")
                rows.append([name, *self._key(quiz)])
            files.writestr("key.csv", csv_text(rows).encode("utf-8-sig"))
            files.writestr("credit.txt", _CREDITS[self.workspace.manifest.source] + "\n")
        return archive.getvalue()

    @cached_property
    def _quizzes(self) -> list[Quiz]:
        return [
            Quiz(self.workspace, make_puzzle(self.workspace, i), self.spec) for i in self.images
        ]

    @cached_property
    def _example(self) -> int:
        return tour_image(self.workspace, self.images) if self.example is None else self.example

    @cached_property
    def _toured(self) -> ExplainedImage:
        embedding = self.workspace.embeddings.of_image(self._example)
        images = self.workspace.images
        withheld = withheld_classes(images.classes, images.labels[self._example])
        return ExplainedImage(self.workspace, embedding, self.spec, withheld=withheld)

    def _tour_html(self) -> str:
        photos, card = self.workspace.photos, make_card(self._toured, self._toured.ranking[0])
        return card_html(card, Pictures(photos, photos.open(self._example)), card_axis([card]))

    def _benchmark(self) -> dict[str, object]:
        workspace = self.workspace
        methods = [*(each for each in workspace.methods.all() if not each.is_control), BIAS_ONLY]
        specs = filter(workspace.scores.has, map(BankSpec, methods))
        rows = [row for spec in specs if (row := score_row(workspace, spec)).ranked or row.control]
        errors = sorted((row.summary.metrics["emd"].mean, row.title) for row in rows)
        return {"finding": most_faithful(workspace, rows), "errors": errors}

    def _at_k(self, spec: BankSpec) -> dict[str, object]:
        scores = self.workspace.scores
        error = scores.summary(spec).metrics["emd"].mean if scores.has(spec) else None
        return {"k": spec.k, "card": self._quizzes[0].contrast_html(spec), "error": error}

    def _key(self, quiz: Quiz) -> list[object]:
        """The surrogate's prediction takes every class, so it is empty unless all are fitted."""
        images, puzzle, explained = self.workspace.images, quiz.puzzle, quiz.explained
        whole = self.workspace.banks.has(self.spec)
        return [
            *(images.names[puzzle.image], puzzle.view, self.spec.method.name, self.spec.k),
            *(images.classes[target] for target in puzzle.candidates),
            ALIASES[quiz.answer],
            images.classes[explained.ranking[0]],
            images.classes[images.labels[puzzle.image]] if images.labelled else "",
            images.classes[int(explained.surrogate_logits.argmax())] if whole else "",
        ]
