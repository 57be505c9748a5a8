"""Plotly charts in a fragment, which the script draws as they come into view, and their files."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib.resources import files
from pathlib import Path

from markupsafe import Markup
from plotly.graph_objects import Figure

from explorer.app.fragments.draft import PageDraft
from explorer.app.fragments.markup import control
from explorer.cards.card import Card
from explorer.cards.pictures import Pictures
from explorer.figures.chart_layout import ChartSpec

# It reads on light and dark pages, and pages.css gives the text the page's colour.
_GRID = "rgba(128, 134, 150, 0.22)"


def plotly_script() -> Path:
    """Return the path of the copy of plotly.js that comes with the Python package."""
    return Path(str(files("plotly") / "package_data" / "plotly.min.js"))


def chart_html(spec: ChartSpec, alt: str) -> Markup:
    """Return the element in which the script draws a chart, styled for light and dark pages."""
    layout = dict(spec["layout"])
    for side in ("xaxis", "yaxis"):
        layout[side] = {"gridcolor": _GRID, "zerolinecolor": _GRID, **layout.get(side, {})}
    clear = dict.fromkeys(("paper_bgcolor", "plot_bgcolor"), "rgba(0, 0, 0, 0)")
    return control("plot", {**spec, "layout": layout | clear}, alt)


def offer_chart(draft: PageDraft, name: str, spec: Callable[[], ChartSpec]) -> Markup:
    """Return links that download a chart as SVG or PDF. `spec` is called only then."""

    def draw(file_format: str) -> bytes:
        # Matplotlib takes half a second to import, and only downloads need it.
        from explorer.figures.printing.chart import chart_file

        return chart_file(Figure(spec()), file_format)

    return Markup().join(
        draft.offer(each.upper(), f"{name}.{each}", partial(draw, each), public=True)
        for each in ("svg", "pdf")
    )


def offer_cards(draft: PageDraft, name: str, cards: Sequence[Card], pictures: Pictures) -> Markup:
    """Return links that download the cards as PNG, SVG or PDF."""

    def draw(file_format: str) -> bytes:
        from explorer.cards.printing import cards_file

        return cards_file(cards, pictures, file_format)

    labels = {"png": "Cards (PNG)", "svg": "SVG", "pdf": "PDF"}
    return Markup().join(
        draft.offer(label, f"{name}.{each}", partial(draw, each), public=True)
        for each, label in labels.items()
    )


def saveable_chart(draft: PageDraft, name: str, spec: ChartSpec, alt: str) -> Markup:
    """Return a chart's HTML, with its downloads below it."""
    return draft.render(
        "chart", chart=chart_html(spec, alt), downloads=offer_chart(draft, name, lambda: spec)
    )


def with_links(spec: ChartSpec, link: Callable[..., str]) -> ChartSpec:
    """Return the chart with marks that open the address `link` makes of their custom data."""
    traces = [t | {"customdata": [link(*each) for each in t["customdata"]]} for t in spec["data"]]
    return spec | {"data": traces}
