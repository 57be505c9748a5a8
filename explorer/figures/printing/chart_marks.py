"""Drawing the traces of a Plotly chart on Matplotlib axes."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D

from explorer.arrays import Array
from explorer.figures import palette
from explorer.figures.printing.paper_style import INK, Lettering

# A chart is designed about twice as large on screen as it is printed.
POINTS_A_PIXEL = 0.5
DASHES = {"dot": ":", "dash": "--", "longdash": "--", "dashdot": "-."}
_SYMBOLS = {
    "square": "s",
    "diamond": "D",
    "triangle-up": "^",
    "triangle-down": "v",
    "triangle-left": "<",
    "triangle-right": ">",
    "x": "X",
    "cross": "P",
    "star": "*",
    "pentagon": "p",
    "hexagon": "h",
}
# For each word of a text position: the text's alignment, and which way it is moved.
_ACROSS = {"left": ("right", -1), "center": ("center", 0), "right": ("left", 1)}
_UP = {"bottom": ("top", -1), "middle": ("center", 0), "top": ("bottom", 1)}


def colour(css: str | None, default: str = INK) -> tuple[float, float, float, float]:
    """Turn a CSS colour into red, green, blue and alpha, each from 0 to 1."""
    if css and css.startswith("rgb"):
        red, green, blue, *alpha = map(float, re.findall(r"[\d.]+", css))
        return red / 255, green / 255, blue / 255, alpha[0] if alpha else 1
    return to_rgba(css or default)


@dataclass(frozen=True)
class Canvas:
    """One chart's axes. `categories` are the names along "x" and "y", if there are any."""

    axes: Axes
    letters: Lettering
    categories: dict[str, list[str]]

    def text(self, marked_up: object) -> str:
        """Return Plotly's text without its tags, ready for the figure's fonts."""
        lines = re.sub(r"<br\s*/?>", "\n", str(marked_up or ""))
        return self.letters(html.unescape(re.sub(r"<[^>]*>", "", lines)))

    def places(self, side: str, values: Sequence[Any]) -> Array:
        """Return the (n,) positions along "x" or "y" of n numbers or category names."""
        names = self.categories[side]
        return np.array([names.index(v) if v in names else v for v in values], dtype=float)


def draw_scatter(canvas: Canvas, trace: Any) -> Artist:
    """Draw a scatter trace's lines, markers and labels, and return its legend sample."""
    axes, modes = canvas.axes, trace.mode or "lines+markers"
    x, y = canvas.places("x", trace.x), canvas.places("y", trace.y)
    colours = [
        colour(each or trace.line.color, palette.MODEL)
        for each in _for_each_point(trace.marker.color, x)
    ]
    symbols = [each or "circle" for each in _for_each_point(trace.marker.symbol, x)]
    sizes = [POINTS_A_PIXEL * (each or 6) for each in _for_each_point(trace.marker.size, x)]
    line: dict[str, Any] = {
        "color": colour(trace.line.color) if trace.line.color or not colours else colours[0],
        "linewidth": POINTS_A_PIXEL * (trace.line.width or 2),
        "linestyle": DASHES.get(trace.line.dash, "-") if "lines" in modes else "none",
    }
    sample = Line2D([], [], **line)
    if trace.fill == "toself":
        axes.fill(x, y, color=colour(trace.fillcolor), linewidth=0)
    if "lines" in modes:
        axes.plot(x, y, alpha=trace.opacity, **line)
    _draw_whiskers(canvas, trace, x, y)
    if "markers" in modes:
        for symbol in dict.fromkeys(symbols):
            chosen, hollow = np.array(symbols) == symbol, symbol.endswith("-open")
            marker, paint = (
                _SYMBOLS.get(symbol.removesuffix("-open"), "o"),
                np.array(colours)[chosen],
            )
            axes.scatter(
                x[chosen],
                y[chosen],
                np.square(sizes)[chosen],
                marker=marker,
                facecolors="none" if hollow else paint,
                edgecolors=paint,
                linewidths=0.8 if hollow else 0,
                alpha=trace.opacity,
                clip_on=trace.cliponaxis is not False,
                zorder=3,
            )
            sample.set(
                marker=marker, markersize=3.5, markerfacecolor="none" if hollow else paint[0]
            )
    if "text" in modes:
        labels = zip(
            x,
            y,
            _for_each_point(trace.text, x),
            _for_each_point(trace.textposition, x),
            sizes,
            strict=True,
        )
        for *point, text, position, size in labels:
            up, across = (position or "middle center").split()
            (ha, right), (va, rise) = _ACROSS[across], _UP[up]
            axes.annotate(
                canvas.text(text),
                tuple(point),
                (right * (size / 2 + 1), rise * (size / 2 + 0.5)),
                textcoords="offset points",
                ha=ha,
                va=va,
                size=6,
                color=colour(trace.textfont.color),
            )
    return sample


def draw_bars(canvas: Canvas, traces: Sequence[Any], stacked: bool, gap: float) -> list[Artist]:
    """Draw bar traces side by side or stacked, and return their samples for the legend."""
    samples: list[Artist] = []
    thickness = (1 - gap) / (1 if stacked else max(1, len(traces)))
    piles: dict[tuple[float, bool], float] = {}
    for index, trace in enumerate(traces):
        x, y = canvas.places("x", trace.x), canvas.places("y", trace.y)
        lying = trace.orientation == "h"
        places, lengths = (y, x) if lying else (x, y)
        keys = list(zip(places.tolist(), (lengths < 0).tolist(), strict=True))
        bases = np.array([piles.get(key, 0) for key in keys])
        if stacked:
            piles |= dict(zip(keys, bases + lengths, strict=True))
        else:
            places = places + (index - (len(traces) - 1) / 2) * thickness
        colours = [colour(each, palette.MODEL) for each in _for_each_point(trace.marker.color, x)]
        draw = canvas.axes.barh if lying else canvas.axes.bar
        samples.append(draw(places, lengths, thickness, bases, color=colours)[0])
        ends = (bases + lengths, places) if lying else (places, bases + lengths)
        _draw_whiskers(canvas, trace, *ends)
    return samples


def _draw_whiskers(canvas: Canvas, trace: Any, x: Array, y: Array) -> None:
    for name, error in (("xerr", trace.error_x), ("yerr", trace.error_y)):
        if error.array is not None:
            below = error.array if error.arrayminus is None else error.arrayminus
            lengths: dict[str, Any] = {name: np.array([below, error.array], float).clip(min=0)}
            paint = colour(error.color, palette.MODEL)
            canvas.axes.errorbar(x, y, fmt="none", ecolor=paint, elinewidth=0.7, **lengths)


def _for_each_point(value: Any, points: Array) -> list[Any]:
    """Plotly takes one value for all the points, or one for each."""
    return list(value) if np.ndim(value) else [value] * len(points)
