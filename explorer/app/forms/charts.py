"""Charts and spinners on the pages that Streamlit draws."""

from contextlib import AbstractContextManager
from functools import partial

import streamlit as st
from plotly.graph_objects import Figure

from explorer.workspace.workspace import Workspace


def show_chart(figure: Figure, key: str, alt: str) -> None:
    """With buttons that save it for a paper. Nothing is drawn until one is pressed."""

    def draw(file_format: str) -> bytes:
        from explorer.figures.printing.chart import chart_file

        return chart_file(figure, file_format)

    st.plotly_chart(figure, key=key, alt=alt, config={"displayModeBar": False})
    with st.container(horizontal=True, horizontal_alignment="right", gap="small"):
        for each in ("svg", "pdf"):
            st.download_button(
                each.upper(),
                partial(draw, each),
                f"{key}.{each}",
                on_click="ignore",
                type="tertiary",
                icon=":material/download:",
            )


def while_embedding(workspace: Workspace) -> AbstractContextManager[object]:
    """A spinner, which Streamlit shows only if the wait is long enough to notice."""
    return st.spinner("Running the model…" if workspace.model.loaded else "Loading the model…")
