"""Explanation cards for print: stacked, on one axis, at 300 dots an inch."""

import io
from collections.abc import Sequence
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import ImageOps

from explorer.figures.overlays import with_regions
from explorer.views.card import Card, card_axis
from explorer.views.pictures import Pictures
from explorer.views.wording import signed

_DPI = 300
# The layout, in inches.
_WIDTH, _MARGIN, _HEADER = 7.0, 0.15, 0.4
_PHOTO, _GROUP, _GAP, _CAPTION, _BAR = 2.6, 1.2, 0.15, 0.3, 0.165
_RIGHT = _MARGIN + _PHOTO + 0.2
_INK, _MUTED = "#1D2130", "#666D7E"


def cards_png(cards: Sequence[Card], pictures: Pictures) -> bytes:
    heights = [
        _HEADER + max(_PHOTO, _GROUP + _CAPTION + _BAR * len(card.bars)) + 0.3 for card in cards
    ]
    figure = Figure(figsize=(_WIDTH, sum(heights)), dpi=_DPI)
    page = figure.add_axes((0, 0, 1, 1), xlim=(0, _WIDTH), ylim=(sum(heights), 0))
    page.set_axis_off()
    for card, top, height in zip(cards, np.cumsum([0, *heights]), heights, strict=False):
        _text(page, _MARGIN, top + height - 0.16, fill(card.note, 130), size=6.5, color=_MUTED)
        _text(page, _MARGIN, top + 0.24, card.title, size=11, weight="bold")
        subtitle = f"{card.subtitle} · the model's {card.quantity} is {signed(card.model_logit)}"
        subtitle = card.subtitle if card.anonymous else subtitle
        _text(page, _WIDTH - _MARGIN, top + 0.24, subtitle, color=_MUTED, ha="right")
        _draw_pictures(page, card, pictures, top + _HEADER)
        _draw_bars(page, card, top + _HEADER + _GROUP + _CAPTION, card_axis(cards))
    png = io.BytesIO()
    figure.savefig(png, format="png", facecolor="white")
    return png.getvalue()


def _draw_pictures(page: Axes, card: Card, pictures: Pictures, top: float) -> None:
    def place(pixels: object, left: float, top: float, side: float) -> None:
        extent = (left, left + side, top + side, top)
        page.imshow(np.asarray(pixels), extent=extent, aspect="auto", zorder=2)

    side = round(_PHOTO * _DPI)
    photo = ImageOps.pad(
        with_regions(pictures.view(card.view, side), card), (side, side), color="white"
    )
    place(photo, _MARGIN, top, _PHOTO)
    frame = 0.035
    tile = (_GROUP - 3 * frame) / 2
    for index, (bar, concept) in enumerate(card.leading):
        left = _RIGHT + index * (_GROUP + _GAP)
        page.add_patch(Rectangle((left, top), _GROUP, _GROUP, facecolor=bar.colour))
        _text(page, left + _GROUP / 2, top + _GROUP + 0.11, _short(bar.label), ha="center")
        for position, patch in enumerate(concept.patches):
            row, column = (frame + step * (tile + frame) for step in divmod(position, 2))
            pixels = pictures.patch(patch, round(tile * _DPI))
            place(pixels, left + column, top + row, tile)


def _draw_bars(page: Axes, card: Card, top: float, axis: tuple[float, float]) -> None:
    left, right = _RIGHT + 1.25, _WIDTH - _MARGIN - 0.5
    scale = (right - left) / (axis[1] - axis[0])
    zero = left - axis[0] * scale
    page.plot([zero, zero], [top, top + _BAR * len(card.bars)], color=_MUTED, linewidth=0.5)
    for row, bar in enumerate(card.bars):
        middle = top + (row + 0.5) * _BAR
        weight = "bold" if bar.kind == "total" else "normal"
        number = signed(bar.value) if card.signed else f"{bar.value:.2f}"
        page.add_patch(Rectangle((zero, middle - 0.055), bar.value * scale, 0.11, fc=bar.colour))
        _text(page, _RIGHT, middle, _short(bar.label), weight=weight)
        _text(page, _WIDTH - _MARGIN, middle, number, ha="right", weight=weight)


def _short(label: str) -> str:
    return label if len(label) <= 20 else f"{label[:19]}…"


def _text(page: Axes, x: float, y: float, text: str, **style: object) -> None:
    # Users' names may hold dollar signs, which would otherwise start a formula.
    page.text(x, y, text, {"size": 7.5, "color": _INK, "va": "center", **style}, parse_math=False)
