"""The Workspaces page's list of the other workspaces, to open or remove."""

from functools import partial
from pathlib import Path

import streamlit as st

from explorer.app.forms.confirmation import confirm_removal, offer_removal
from explorer.app.forms.text import literal, section
from explorer.app.server.served import is_public, served_folder
from explorer.app.visit import is_owners_visit, switch_workspace
from explorer.setup.deletion import delete_workspace
from explorer.setup.recent_workspaces import forget, known_workspaces


def show_other_workspaces(open_folder: Path) -> None:
    others = {key: folder for key, folder in known_workspaces().items() if folder != open_folder}
    owner = is_owners_visit()
    others = {key: folder for key, folder in others.items() if owner or is_public(folder)}
    section(
        "Your other workspaces", "Those that you have built or opened." if others else "None yet."
    )
    for key, folder in others.items():
        with st.container(border=True):
            with st.container(horizontal=True, vertical_alignment="center"):
                with st.container(gap=None):
                    st.markdown(f"**{literal(folder.name)}**")
                    if owner:
                        st.caption(literal(str(folder)))
                st.button("Open", key=f"open-{key}", on_click=switch_workspace, args=(folder,))
                # The app falls back on the workspace that it was started with.
                if owner and folder != served_folder():
                    offer_removal(key)
            confirm_removal(
                key,
                f"Deleting **{literal(folder.name)}** also deletes its concept names and imports, "
                "for good. Your own images and your studies stay.",
                {
                    "Delete it": partial(delete_workspace, folder),
                    "Only take it off this list": partial(forget, folder),
                },
            )
