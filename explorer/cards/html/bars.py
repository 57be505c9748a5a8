"""Horizontal bars in HTML, which paint at once and take the page's light or dark theme."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from markupsafe import Markup

from explorer.cards.card import Bar, axis_decimals, shared_axis
from explorer.figures.markup import macros
from explorer.figures.wording import signed

Axis: TypeAlias = tuple[float, float]


def bars_html(bars: Iterable[Bar], axis: Axis, with_sign: bool = True) -> Markup:
    """Return a chart of labelled bars."""
    rows = [macros("bars").row(b.label, *_parts(b, axis, with_sign), b.kind) for b in bars]
    return macros("bars").chart(rows, zero_place(axis))


def measure_html(bar: Bar, axis: Axis, with_sign: bool, numbers: bool) -> Markup:
    """Return a bar and its number, without a label. It needs `--zero` set around it."""
    span, number = _parts(bar, axis, with_sign)
    return macros("bars").measure(span, number if numbers else "")


def zero_place(axis: Axis) -> float:
    """Return how far along the axis zero lies, in per cent."""
    return _place(0, axis)


def grouped_bars_html(
    groups: Sequence[tuple[str, Sequence[Bar]]], number: Callable[[float], str]
) -> Markup:
    """Return titled groups of bars. Each has the same series, which a legend names."""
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
    return macros("bars").grouped(groups[0][1], macros("bars").chart(rows, zero_place(axis)))


def _parts(bar: Bar, axis: Axis, with_sign: bool) -> tuple[Markup, str]:
    """The drawn bar, and its number."""
    decimals = axis_decimals(axis)
    number = signed(bar.value, decimals) if with_sign else f"{bar.value:.{decimals}f}"
    colour = "" if bar.kind == "gap" else bar.colour
    return _span(0, bar.value, axis, colour) if bar.drawn else Markup(), number


def _place(value: float, axis: Axis) -> float:
    return 100 * (value - axis[0]) / (axis[1] - axis[0])


def _span(start: float, end: float, axis: Axis, colour: str) -> Markup:
    left, right = sorted((_place(start, axis), _place(end, axis)))
    return macros("bars").span(left, right - left, colour)
