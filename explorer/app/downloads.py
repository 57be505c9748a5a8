"""Buttons that save a figure for a paper. Nothing is drawn until one is pressed."""

from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st
from plotly.graph_objects import Figure

from explorer.figures.formats import MEDIA_TYPES
from explorer.views.card import Card
from explorer.views.pictures import Pictures


def offer_figure(name: str, draw: Callable[[str], bytes], alt: str) -> None:
    """`draw` makes a file of the format that it is given. `name` is unique on the page."""
    with st.container(horizontal=True, horizontal_alignment="right", gap="small"):
        for file_format in ("svg", "pdf"):
            st.download_button(
                file_format.upper(),
                partial(draw, file_format),
                f"{name}.{file_format}",
                MEDIA_TYPES[file_format],
                key=f"save-{name}-{file_format}",
                help=f"Save {alt} as a vector figure, sized for a paper.",
                on_click="ignore",
                type="tertiary",
                icon=":material/download:",
            )


def offer_chart(figure: Figure, name: str) -> None:
    def draw(file_format: str) -> bytes:
        from explorer.figures.chart_print import chart_file

        return chart_file(figure, file_format)

    offer_figure(name, draw, "this chart")


def offer_cards(cards: Sequence[Card], pictures: Pictures, name: str) -> None:
    def draw(file_format: str) -> bytes:
        from explorer.figures.card_print import cards_file

        return cards_file(cards, pictures, file_format)

    offer_figure(name, draw, "these cards")
