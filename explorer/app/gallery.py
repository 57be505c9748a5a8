"""The filters and the clickable, paged grid of thumbnails."""

import math

import streamlit as st
from PIL import Image
from streamlit.typing import UploadedFile

from explorer.app.address import bind, choose, set_address, whole_number
from explorer.app.choices import choose_class_or_any
from explorer.app.text import literal
from explorer.arrays import Array
from explorer.figures.pictures import thumbnail_address
from explorer.views.gallery import Filters, orders_for
from explorer.views.pictures import Pictures
from explorer.views.wording import counted
from explorer.workspace.workspace import Workspace

PAGE_SIZE = 28
_ONLY = {"mistakes": "Model mistakes", "disagrees": "Surrogate disagrees"}
_RESET = ("page", "image", "patch", "rival")


def choose_filters(workspace: Workspace) -> Filters:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        outputs, true, predicted, surrogate = workspace.images.outputs, None, None, None
        if workspace.images.has_true_classes:
            true = choose_class_or_any(workspace, "True class", "true", clears=_RESET)
        elif outputs.exclusive and "true" in st.query_params:
            set_address(predicted=st.query_params["true"], true=None)
        if outputs.exclusive:
            predicted = choose_class_or_any(
                workspace, "Predicted class", "predicted", clears=_RESET
            )
        if "surrogate" in st.query_params:
            surrogate = choose_class_or_any(
                workspace, "Surrogate's class", "surrogate", clears=_RESET
            )
        order = choose("Sort by", "sort", orders_for(outputs), Filters.order, clears=_RESET)
        only = {name: st.query_params.get(name) == "True" for name in _ONLY}
        with st.container(gap=None, width="content"):
            for name, label in _ONLY.items():
                if not outputs.discrete or (name == "mistakes" and not workspace.images.labelled):
                    continue
                st.checkbox(label, **bind(name, only[name], False, clears=_RESET))
    return Filters(true, predicted, surrogate, only["mistakes"], only["disagrees"], order)


def show_thumbnails(workspace: Workspace, images: Array, chosen: int | None) -> None:
    page_count = math.ceil(len(images) / PAGE_SIZE)
    page = whole_number("page", 1, 1, page_count)
    pictures = Pictures(workspace.photos)
    rules, has_classes = [], workspace.images.outputs.exclusive
    with st.grid(PAGE_SIZE // 2, min_column_width=40, wrap=False, gap="xsmall"):
        for place, image in enumerate(images[(page - 1) * PAGE_SIZE :][:PAGE_SIZE].tolist()):
            name, predicted = workspace.images.names[image], workspace.predictions.classes[image]
            st.button(
                literal(
                    f"{name}, predicted {workspace.titles[predicted]}" if has_classes else name
                ),
                key=f"tile-{place}",
                type="primary" if image == chosen else "secondary",
                width="stretch",
                on_click=_open_image,
                args=(name,),
            )
            tile = f".st-key-tile-{place} button"
            rules.append(f"{tile}{{background-image:url({thumbnail_address(pictures, image)})}}")
            if workspace.predictions.wrong[image]:
                rules.append(f'{tile}::after{{content:"×"}}')
    # The same for every image of a page, so that a click does not make the browser restyle it.
    st.html(f"<style>{''.join(rules)}</style>")
    with st.container(horizontal=True, vertical_alignment="center"):
        caption = f"{counted(len(images), 'held-out image')}."
        if len(workspace.predictions.mistakes):
            caption += " A red × marks a mistake of the model."
        st.caption(caption, width="stretch")
        if page_count > 1:
            st.pagination(page_count, **bind("page", page, 1))


def uploader_key() -> str:
    """Changes when a thumbnail is clicked, which empties the uploader."""
    return f"upload-{st.session_state.get('thumbnail-clicks', 0)}"


def uploaded_photo(workspace: Workspace, upload: UploadedFile) -> Image.Image:
    """Decoded once, not on every click."""
    if st.session_state.get("decoded", (None,))[0] != upload.file_id:
        photo = workspace.photos.decode(upload.getvalue(), upload.name)
        st.session_state["decoded"] = upload.file_id, photo
    return st.session_state["decoded"][1]


def _open_image(name: str) -> None:
    if st.session_state.get(uploader_key()):
        st.session_state["thumbnail-clicks"] = st.session_state.get("thumbnail-clicks", 0) + 1
    set_address(image=name, patch=None, rival=None)
