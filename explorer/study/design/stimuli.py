"""The cards that an arm sees. Nothing on or in them names the method or the model's answer."""

from collections.abc import Sequence
from dataclasses import replace

from explorer.cards.card import Card, card_axis, make_card, side_by_side, without_totals
from explorer.cards.contrast import contrast_card
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.html.card import card_html
from explorer.cards.pictures import Pictures
from explorer.study.arms import CONTRAST, NAMES, NO_NUMBERS, shows_totals
from explorer.workspace.workspace import Workspace

TALLER_TOTAL, LONGEST_BAR = "taller total", "longest bar"


def arm_cards(
    explained: ExplainedImage, targets: Sequence[int], options: Sequence[str]
) -> list[Card]:
    """Return a card for each class, or one contrast card of the first two, with totals."""
    titles, named = explained.workspace.titles, NAMES in options
    if CONTRAST in options:
        cards = [_contrast(explained, targets[0], targets[1], named)]
    else:
        made = (make_card(explained, c, alias=None if named else titles[c]) for c in targets)
        cards = [replace(card, note="") for card in made]
    # The subtitle, like those notes, would tell participants which arm they are in.
    return [replace(card, subtitle="", anonymous=True) for card in cards]


def _contrast(explained: ExplainedImage, first: int, second: int, named: bool) -> Card:
    titles = explained.workspace.titles
    card = contrast_card(explained, first, second, aliases=(titles[first], titles[second]))
    if not named:
        return card
    # The open card's title and its last two bars give the model's answer away.
    return replace(card, bars=contrast_card(explained, first, second).bars[: len(card.bars)])


def stimulus_html(
    workspace: Workspace,
    image: int,
    cards: Sequence[Card],
    options: Sequence[str],
) -> str:
    """Return the cards as an arm with these options sees them, with every picture inside."""
    cards = side_by_side(cards if shows_totals(options) else list(map(without_totals, cards)))
    pictures = Pictures(workspace.photos, workspace.photos.open(image))
    axis, numbers = card_axis(cards), NO_NUMBERS not in options
    return "".join(card_html(card, pictures, axis, numbers=numbers) for card in cards)


def card_rules(cards: Sequence[Card], options: Sequence[str]) -> dict[str, int]:
    """Return the position of the candidate that each rule of thumb chooses from these cards."""
    bars = [[bar.value for bar, _ in card.concepts] or [0.0] for card in cards]
    if CONTRAST in options:
        return {TALLER_TOTAL: int(cards[0].total < 0), LONGEST_BAR: int(max(bars[0], key=abs) < 0)}
    places = range(len(cards))
    return {
        TALLER_TOTAL: max(places, key=lambda place: cards[place].total),
        LONGEST_BAR: max(places, key=lambda place: max(bars[place])),
    }
