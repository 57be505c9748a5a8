"""Horizontal bars in HTML, which paint at once and take the page's light or dark theme."""

from collections.abc import Callable, Iterable, Sequence
from html import escape
from itertools import accumulate
from typing import TypeAlias

from explorer.views import palette
from explorer.views.card import Bar, Card, axis_decimals, shared_axis
from explorer.views.wording import signed

Axis: TypeAlias = tuple[float, float]


def bars_html(bars: Iterable[Bar], axis: Axis, with_sign: bool = True) -> str:
    return chart_html([bar_html(bar, axis, with_sign) for bar in bars], axis)


def bar_html(bar: Bar, axis: Axis, with_sign: bool = True, numbers: bool = True) -> str:
    decimals = axis_decimals(axis)
    number = signed(bar.value, decimals) if with_sign else f"{bar.value:.{decimals}f}"
    style = "" if bar.kind == "gap" else f"background:{bar.colour}"
    return _row(bar.label, _span(0, bar.value, axis, style), number if numbers else "", bar.kind)


def chart_html(rows: Sequence[str], axis: Axis) -> str:
    return f'<div class="surf-bars" style="--zero:{_place(0, axis):.2f}%">{"".join(rows)}</div>'


def grouped_bars_html(
    groups: Sequence[tuple[str, Sequence[Bar]]], number: Callable[[float], str]
) -> str:
    """Each titled group has the same series, which a legend names."""
    axis = shared_axis(bar.value for _, bars in groups for bar in bars)
    legend = "".join(
        f'<span><i style="background:{bar.colour}"></i>{escape(bar.label)}</span>'
        for bar in groups[0][1]
    )
    rows = [
        _row(
            "" if place else title,
            _span(0, bar.value, axis, f"background:{bar.colour}"),
            number(bar.value),
            "term" if place else "first",
        )
        for title, bars in groups
        for place, bar in enumerate(bars)
    ]
    return f'<div class="surf-grouped"><p>{legend}</p>{chart_html(rows, axis)}</div>'


def waterfall_levels(card: Card) -> list[float]:
    """Every height that the card's waterfall reaches."""
    return [*accumulate(bar.value for bar in _steps(card)), card.model_logit]


def waterfall_html(card: Card, axis: Axis) -> str:
    """From the bias through each concept to the surrogate logit, then the gap to the model's."""
    rows, level = [], 0.0
    for bar in _steps(card):
        step = _span(level, level + bar.value, axis, f"background:{bar.colour}")
        level += bar.value
        joint = f'<u style="left:{_place(level, axis):.2f}%"></u>'
        rows.append(_row(bar.label, step + joint, signed(bar.value), "term"))
    total = next(bar for bar in card.bars if bar.kind == "total")
    model = Bar(f"Model's {card.quantity}", card.model_logit, palette.MODEL)
    summary = [
        (f"Surrogate {card.quantity}", 0, total.value, f"background:{total.colour}", "total"),
        ("Gap", total.value, model.value, "", "gap"),
        (model.label, 0, model.value, f"background:{model.colour}", "model"),
    ]
    for label, start, end, style, kind in summary:
        rows.append(_row(label, _span(start, end, axis, style), signed(end - start), kind))
    return (
        f'<section class="surf-waterfall"><header><b>{escape(card.title)}</b>'
        f"<span>{escape(card.method_title)}, K = {card.k}</span></header>{chart_html(rows, axis)}"
        '<p class="surf-note">From the bias to the total. The gap is what the card leaves out.</p>'
        "</section>"
    )


def _steps(card: Card) -> list[Bar]:
    terms = (bar for bar in card.bars if bar.kind == "term")
    return sorted(terms, key=lambda bar: bool(bar.concept or bar.folded))


def _place(value: float, axis: Axis) -> float:
    return 100 * (value - axis[0]) / (axis[1] - axis[0])


def _span(start: float, end: float, axis: Axis, style: str) -> str:
    left, right = sorted((_place(start, axis), _place(end, axis)))
    return f'<i style="left:{left:.2f}%;width:{right - left:.2f}%;{style}"></i>'


def _row(label: str, marks: str, number: str, kind: str) -> str:
    return (
        f'<div class="surf-bar surf-{kind}"><span>{escape(label)}</span>'
        f'<span class="surf-track">{marks}</span><span>{number}</span></div>'
    )
