"""Taking a visitor's photo, and naming it in the address so that the page shows it."""

import streamlit as st

from explorer.app.forms.address import set_address
from explorer.app.forms.display import literal
from explorer.app.fragments.context import keep_upload
from explorer.app.visit import current_visit
from explorer.data.decoding.photo_files import MAX_FILE_MEGABYTES, SUFFIXES
from explorer.errors import UserError

_OF_ANOTHER_PHOTO = (
    *("image", "rival", "patch", "off", "erase", "whole"),
    *("like", "region", "search", "concept"),
)


def offer_upload(label: str) -> None:
    """Show the button that takes a visitor's photo, and why the last one was refused."""
    visit = current_visit()
    obstacle = visit.rights.shown(visit.workspace.model.obstacle or "")
    with st.container(key="upload").popover(label, icon=":material/upload:"):
        st.file_uploader(
            "Your photo",
            SUFFIXES,
            key=_uploader_key(),
            disabled=bool(obstacle),
            help=obstacle or None,
            max_upload_size=MAX_FILE_MEGABYTES,
            on_change=_take_upload,
        )
    # Always there, so that a message does not move the page's component, which would restart it.
    place = st.container(key="upload-problem")
    if problem := st.session_state.pop("problem-with-upload", ""):
        place.error(literal(problem), icon=":material/broken_image:")


def _uploader_key() -> str:
    """Changes after each upload, which empties the uploader for the next."""
    return f"upload-{st.session_state.get('uploads', 0)}"


def _take_upload() -> None:
    if (file := st.session_state[_uploader_key()]) is None:
        return
    st.session_state["uploads"] = st.session_state.get("uploads", 0) + 1
    try:
        photo = current_visit().workspace.photos.decode(file.getvalue(), file.name)
    except UserError as error:
        st.session_state["problem-with-upload"] = str(error)
        return
    set_address(upload=keep_upload(file.name, photo), **dict.fromkeys(_OF_ANOTHER_PHOTO))
