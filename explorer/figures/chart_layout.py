"""What every Plotly chart shares."""

from collections.abc import Sequence
from html import escape
from typing import Any, TypeAlias

from plotly.graph_objects import Figure

from explorer.figures import palette

# A chart as Plotly's script reads it. A `Figure` checks every value, which takes over a frame.
ChartSpec: TypeAlias = dict[str, Any]


def plain(text: str) -> str:
    """Text that Plotly will not read as tags."""
    return escape(text, quote=False)


def chart(traces: Sequence[dict[str, Any]], height: int, **layout: Any) -> Figure:
    return Figure(chart_spec(traces, height, **layout))


def chart_spec(traces: Sequence[dict[str, Any]], height: int, **layout: Any) -> ChartSpec:
    """Without a template, which is slow to copy, so that the page's theme supplies the rest."""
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
    return {
        "title": {"text": title, "standoff": 14},
        "fixedrange": True,
        "automargin": True,
    } | settings


def guide_line(dash: str = "dot", **ends: Any) -> dict[str, Any]:
    return {"type": "line", "line": {"color": palette.GUIDE, "width": 1.5, "dash": dash}, **ends}
