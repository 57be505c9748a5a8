"""Explanation cards for a paper: stacked, on one axis. All but the photos are vectors."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from textwrap import wrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path
from PIL import Image

from explorer.cards.card import LEADING_CONCEPTS, PATCHES_SHOWN, Card, axis_decimals, card_axis
from explorer.cards.pictures import Pictures
from explorer.cards.regions import BAND_OPACITY, bands
from explorer.data.decoding.framing import VIEW_SIZE
from explorer.figures.printing.formats import INCHES, Width, inches
from explorer.figures.printing.paper_style import DPI, INK, MUTED, Lettering, printed
from explorer.figures.wording import signed

# The layout, in inches. A letter's width is for each point of its size.
_PNG_WIDTH = 7.0
_MARGIN, _HEADER, _GAP, _LINE = 0.05, 0.34, 0.08, 0.1
_TAB, _FRAME, _NUMBER, _LETTER = 0.12, 0.02, 0.42, 0.0082


def cards_file(
    cards: Sequence[Card], pictures: Pictures, file_format: str, width: Width | None = None
) -> bytes:
    """An "svg" or "pdf" file a column wide, or a "png" a page wide, unless `width` says which."""
    usual = _PNG_WIDTH if file_format == "png" else INCHES["column"]
    return printed(partial(_draw, cards, pictures, inches(width) if width else usual), file_format)


@dataclass(frozen=True)
class _Page:
    """Axes in inches, with y running down. On a `wide` page the bars stand beside the pictures.

    Every card has the same `axis` and the same room for labels, so their bars can be compared.
    """

    axes: Axes
    letters: Lettering
    width: float
    axis: tuple[float, float]
    longest_label: float

    @property
    def wide(self) -> bool:
        return self.width > INCHES["column"]

    @property
    def photo_side(self) -> float:
        return 1.7 if self.wide else 1.345

    @property
    def row(self) -> float:
        return 0.165 if self.wide else 0.13

    @property
    def tile(self) -> float:
        return (self.photo_side - 2 * 0.03) / LEADING_CONCEPTS - 2 * _FRAME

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
    longest = max((_length(bar.label, 6.5) for card in cards for bar in card.bars), default=0)
    page = _Page(figure.add_axes((0, 0, 1, 1)), letters, width, card_axis(cards), longest)
    bottom = 0.0
    for card in cards:
        bottom = _draw_card(page, card, pictures, bottom)
    if letters.missing:
        bottom += 2 * _LINE
    page.axes.set(xlim=(0, width), ylim=(bottom, 0))
    page.axes.set_axis_off()
    figure.set_size_inches(width, bottom)
    return figure


def _draw_card(page: _Page, card: Card, pictures: Pictures, top: float) -> float:
    """Returns where the card ends."""
    room = page.width - 2 * _MARGIN
    page.text(_MARGIN, top + 0.11, card.title, room / 1.15, 8.5, weight="bold")
    page.text(_MARGIN, top + 0.25, card.subtitle, room * 1.1, 6, color=MUTED)
    top += _HEADER
    _draw_photo(page, card, pictures, top)
    right = _draw_patches(page, card, pictures, _MARGIN + page.photo_side + 0.05, top)
    bottom = top + page.photo_side
    left, top = (right + 2 * _GAP, top) if page.wide else (_MARGIN, bottom + _GAP)
    _draw_bars(page, card, left, top)
    bottom = max(bottom, top + page.row * len(card.bars)) + _GAP / 2
    for line in wrap(f"{card.verdict} {card.note}".strip(), int(room / (5.5 * _LETTER))):
        page.text(_MARGIN, bottom + _LINE / 2, line, room, 5.5, color=MUTED)
        bottom += _LINE
    return bottom + _GAP / 2


def _draw_photo(page: _Page, card: Card, pictures: Pictures, top: float) -> None:
    side = page.photo_side
    size = np.array([min(1, card.aspect), min(1, 1 / card.aspect)]) * side
    corner = np.array([_MARGIN, top]) + (side - size) / 2
    page.place(pictures.view(card.view, round(side * DPI)), *corner, *size)
    for bar, concept in card.leading:
        for depth, band in enumerate(bands(concept.heatmap, card.levels)):
            rings = (Path(corner + np.array(ring) * size / VIEW_SIZE, closed=True) for ring in band)
            region = Path.make_compound_path(*rings)
            page.axes.add_patch(
                PathPatch(region, fc=bar.colour, lw=0, alpha=BAND_OPACITY, zorder=3)
            )
            if depth == 0:
                for stroke, weight in (("#FFFFFFC0", 1.5), (bar.colour, 0.9)):
                    page.axes.add_patch(
                        PathPatch(region, fill=False, ec=stroke, lw=weight, zorder=4)
                    )


def _draw_patches(page: _Page, card: Card, pictures: Pictures, left: float, top: float) -> float:
    """A strip for each leading concept, with its number on a tab. Returns where the strips end."""
    tile = page.tile
    length, height = _TAB + PATCHES_SHOWN * (tile + _FRAME), tile + 2 * _FRAME
    for bar, concept in card.leading:
        used = _TAB + len(concept.patches) * (tile + _FRAME)
        page.axes.add_patch(Rectangle((left, top), used, height, facecolor=bar.colour))
        number = bar.label.removeprefix("Concept ").partition(" · ")[0].rpartition(" ")[2]
        style: dict[str, Any] = {"color": "white", "weight": "bold", "ha": "center", "rotation": 90}
        page.text(left + _TAB / 2, top + height / 2, number, height, 5.5, **style)
        for place, patch in enumerate(concept.patches):
            pixels = pictures.patch(patch, round(tile * DPI))
            page.place(pixels, left + _TAB + place * (tile + _FRAME), top + _FRAME, tile, tile)
        top += height + 0.03
    return left + length


def _draw_bars(page: _Page, card: Card, left: float, top: float) -> None:
    end, axis, decimals = page.width - _MARGIN, page.axis, axis_decimals(page.axis)
    names = min(max(page.longest_label, 0.75), 0.55 * (end - left))
    start = left + names + 0.05
    scale = (end - _NUMBER - start) / (axis[1] - axis[0])
    zero = start - axis[0] * scale
    page.axes.plot([zero, zero], [top, top + page.row * len(card.bars)], color=MUTED, linewidth=0.5)
    for row, bar in enumerate(card.bars):
        middle = top + (row + 0.5) * page.row
        weight = "bold" if bar.kind in ("total", "model") else "normal"
        number = signed(bar.value, decimals) if card.signed else f"{bar.value:.2f}"
        shape = Rectangle(
            (zero, middle - page.row / 3), bar.value * scale, page.row / 1.5, fc=bar.colour
        )
        if bar.kind == "gap":
            shape.set(fill=False, edgecolor=bar.colour, linewidth=0.5)
        if bar.drawn:
            page.axes.add_patch(shape)
        page.text(left, middle, bar.label, names, 6.5, weight=weight)
        page.text(end, middle, number, 2 * _NUMBER, 6.5, ha="right", weight=weight)


def cards_png(cards: Sequence[Card], pictures: Pictures) -> bytes:
    return cards_file(cards, pictures, "png")
