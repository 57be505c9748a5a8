"""Asking before something is deleted."""

from collections.abc import Callable, Mapping

import streamlit as st

from explorer.app.forms.display import literal
from explorer.errors import UserError

# Holds the one thing that is being asked about. A popover would stay open at its place on the
# page, and so over whatever moves up there.
_ASKED = "asked-to-remove"


def offer_removal(key: str) -> None:
    """Show the Remove button that makes `confirm_removal` ask about this `key`."""
    st.button(
        "Remove", key=f"remove-{key}", on_click=st.session_state.update, args=({_ASKED: key},)
    )


def confirm_removal(key: str, question: str, actions: Mapping[str, Callable[[], None]]) -> None:
    """Ask the question and offer the actions, once `offer_removal`'s button is pressed.

    `actions` are by label, gravest first.
    """
    if st.session_state.get(_ASKED) != key:
        return
    st.markdown(question)
    with st.container(horizontal=True):
        for place, (label, act) in enumerate({**actions, "Cancel": lambda: None}.items()):
            if st.button(
                label, key=f"confirm-{place}-{key}", type="secondary" if place else "primary"
            ):
                try:
                    act()
                except UserError as error:
                    st.error(literal(str(error)), icon=":material/error:")
                    return
                del st.session_state[_ASKED]
                st.rerun()
