"""Switches at the foot of a card that take its concepts out of the image, and what that does."""

from collections.abc import Sequence

from explorer.app.fragments.draft import Draft
from explorer.views.cards.card import MAX_CONCEPT_BARS, Card, Concept
from explorer.views.cards.what_if import switched_off, what_if_text
from explorer.workspace.explained_image import ExplainedImage


class Switches:
    """The address's `off` names its bank too, so that it lapses with another method or K."""

    def __init__(self, draft: Draft, explained: ExplainedImage, cards: Sequence[Card]) -> None:
        self._draft, self._explained = draft, explained
        self._bank = f"{explained.spec.method.name}-{explained.spec.k}"
        self._concepts = {
            _key(concept): concept
            for card in cards
            if self._owns(card)
            for _, concept in card.concepts
        }
        bank, _, keys = draft.query.get("off", "").partition(",")
        self._off = set(keys.split(",")) & self._concepts.keys() if bank == self._bank else set()

    def on(self, card: Card, target: int) -> str:
        """The foot of this class's card."""
        if self._draft.scene.excerpt or not self._owns(card):
            return ""
        switches = []
        for bar, concept in card.concepts[:MAX_CONCEPT_BARS]:
            keys = sorted(self._off ^ {_key(concept)})
            changes = {"off": ",".join([self._bank, *keys]) if keys else None}
            number = bar.label.removeprefix("Concept ").partition(" · ")[0]
            switches.append((number, bar, _key(concept) in self._off, changes))
        return self._draft.render(
            "switches", switches=switches, outcome=self._off and self._outcome(target)
        )

    def _outcome(self, target: int) -> str:
        chosen = [self._concepts[key] for key in sorted(self._off)]
        outputs = switched_off(self._explained, [(c.owner.target or 0, c.index) for c in chosen])
        return what_if_text(outputs, target, self._explained.outputs.exclusive)

    def _owns(self, card: Card) -> bool:
        return f"{card.method}-{card.k}" == self._bank


def _key(concept: Concept) -> str:
    owner = concept.owner.target
    return str(concept.index + 1) if owner is None else f"{owner}.{concept.index + 1}"
