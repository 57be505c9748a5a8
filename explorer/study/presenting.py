"""A set of images to guess and reveal: as one offline HTML file, or as PNG stimuli with a key."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from explorer.figures.card_html import card_html
from explorer.figures.pictures import image_html
from explorer.figures.tables import csv_text
from explorer.methods.spec import BankSpec
from explorer.paths import ASSETS
from explorer.study.screens import TEMPLATES
from explorer.views.card import Card, card_axis, make_card, side_by_side
from explorer.views.descriptions import truth_text
from explorer.views.pictures import Pictures
from explorer.views.verdicts import answer_badge, could_the_cards_tell, view_note
from explorer.workspace.explained_image import ExplainedImage
from explorer.workspace.puzzles import make_puzzle, puzzle_images
from explorer.workspace.workspace import Workspace

MAX_IMAGES = 20
_TOUR_TRIES = 8
_ALIASES = ("Class 1", "Class 2")
_CREDITS = {
    "caltech101": "Photos: Caltech-101 (Li, Andreeto, Ranzato and Perona), CC BY 4.0.",
    "sample": "Pictures: the built-in drawn sample, not Caltech-101.",
    "data": "",
}


def suggested_images(workspace: Workspace) -> list[int]:
    """The helicopter, then two mistakes among two right answers, so that no rule of thumb wins."""
    first, *mistakes = puzzle_images(workspace)
    unsure = workspace.images.held_out[workspace.predictions.confidence.argsort()].tolist()
    right = [image for image in unsure if image not in (first, *mistakes)]
    middling = right[len(right) // 10 :][:2]
    return [
        first,
        *(i for pair in zip_longest(mistakes[:2], middling) for i in pair if i is not None),
    ]


@dataclass(frozen=True)
class Presentation:
    workspace: Workspace
    images: Sequence[int]
    spec: BankSpec

    def html(self) -> str:
        """A tour of one card and then each image, with every picture, style and script inside."""
        questions = self._questions()
        sheets = (
            (ASSETS / "theme" / name).read_text("utf-8") for name in ("cards.css", "deck.css")
        )
        example, pictures = self._tour_card()
        return TEMPLATES.get_template("deck.html").render(
            style="".join(sheets),
            tour=card_html(example, pictures, card_axis([example])),
            slides=[question.slide() for question in questions],
            credit=_CREDITS[self.workspace.manifest.source],
        )

    def stimuli_zip(self) -> bytes:
        """Two PNGs an image, the photo and its anonymous cards, and `key.csv`."""
        from explorer.figures.card_png import cards_png

        columns = "stimulus image view method k class_1 class_2 answer model_prediction true_label"
        rows: list[Sequence[object]] = [[*columns.split(), "surrogate_prediction"]]
        classes, archive = self.workspace.images.classes, io.BytesIO()
        with zipfile.ZipFile(archive, "w") as files:
            for number, question in enumerate(self._questions(), start=1):
                name, puzzle, explained = (
                    f"stimulus-{number:02}",
                    question.puzzle,
                    question.explained,
                )
                files.writestr(
                    f"{name}-cards.png",
                    cards_png(question.cards(anonymous=True), question.pictures),
                )
                with files.open(f"{name}-photo.png", "w") as file:
                    self.workspace.photos.view(question.photo, puzzle.view, 672).save(file, "PNG")
                outcomes = (
                    explained.ranking[0],
                    self.workspace.images.labels[puzzle.image],
                    int(explained.surrogate_logits.argmax()),
                )
                names = [classes[c] for c in outcomes]
                if not self.workspace.images.labelled:
                    names[1] = ""
                rows.append(
                    [
                        *(name, self.workspace.images.names[puzzle.image], puzzle.view),
                        *(
                            self.spec.method.name,
                            self.spec.k,
                            *(classes[c] for c in puzzle.candidates),
                        ),
                        *(_ALIASES[question.answer], *names),
                    ]
                )
            files.writestr("key.csv", csv_text(rows).encode("utf-8-sig"))
            files.writestr("credit.txt", _CREDITS[self.workspace.manifest.source] + "\n")
        return archive.getvalue()

    def _questions(self) -> list["_Question"]:
        return [_Question(self, image) for image in self.images]

    def _tour_card(self) -> tuple[Card, Pictures]:
        """Of a confident prediction outside the set, with as much to show as a few tries find."""
        workspace = self.workspace
        surest = workspace.images.held_out[workspace.predictions.confidence.argsort()[::-1]]
        others = [image for image in surest.tolist() if image not in self.images] or [surest[0]]
        cards = {}
        for image in others[:: max(1, len(others) // (2 * _TOUR_TRIES))][:_TOUR_TRIES]:
            explained = ExplainedImage(workspace, workspace.embeddings.of_image(image), self.spec)
            cards[image] = make_card(explained, explained.ranking[0])

        def weakest_illustrated(image: int) -> float:
            card = cards[image]
            return min((abs(bar.value) for bar, _ in card.leading), default=0)

        best = max(cards, key=weakest_illustrated)
        return cards[best], Pictures(workspace.photos, workspace.photos.open(best))


class _Question:
    def __init__(self, presentation: Presentation, image: int) -> None:
        workspace = presentation.workspace
        self.puzzle, self.photo = make_puzzle(workspace, image), workspace.photos.open(image)
        self.explained = ExplainedImage(workspace, self.puzzle.embedding, presentation.spec)
        self.pictures = Pictures(workspace.photos, self.photo)
        self.answer = self.puzzle.candidates.index(self.explained.ranking[0])

    def cards(self, anonymous: bool) -> list[Card]:
        return side_by_side(
            [
                make_card(self.explained, c, self.puzzle.view, alias=alias if anonymous else None)
                for c, alias in zip(self.puzzle.candidates, _ALIASES, strict=True)
            ]
        )

    def slide(self) -> dict[str, object]:
        workspace, hidden, named = self.explained.workspace, self.cards(True), self.cards(False)
        badges = [answer_badge(a, i == self.answer) for i, a in enumerate(_ALIASES)]
        axis = card_axis(named)
        return {
            "photo": image_html(self.pictures.view(self.puzzle.view, 672), "The image"),
            "anonymous": "".join(card_html(card, self.pictures, axis) for card in hidden),
            "named": "".join(
                card_html(card, self.pictures, axis, badge)
                for card, badge in zip(named, badges, strict=True)
            ),
            "answer": self.answer + 1,
            "predicted": workspace.titles[self.explained.ranking[0]],
            "truth": truth_text(workspace, self.puzzle.image, 0),
            "note": view_note(self.explained, self.puzzle),
            "verdict": could_the_cards_tell(self.explained, self.puzzle, sobol=False),
        }
