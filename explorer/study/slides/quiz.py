"""One image of a talk: the question, its reveal, and the same answer on a contrast card."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from explorer.cards.card import Bar, Card, card_axis, folded_after, make_card, side_by_side
from explorer.cards.concept import withheld_classes
from explorer.cards.contrast import contrast_card
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.html.bars import grouped_bars_html
from explorer.cards.html.card import card_html
from explorer.cards.html.picture_urls import image_html
from explorer.cards.pictures import Pictures
from explorer.cards.puzzles import Puzzle
from explorer.cards.verdicts import answer_badge, verdict_among, view_note
from explorer.figures import palette
from explorer.figures.wording import signed
from explorer.methods.spec import BankSpec
from explorer.workspace.workspace import Workspace

ALIASES = ("Class 1", "Class 2")
_BARS_FOR_A_ROOM = 5


@dataclass(frozen=True)
class Quiz:
    """One image of a talk, which needs the concepts of its puzzle's two classes alone."""

    workspace: Workspace
    puzzle: Puzzle
    spec: BankSpec

    @cached_property
    def explained(self) -> ExplainedImage:
        """Return the puzzle's image as the talk's bank explains it."""
        images = self.workspace.images
        withheld = withheld_classes(images.classes, images.labels[self.puzzle.image])
        return ExplainedImage(self.workspace, self.puzzle.embedding, self.spec, withheld=withheld)

    @cached_property
    def pictures(self) -> Pictures:
        """Return the maker of this image's pictures."""
        return Pictures(self.workspace.photos, self.workspace.photos.open(self.puzzle.image))

    @property
    def answer(self) -> int:
        """Return the place of the card whose class the model predicts."""
        return self.puzzle.candidates.index(self.explained.ranking[0])

    def cards(self, anonymous: bool) -> list[Card]:
        """Return the two classes' cards, under aliases if `anonymous`."""
        cards = (
            make_card(self.explained, target, self.puzzle.view, alias=alias if anonymous else None)
            for target, alias in zip(self.puzzle.candidates, ALIASES, strict=True)
        )
        return side_by_side([folded_after(card, _BARS_FOR_A_ROOM) for card in cards])

    def contrast_html(self, spec: BankSpec) -> str:
        """Return the card that weighs the model's answer against the other, in a shared bank."""
        predicted, other = (
            self.puzzle.candidates[place] for place in (self.answer, 1 - self.answer)
        )
        card = contrast_card(replace(self.explained, spec=spec), predicted, other, self.puzzle.view)
        return card_html(card, self.pictures, card_axis([card]))

    def slide(self) -> dict[str, object]:
        """Return the values that the deck's template needs for this image."""
        hidden, named = self.cards(True), self.cards(False)
        badges = [answer_badge(alias, place == self.answer) for place, alias in enumerate(ALIASES)]
        axis = card_axis(named)
        return {
            "photo": image_html(self.pictures.view(self.puzzle.view, 672), "The image"),
            "anonymous": "".join(card_html(card, self.pictures, axis) for card in hidden),
            "named": "".join(
                card_html(card, self.pictures, axis, badge)
                for card, badge in zip(named, badges, strict=True)
            ),
            "answer": self.answer + 1,
            "predicted": named[self.answer].title,
            "sentence": self._sentence(),
            "chart": _totals_html(named),
            "note": view_note(self.explained, self.puzzle),
        }

    def _sentence(self) -> str:
        reading = verdict_among(self.explained, self.puzzle.candidates).text
        images, truth = self.workspace.images, int(self.workspace.images.labels[self.puzzle.image])
        if not images.labelled:
            return reading
        right = truth == self.explained.ranking[0]
        verdict = "It is right" if right else f"The true class is {self.workspace.titles[truth]}"
        return f"{verdict}. {reading}"


def _totals_html(cards: Sequence[Card]) -> str:
    groups = [
        (
            card.title,
            [
                Bar("Model's logit", card.model_logit, palette.MODEL),
                Bar("Card's total", card.total, palette.SURROGATE),
            ],
        )
        for card in cards
    ]
    return grouped_bars_html(groups, signed)
