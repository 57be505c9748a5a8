"""Horizontal bars in HTML, which paint at once and take the page's light or dark theme."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from markupsafe import Markup

from explorer.cards.card import Bar, axis_decimals, shared_axis
from explorer.figures.markup import macros
from explorer.figures.wording import signed

Axis: TypeAlias = tuple[float, float]


def bars_html(bars: Iterable[Bar], axis: Axis, with_sign: bool = True) -> Markup:
    return chart_html([bar_html(bar, axis, with_sign) for bar in bars], axis)


def bar_html(bar: Bar, axis: Axis, with_sign: bool = True, numbers: bool = True) -> Markup:
    decimals = axis_decimals(axis)
    number = signed(bar.value, decimals) if with_sign else f"{bar.value:.{decimals}f}"
    colour = "" if bar.kind == "gap" else bar.colour
    span = _span(0, bar.value, axis, colour) if bar.drawn else ""
    return macros("bars").row(bar.label, span, number if numbers else "", bar.kind)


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


def _place(value: float, axis: Axis) -> float:
    return 100 * (value - axis[0]) / (axis[1] - axis[0])


def _span(start: float, end: float, axis: Axis, colour: str) -> Markup:
    left, right = sorted((_place(start, axis), _place(end, axis)))
    return macros("bars").span(left, right - left, colour)
