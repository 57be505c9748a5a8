"""Horizontal bars in HTML, which paint at once and take the page's light or dark theme."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import TypeAlias

from markupsafe import Markup

from explorer.figures.html.markup import macros
from explorer.views import palette
from explorer.views.cards.card import Bar, Card, axis_decimals, shared_axis
from explorer.views.wording import signed

Axis: TypeAlias = tuple[float, float]


def bars_html(bars: Iterable[Bar], axis: Axis, with_sign: bool = True) -> Markup:
    return chart_html([bar_html(bar, axis, with_sign) for bar in bars], axis)


def bar_html(bar: Bar, axis: Axis, with_sign: bool = True, numbers: bool = True) -> Markup:
    decimals = axis_decimals(axis)
    number = signed(bar.value, decimals) if with_sign else f"{bar.value:.{decimals}f}"
    colour = "" if bar.kind == "gap" else bar.colour
    return macros("bars").row(
        bar.label, _span(0, bar.value, axis, colour), number if numbers else "", bar.kind
    )


def chart_html(rows: Sequence[Markup], axis: Axis) -> Markup:
    return macros("bars").chart(rows, _place(0, axis))


def grouped_bars_html(
    groups: Sequence[tuple[str, Sequence[Bar]]], number: Callable[[float], str]
) -> Markup:
    """Each titled group has the same series, which a legend names."""
    axis = shared_axis(bar.value for _, bars in groups for bar in bars)
    rows = [
        macros("bars").row(
            "" if place else title,
            _span(0, bar.value, axis, bar.colour),
            number(bar.value),
            "term" if place else "first",
        )
        for title, bars in groups
        for place, bar in enumerate(bars)
    ]
    return macros("bars").grouped(groups[0][1], chart_html(rows, axis))


def waterfall_levels(card: Card) -> list[float]:
    """Every height that the card's waterfall reaches."""
    return [*accumulate(bar.value for bar in _steps(card)), card.model_logit]


def waterfall_html(card: Card, axis: Axis) -> Markup:
    """From the bias through each concept to the surrogate logit, then the gap to the model's."""
    rows, level = [], 0.0
    for bar in _steps(card):
        step = _span(level, level + bar.value, axis, bar.colour)
        level += bar.value
        rows.append(
            macros("bars").row(bar.label, step, signed(bar.value), "term", _place(level, axis))
        )
    total = next(bar for bar in card.bars if bar.kind == "total")
    model = Bar(f"Model's {card.quantity}", card.model_logit, palette.MODEL)
    summary = [
        (f"Surrogate {card.quantity}", 0, total.value, total.colour, "total"),
        ("Gap", total.value, model.value, "", "gap"),
        (model.label, 0, model.value, model.colour, "model"),
    ]
    for label, start, end, colour, kind in summary:
        rows.append(
            macros("bars").row(label, _span(start, end, axis, colour), signed(end - start), kind)
        )
    return macros("bars").waterfall(card, chart_html(rows, axis))


def _steps(card: Card) -> list[Bar]:
    terms = (bar for bar in card.bars if bar.kind == "term")
    return sorted(terms, key=lambda bar: bool(bar.concept or bar.folded))


def _place(value: float, axis: Axis) -> float:
    return 100 * (value - axis[0]) / (axis[1] - axis[0])


def _span(start: float, end: float, axis: Axis, colour: str) -> Markup:
    left, right = sorted((_place(start, axis), _place(end, axis)))
    return macros("bars").span(left, right - left, colour)
