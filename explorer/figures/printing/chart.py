"""Any of our Plotly charts as a file for a paper. Matplotlib redraws it, with no browser."""

from functools import partial
from typing import Any

from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.transforms import Transform, blended_transform_factory
from plotly.graph_objects import Figure as Chart

from explorer.figures.printing.chart_marks import (
    DASHES,
    POINTS_A_PIXEL,
    Canvas,
    colour,
    draw_bars,
    draw_scatter,
)
from explorer.figures.printing.formats import Width, inches
from explorer.figures.printing.paper_style import MUTED, Lettering, printed

_PIXELS_AN_INCH = 160
_NAMES_A_COLUMN = 30
_LETTERS_AN_INCH = 17


def chart_file(chart: Chart, file_format: str, width: Width | None = None) -> bytes:
    """Return a chart as the bytes of an "svg", "pdf" or "png" file.

    Without a `width`, it is a column wide, or a page if its names need the room.
    """
    if unknown := {trace.type for trace in chart.data} - {"scatter", "bar"}:
        raise ValueError(f"Traces of type {', '.join(unknown)} cannot be printed.")
    categories = {side: _categories(chart, side) for side in "xy"}
    width = width or ("page" if len(categories["x"]) > _NAMES_A_COLUMN else "column")
    return printed(partial(_draw, chart, categories, inches(width)), file_format)


def _categories(chart: Chart, side: str) -> list[str]:
    values = (value for trace in chart.data for value in trace[side])
    return list(dict.fromkeys(value for value in values if isinstance(value, str)))


def _draw(
    chart: Chart, categories: dict[str, list[str]], width: float, letters: Lettering
) -> Figure:
    layout = chart.layout
    figure = Figure(figsize=(width, layout.height / _PIXELS_AN_INCH), layout="constrained")
    canvas = Canvas(figure.add_subplot(), letters, categories)
    bars = [trace for trace in chart.data if trace.type == "bar" and len(trace.x)]
    others = [trace for trace in chart.data if trace.type == "scatter"]
    stacked = layout.barmode in ("stack", "relative")
    samples = draw_bars(canvas, bars, stacked, 0.2 if layout.bargap is None else layout.bargap)
    samples += [draw_scatter(canvas, trace) for trace in others]
    for shape in layout.shapes:
        _draw_shape(canvas, shape)
    for note in layout.annotations:
        _draw_note(canvas, note)
    for side in "xy":
        _draw_axis(canvas, side, layout[f"{side}axis"], width)

    named = [
        (sample, canvas.text(trace.name))
        for trace, sample in zip([*bars, *others], samples, strict=True)
        if trace.name and trace.showlegend is not False and trace.visible != "legendonly"
    ]
    if named and (layout.showlegend or (layout.showlegend is None and len(named) > 1)):
        _draw_legend(figure, named)
    return figure


def _draw_legend(figure: Figure, named: list[tuple[Artist, str]]) -> None:
    samples, names = zip(*named, strict=True)
    room = _LETTERS_AN_INCH * figure.get_figwidth()
    columns = max(1, int(room / (max(map(len, names)) + 4)))
    figure.legend(
        samples,
        names,
        loc="outside lower center",
        ncols=columns,
        fontsize=6,
        columnspacing=1,
        handletextpad=0.5,
    )
    figure.set_figheight(figure.get_figheight() + 0.12 * (len(names) // columns))


def _draw_axis(canvas: Canvas, side: str, settings: Any, width: float) -> None:
    axes, names = canvas.axes, canvas.categories[side]
    axis, limit = (axes.xaxis, axes.set_xlim) if side == "x" else (axes.yaxis, axes.set_ylim)
    axis.set_label_text(canvas.text(settings.title.text))
    axis.set_tick_params(length=2, width=0.5, color=MUTED, labelsize=6)
    if settings.type == "log":
        axes.set(**{f"{side}scale": "log"})
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("")
    if names:
        axis.set_ticks(range(len(names)), [canvas.text(name) for name in names])
        limit(-0.6, len(names) - 0.4)
    elif settings.tickvals is not None:
        low, high = axis.get_view_interval()
        texts = settings.ticktext or [f"{value:g}" for value in settings.tickvals]
        axis.set_ticks(settings.tickvals, [canvas.text(text) for text in texts])
        limit(low, high)
    if settings.range:
        limit(*(10**end if settings.type == "log" else end for end in settings.range))
    elif settings.rangemode == "tozero":
        low, high = axis.get_data_interval()
        limit(min(0, low), max(0, high) * 1.05 or 1)
    if settings.autorange == "reversed":
        axis.set_inverted(True)
    if settings.showgrid or (settings.showgrid is None and side == "y" and not names):
        axis.grid(True)
    if side == "x" and names and len(names) * max(map(len, names)) > 0.8 * _LETTERS_AN_INCH * width:
        _rotate_tick_labels(canvas, upright=len(names) > _NAMES_A_COLUMN / 2)


def _rotate_tick_labels(canvas: Canvas, upright: bool) -> None:
    labels = canvas.axes.get_xticklabels()
    for label in labels:
        label.set(rotation=90 if upright else 40, rotation_mode="anchor", ha="right", va="center")
        label.set_fontsize(6 if len(labels) < 60 else 4.5)


def _coordinates_of(canvas: Canvas, mark: Any) -> Transform:
    """Each of a shape's or a note's coordinates is in data, or a share of the plot."""
    axes = canvas.axes
    shares = (ref == "paper" or str(ref).endswith("domain") for ref in (mark.xref, mark.yref))
    x, y = (axes.transAxes if share else axes.transData for share in shares)
    return blended_transform_factory(x, y)


def _draw_shape(canvas: Canvas, shape: Any) -> None:
    x, y = canvas.places("x", [shape.x0, shape.x1]), canvas.places("y", [shape.y0, shape.y1])
    common: dict[str, Any] = {"transform": _coordinates_of(canvas, shape), "zorder": 1}
    if shape.type == "rect":
        paint, size = colour(shape.fillcolor), (x[1] - x[0], y[1] - y[0])
        canvas.axes.add_artist(Rectangle((x[0], y[0]), *size, fc=paint, **common))
        return
    stroke: dict[str, Any] = {
        "lw": POINTS_A_PIXEL * (shape.line.width or 2),
        "ls": DASHES.get(shape.line.dash, "-"),
    }
    canvas.axes.add_line(Line2D(x, y, color=colour(shape.line.color), **stroke, **common))


def _draw_note(canvas: Canvas, note: Any) -> None:
    canvas.axes.annotate(
        canvas.text(note.text),
        (canvas.places("x", [note.x])[0], canvas.places("y", [note.y])[0]),
        (POINTS_A_PIXEL * (note.xshift or 0), POINTS_A_PIXEL * (note.yshift or 0)),
        xycoords=_coordinates_of(canvas, note),
        textcoords="offset points",
        ha=note.xanchor if note.xanchor in ("left", "right") else "center",
        va=note.yanchor if note.yanchor in ("top", "bottom") else "center",
        size=6,
        color=colour(note.font.color),
        alpha=note.opacity,
        annotation_clip=False,
    )
