"""Text on pages."""

import re

import streamlit as st


def literal(text: str) -> str:
    """Text that Markdown will show as it is, with no emphasis, formula or picture."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text)


def page_heading(title: str, explanation: str) -> None:
    with st.container(gap="xsmall"):
        st.title(title, anchor=False)
        st.markdown(explanation)


def section(title: str, explanation: str) -> None:
    """A chart's title, and the one line that says how to read it."""
    with st.container(gap="xxsmall"):
        st.subheader(title, anchor=False)
        st.caption(explanation)
