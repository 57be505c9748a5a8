"""Explanation cards for a paper: the same rows as on a screen. All but the photos are vectors."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from textwrap import wrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from explorer.cards.card import Card, Row, axis_decimals, card_axis, rows_of, sharing_concepts
from explorer.cards.concept import EXAMPLES_SHOWN, Concept
from explorer.cards.pictures import Pictures
from explorer.data.decoding.framing import MAX_SIDE
from explorer.figures import palette
from explorer.figures.printing.formats import INCHES, Width, inches
from explorer.figures.printing.paper_style import DPI, INK, MUTED, Lettering, printed
from explorer.figures.wording import signed

# The layout, in inches. A letter's width is for each point of its size.
_PNG_WIDTH = 7.0
_MARGIN, _HEADER, _GAP, _LINE = 0.05, 0.34, 0.08, 0.1
_RELATION, _GUTTER, _NUMBER, _LETTER = 0.34, 0.03, 0.36, 0.0082
_PHOTO, _TILE, _BAR = 1.3, 0.6, 0.14


def cards_file(
    cards: Sequence[Card], pictures: Pictures, file_format: str, width: Width | None = None
) -> bytes:
    """Return an "svg" or "pdf" file a column wide, or a "png" a page wide, or as `width` says."""
    usual = _PNG_WIDTH if file_format == "png" else INCHES["column"]
    return printed(partial(_draw, cards, pictures, inches(width) if width else usual), file_format)


@dataclass(frozen=True)
class _Page:
    """Axes in inches, with y running down. On a `wide` page the bars stand beside the pictures.

    Every card has the same `axis`, so their bars can be compared.
    """

    axes: Axes
    letters: Lettering
    pictures: Pictures
    width: float
    axis: tuple[float, float]

    @property
    def wide(self) -> bool:
        return self.width > INCHES["column"]

    @property
    def tile(self) -> float:
        """The height of a row's pictures."""
        room = (0.6 if self.wide else 1) * (self.width - 2 * _MARGIN) - _RELATION
        return min(_TILE, room / (EXAMPLES_SHOWN + self.pictures.aspect) - _GUTTER)

    def columns(self, count: int) -> list[tuple[float, float]]:
        """Where each of so many bars, with its number, starts and ends."""
        edges = np.linspace((0.62 if self.wide else 0.42) * self.width, self.width, count + 1)
        return [(start, end - _MARGIN) for start, end in pairwise(edges.tolist())]

    def text(self, x: float, y: float, text: str, room: float, size: float, **style: Any) -> None:
        """Smaller if it needs more than `room`, and cut short only if that is not enough."""
        text = self.letters(text)
        fitted = max(0.75 * size, min(size, room / max(_length(text, 1), 1e-9)))
        while len(text) > 2 and _length(text, fitted) > room * 1.001:
            text = f"{text[:-2]}…"
        self.axes.text(x, y, text, {"size": fitted, "color": INK, "va": "center", **style})

    def place(
        self, image: Image.Image, left: float, top: float, width: float, height: float
    ) -> None:
        extent = (left, left + width, top + height, top)
        self.axes.imshow(
            np.asarray(image), extent=extent, aspect="auto", interpolation="none", zorder=2
        )


def _length(text: str, size: float) -> float:
    """Roughly, in inches."""
    letters = sum(1.7 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text)
    return letters * size * _LETTER


def _draw(cards: Sequence[Card], pictures: Pictures, width: float, letters: Lettering) -> Figure:
    figure = Figure()
    page = _Page(figure.add_axes((0, 0, 1, 1)), letters, pictures, width, card_axis(cards))
    height = min(_PHOTO, (width - 2 * _MARGIN) / pictures.aspect)
    photo = pictures.view(cards[0].view, _pixels(height, pictures))
    page.place(photo, _MARGIN, _MARGIN, height * pictures.aspect, height)
    bottom = height + _MARGIN + _GAP / 2
    for group in sharing_concepts(cards):
        bottom = _draw_group(page, group, bottom)
    if letters.missing:
        bottom += 2 * _LINE
    page.axes.set(xlim=(0, width), ylim=(bottom, 0))
    page.axes.set_axis_off()
    figure.set_size_inches(width, bottom)
    return figure


def _draw_group(page: _Page, cards: Sequence[Card], top: float) -> float:
    """Draw one card, or two as one, and return where they end."""
    room, first = page.width - 2 * _MARGIN, cards[0]
    title = " and ".join(card.title for card in cards)
    page.text(_MARGIN, top + 0.11, title, room / 1.15, 8.5, weight="bold")
    page.text(_MARGIN, top + 0.25, first.subtitle, room * 1.1, 6, color=MUTED)
    top += _HEADER
    _draw_headings(page, cards, top + _LINE / 3)
    top += _LINE
    for row in rows_of(cards):
        top = _draw_row(page, first, row, top)
    top += _GAP / 2
    said = dict.fromkeys([*(card.verdict for card in cards), *(card.note for card in cards)])
    for line in wrap(" ".join(filter(None, said)), int(room / (5.5 * _LETTER))):
        page.text(_MARGIN, top + _LINE / 2, line, room, 5.5, color=MUTED)
        top += _LINE
    return top + _GAP / 2


def _draw_headings(page: _Page, cards: Sequence[Card], middle: float) -> None:
    """Over two columns of bars, their classes. Over one, what each colour means."""
    headings = [(card.title, INK) for card in cards]
    if len(cards) == 1:
        sides = (f"■ {side}" for side in cards[0].sides)
        headings = list(zip(sides, (palette.FOR, palette.AGAINST), strict=False))
    for (heading, colour), (start, end) in zip(headings, page.columns(2), strict=False):
        page.text(start, middle, heading, (end - start) / 1.15, 6.5, weight="bold", color=colour)


def _draw_row(page: _Page, card: Card, row: Row, top: float) -> float:
    """Return where the row ends."""
    first, columns = row.bars[0], page.columns(len(row.bars))
    left, weight = columns[0][0], "bold" if first.kind in ("total", "model") else "normal"
    middle, bottom = top + _BAR / 2, top + _BAR
    decimals = axis_decimals(page.axis)
    # On paper nothing folds, so a concept whose bars read as zero is only a line.
    pictured = first.concept if any(round(bar.value, decimals) for bar in row.bars) else None
    if pictured:
        _draw_likeness(page, card, pictured, top + _GUTTER)
        bottom = top + page.tile + 2 * _GUTTER + (0 if page.wide else _BAR)
        middle = (top + bottom + _BAR) / 2 if page.wide else bottom - _BAR / 2
    if not page.wide:
        page.text(_MARGIN, middle, first.label, left - 2 * _MARGIN, 6.5, weight=weight)
    elif pictured:
        page.text(left, middle - _BAR, first.label, page.width - _MARGIN - left, 6.5)
    else:
        page.text(left - _GAP, middle, first.label, left, 6.5, weight=weight, ha="right")

    low, high = page.axis
    for bar, (start, end) in zip(row.bars, columns, strict=True):
        scale = (end - _NUMBER - start) / (high - low)
        zero = start - low * scale
        page.axes.plot([zero, zero], [middle - _BAR / 2, middle + _BAR / 2], c=MUTED, lw=0.5)
        shape = Rectangle((zero, middle - _BAR / 3), bar.value * scale, _BAR / 1.5, fc=bar.colour)
        if bar.kind == "gap" or (bar.concept and bar.concept.relation == "loosely like"):
            shape.set(fill=False, edgecolor=bar.colour, linewidth=0.5)
        if bar.drawn:
            page.axes.add_patch(shape)
        number = signed(bar.value, decimals) if card.sides else f"{bar.value:.2f}"
        page.text(end, middle, number, 2 * _NUMBER, 6.5, ha="right", weight=weight)
    return bottom


def _draw_likeness(page: _Page, card: Card, concept: Concept, top: float) -> None:
    pictures, tile = page.pictures, page.tile
    region = pictures.view(card.view, _pixels(tile, pictures), concept.region)
    page.place(region, _MARGIN, top, tile * pictures.aspect, tile)
    left = _MARGIN + tile * pictures.aspect + _RELATION
    words = concept.relation.split() if concept.examples else []
    for place, word in enumerate(words):
        middle = top + tile / 2 + (place - (len(words) - 1) / 2) * _LINE
        page.text(left - _RELATION / 2, middle, word, _RELATION, 6, ha="center", color=MUTED)
    for place, example in enumerate(concept.examples):
        pixels = pictures.patch(example.patch, round(tile * DPI), example.region)
        page.place(pixels, left + place * (tile + _GUTTER), top, tile, tile)


def _pixels(height: float, pictures: Pictures) -> int:
    """The longer side of a view that is printed so many inches high."""
    return min(MAX_SIDE, round(height * max(1, pictures.aspect) * DPI))


def cards_png(cards: Sequence[Card], pictures: Pictures) -> bytes:
    """Return the cards as a PNG, a page wide."""
    return cards_file(cards, pictures, "png")
