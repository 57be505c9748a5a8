"""Text, charts and spinners on the pages that Streamlit draws."""

import re
from contextlib import AbstractContextManager
from functools import partial

import streamlit as st
from plotly.graph_objects import Figure

from explorer.workspace.workspace import Workspace


def literal(text: str) -> str:
    """Escape text so that Markdown shows it as it is, with no emphasis, formula or picture."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text)


def page_heading(title: str, explanation: str) -> None:
    """Show a page's title, with a line of Markdown under it that says what it is for."""
    with st.container(gap="xsmall"):
        st.title(title, anchor=False)
        st.markdown(explanation)


def section(title: str, explanation: str) -> None:
    """Show a section's title, and the one line that says how to read it."""
    with st.container(gap="xxsmall"):
        st.subheader(title, anchor=False)
        st.caption(explanation)


def show_chart(figure: Figure, key: str, alt: str) -> None:
    """Show a chart with buttons that save it as SVG or PDF, drawn only when one is pressed."""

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
    """Return a spinner, which Streamlit shows only if the wait is long enough to notice."""
    return st.spinner("Running the model…" if workspace.model.loaded else "Loading the model…")
