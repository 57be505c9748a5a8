"""The Workspaces page's list of the other workspaces, to open or remove."""

from functools import partial
from pathlib import Path

import streamlit as st

from explorer.app.forms.confirmation import confirm_removal, offer_removal
from explorer.app.forms.text import literal, section
from explorer.app.server.served import served_folder
from explorer.app.visit import switch_workspace
from explorer.setup.deletion import delete_workspace, peoples_work
from explorer.setup.recent_workspaces import forget, known_workspaces


def show_other_workspaces(open_folder: Path) -> None:
    """List the owner's other workspaces, with buttons to open or remove each."""
    others = {key: folder for key, folder in known_workspaces().items() if folder != open_folder}
    section(
        "Your other workspaces", "Those that you have built or opened." if others else "None yet."
    )
    for key, folder in others.items():
        with st.container(border=True):
            with st.container(horizontal=True, vertical_alignment="center"):
                with st.container(gap=None):
                    st.markdown(f"**{literal(folder.name)}**")
                    st.caption(literal(str(folder)))
                st.button("Open", key=f"open-{key}", on_click=switch_workspace, args=(folder,))
                # The app falls back on the workspace that it was started with.
                if folder != served_folder():
                    offer_removal(key)
            confirm_removal(
                key,
                _warning(folder),
                {
                    "Delete it": partial(delete_workspace, folder),
                    "Only take it off this list": partial(forget, folder),
                },
            )


def _warning(folder: Path) -> str:
    lost = "its model and results, which building makes again"
    if work := peoples_work(folder):
        lost = f"what people made in it, for good: {', '.join(work)}"
    return f"Deleting **{literal(folder.name)}** deletes {lost}. Your own images and studies stay."
