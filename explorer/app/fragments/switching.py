"""Switches at the foot of a card that take its concepts out of the image, and what that does."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from explorer.app.fragments.draft import Draft
from explorer.figures.charts.outputs import paired_bars
from explorer.views.cards.card import MAX_CONCEPT_BARS, Card, Concept
from explorer.views.cards.what_if import switched_off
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

    def on(self, card: Card) -> str:
        """The card's foot."""
        if self._draft.scene.excerpt or not self._owns(card):
            return ""
        switches = []
        for bar, concept in card.concepts[:MAX_CONCEPT_BARS]:
            keys = sorted(self._off ^ {_key(concept)})
            changes = {"off": ",".join([self._bank, *keys]) if keys else None}
            number = bar.label.removeprefix("Concept ").partition(" · ")[0]
            switches.append((number, bar, _key(concept) in self._off, changes))
        return self._draft.render("switches", switches=switches)

    def outcome(self, targets: Sequence[int]) -> Markup:
        if not self._off:
            return Markup()
        chosen = [self._concepts[key] for key in sorted(self._off)]
        outputs = switched_off(self._explained, [(c.owner.target or 0, c.index) for c in chosen])
        shown = dict.fromkeys([*targets, int(np.argmax(outputs.surrogates[0].logits))])
        bars = paired_bars(outputs, list(shown), self._explained.outputs.discrete)
        return self._draft.render("switched", bars=Markup(bars))

    def _owns(self, card: Card) -> bool:
        return f"{card.method}-{card.k}" == self._bank


def _key(concept: Concept) -> str:
    owner = concept.owner.target
    return str(concept.index + 1) if owner is None else f"{owner}.{concept.index + 1}"
