"""Putting cards and charts on a page."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any

import streamlit as st
from plotly.graph_objects import Figure

from explorer.app.downloads import offer_chart
from explorer.workspace.workspace import Workspace


def show_grid(cells: Iterable[str], columns: str = "1fr") -> None:
    """HTML cells, row by row, in columns such as "3fr 2fr"."""
    tracks = " ".join(f"minmax(0, {column})" for column in columns.split())
    st.html(f'<div class="surf-grid" style="--columns:{tracks}">{"".join(cells)}</div>')


def show_chart(figure: Figure, key: str, alt: str) -> None:
    st.plotly_chart(figure, key=key, alt=alt, config={"displayModeBar": False})
    offer_chart(figure, key)


def clicked_on(figure: Figure, key: str, alt: str) -> Any:
    """Show a chart, and return the custom data of the mark that was clicked, if one was."""
    event = st.plotly_chart(
        figure,
        key=key,
        alt=alt,
        config={"displayModeBar": False},
        on_select="rerun",
        selection_mode="points",
    )
    offer_chart(figure, key)
    points = event["selection"]["points"]
    return points[0].get("customdata") if points else None


def offer_table(name: str, caption: str, csv: str, latex: str) -> None:
    """A table's footnote, and its downloads."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(caption, width="stretch")
        for label, text, suffix in (("CSV", csv, "csv"), ("LaTeX", latex, "tex")):
            file_name = f"{name}.{suffix}"
            st.download_button(
                label, text, file_name, key=file_name, on_click="ignore", icon=":material/download:"
            )


def while_embedding(workspace: Workspace) -> AbstractContextManager[object]:
    """A spinner, which Streamlit shows only if the wait is long enough to notice."""
    return st.spinner("Running the model…" if workspace.model.loaded else "Loading the model…")
