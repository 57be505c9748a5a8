"""Explanation cards as a PNG, a page wide, at 300 dots an inch."""

from collections.abc import Sequence

from explorer.figures.printing.card import cards_file
from explorer.views.cards.card import Card
from explorer.views.pictures import Pictures


def cards_png(cards: Sequence[Card], pictures: Pictures) -> bytes:
    return cards_file(cards, pictures, "png")
