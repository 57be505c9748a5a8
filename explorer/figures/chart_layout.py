"""What every Plotly chart shares."""

from collections.abc import Mapping, Sequence
from html import escape
from textwrap import wrap
from typing import TYPE_CHECKING, Any, TypeAlias

from explorer.figures import palette

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

# A chart as Plotly's script reads it. A `Figure` checks every value, which takes over a frame.
ChartSpec: TypeAlias = dict[str, Any]
# In pixels: a line of a label, one of its letters, and what a chart needs above and below its plot.
_LINE, _LETTER, _FRAME = 17, 7, 80
_LETTERS_A_LINE = 17


def plain(text: str) -> str:
    """Escape text so that Plotly will not read it as tags."""
    return escape(text, quote=False)


def chart(traces: Sequence[dict[str, Any]], height: int, **layout: Any) -> "Figure":
    """Return `chart_spec` as a Plotly `Figure`."""
    from plotly.graph_objects import Figure

    return Figure(chart_spec(traces, height, **layout))


def chart_spec(traces: Sequence[dict[str, Any]], height: int, **layout: Any) -> ChartSpec:
    """Return a chart of these traces, `height` pixels tall, with our usual layout.

    It has no template, which is slow to copy, so the page's theme supplies the rest.
    """
    defaults = {
        "template": {"layout": {}},
        "height": height,
        "margin": {"l": 0, "r": 10, "t": 8, "b": 0},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "dragmode": False,
        "font": {"size": 13},
    }
    return {"data": list(traces), "layout": defaults | layout}


def axis(title: str | None = None, /, **settings: Any) -> dict[str, Any]:
    """Return the settings of an axis that cannot be zoomed and makes room for its labels."""
    return {
        "title": {"text": title, "standoff": 14},
        "fixedrange": True,
        "automargin": True,
    } | settings


def guide_line(dash: str = "dot", **ends: Any) -> dict[str, Any]:
    """Return a grey reference line, as a Plotly shape with these `ends` (x0, y0 and so on)."""
    return {"type": "line", "line": {"color": palette.GUIDE, "width": 1.5, "dash": dash}, **ends}


def labels_beside(
    points: Sequence[tuple[float, float, str]],
    right: float,
    ys: Sequence[float],
    height: int,
    colours: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Return the layout that names points (x, y, text) in a column to the right of the plot.

    Each label has a line to its point, so none covers anything, whatever the chart's width. The
    x axis ends at `right`, and `ys` are the y axis's bottom and top. The `height` grows if need be.
    A text that is among the `colours` gets a dot of its colour.
    """
    ordered = sorted(points, key=lambda point: (point[1] - ys[0]) / (ys[1] - ys[0]))
    texts = [wrap(text, _LETTERS_A_LINE) or [""] for _, _, text in ordered]
    height = max(height, _FRAME + _LINE * sum(map(len, texts)))
    pixel = (ys[1] - ys[0]) / (height - _FRAME)
    wanted = [(y - ys[0]) / pixel for _, y, _ in ordered]
    sizes = [_LINE * len(lines) for lines in texts]
    notes, leaders, indent = [], [], _LINE if colours else 2
    for (x, y, name), lines, place in zip(
        ordered, texts, _spread(wanted, sizes, height - _FRAME), strict=True
    ):
        level, text = ys[0] + place * pixel, "<br>".join(map(plain, lines))
        note = {"x": 1, "xref": "paper", "y": level, "xanchor": "left", "showarrow": False}
        notes.append(note | {"text": text, "align": "left", "xshift": indent})
        if colours and name in colours:
            notes.append(note | {"text": "●", "font": {"color": colours[name]}})
        line = {"color": palette.with_alpha(palette.NEUTRAL, 0.6), "width": 0.7}
        ends = {"x0": x, "y0": y, "x1": right, "y1": level}
        leaders.append({"type": "line", "layer": "below", "line": line, **ends})
    width = _LETTER * max((len(line) for lines in texts for line in lines), default=0)
    margin = {"l": 0, "r": indent + width + 12, "t": 12, "b": 0}
    return {"height": height, "margin": margin, "annotations": notes, "shapes": leaders}


def _spread(wanted: Sequence[float], sizes: Sequence[float], room: float) -> list[float]:
    """The centres of boxes that keep their rising order and do not overlap, from 0 to `room`."""

    def pushed(centres: Sequence[float], lengths: Sequence[float]) -> list[float]:
        placed, floor = [], 0.0
        for centre, length in zip(centres, lengths, strict=True):
            placed.append(max(centre, floor + length / 2))
            floor = placed[-1] + length / 2
        return placed

    from_top = pushed([room - centre for centre in pushed(wanted, sizes)[::-1]], sizes[::-1])
    return [room - centre for centre in from_top[::-1]]
