"""One explained image, which shows as cards in a notebook."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from explorer.figures.card_html import card_html
from explorer.paths import ASSETS
from explorer.views.card import card_axis, make_card, side_by_side
from explorer.views.pictures import Pictures
from explorer.views.wording import signed
from explorer.workspace.explained_image import ExplainedImage


class Result:
    """The numbers behind the cards.

    Attributes:
        classes: C names, in the order of `model_logits` and `surrogate_logits`.
        prediction: The class with the highest logit, or None in the other tasks.
        errors: This image's SURF, by metric.
        contributions, biases: For each explained class. Together they make its surrogate logit.
    """

    def __init__(
        self, explained: ExplainedImage, photo: Image.Image, targets: Sequence[int]
    ) -> None:
        images = explained.workspace.images
        explanations = {images.classes[target]: explained.explanation(target) for target in targets}
        self.classes = list(images.classes)
        self.prediction = self.classes[explained.ranking[0]] if images.outputs.exclusive else None
        self.model_logits, self.surrogate_logits = (
            explained.model_logits,
            explained.surrogate_logits,
        )
        self.errors = explained.errors
        self.contributions = {name: each.contributions for name, each in explanations.items()}
        self.biases = {name: each.bias for name, each in explanations.items()}
        self._pictures = Pictures(explained.workspace.photos, photo)
        self._cards = side_by_side([make_card(explained, target) for target in targets])

    def save(self, path: str | Path) -> None:
        """Write the cards as a PNG at 300 dots an inch."""
        from explorer.figures.card_png import cards_png

        Path(path).write_bytes(cards_png(self._cards, self._pictures))

    def __repr__(self) -> str:
        return f"Result(prediction={self.prediction!r}, errors={self.errors})"

    def _repr_html_(self) -> str:
        axis, style = card_axis(self._cards), (ASSETS / "theme" / "cards.css").read_text("utf-8")
        faces = "".join(
            card_html(
                card, self._pictures, axis, f"Model's {card.quantity} {signed(card.model_logit)}"
            )
            for card in self._cards
        )
        return f'<style>{style}</style><div class="surf-grid" style="max-width:46rem">{faces}</div>'
