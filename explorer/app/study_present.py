"""The Study page's presentation, and its exports."""

from collections.abc import Callable

import streamlit as st

from explorer.app.address import set_address
from explorer.app.choices import choose_k, choose_method
from explorer.app.showing import while_embedding
from explorer.app.visit import Visit
from explorer.app.waiting import bank_ready
from explorer.methods.spec import BankSpec
from explorer.paths import ASSETS
from explorer.study.presenting import MAX_IMAGES, Presentation, suggested_images


def show_present(visit: Visit) -> None:
    workspace = visit.workspace
    method_column, k_column = st.columns([1, 3], gap="medium")
    with method_column:
        method = choose_method()
    with k_column:
        k = choose_k()
    images = _choose_images(visit)
    if not images:
        st.info("Choose at least one image.", icon=":material/photo_library:")
    spec = BankSpec(method, k)
    if not images or not bank_ready(visit, spec):
        return
    presentation = Presentation(workspace, images, spec)
    with while_embedding(workspace):
        html = presentation.html()

    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Present",
            type="primary",
            icon=":material/slideshow:",
            on_click=set_address,
            kwargs={"room": 1},
        )
        st.caption("Arrows or space move on, 1 and 2 guess, F fills the screen.", width="stretch")
        downloads: dict[str, tuple[Callable[[], str | bytes], str, str]] = {
            "Offline slides (HTML)": (lambda: html, "surf-slides.html", "text/html"),
            "Stimuli and key (ZIP)": (
                presentation.stimuli_zip,
                "surf-stimuli.zip",
                "application/zip",
            ),
        }
        for label, (make, name, kind) in downloads.items():
            st.download_button(
                label, make, name, kind, on_click="ignore", icon=":material/download:"
            )
    in_room = st.query_params.get("room") == "1"
    with st.container(key="deck", border=not in_room):
        # A changed page is loaded afresh, which starts it over and gives it the keyboard.
        st.iframe(html + "<!-- room -->" * in_room, height=640, alt="The presentation")
    if in_room:
        st.html(ASSETS / "theme" / "room.css")
        st.button("Leave", key="leave", on_click=set_address, kwargs={"room": None})


def _choose_images(visit: Visit) -> list[int]:
    images = visit.workspace.images
    held_out = sorted(images.names[image] for image in images.held_out)
    suggested = [images.names[image] for image in suggested_images(visit.workspace)]
    addressed = st.query_params.get_all("images") or suggested
    st.session_state["slides"] = [n for n in dict.fromkeys(addressed) if n in held_out][:MAX_IMAGES]

    def write() -> None:
        st.query_params["images"] = st.session_state["slides"] or [""]

    names = st.multiselect(
        "Held-out images, in order",
        held_out,
        key="slides",
        max_selections=MAX_IMAGES,
        on_change=write,
    )
    return [images.index[name] for name in names]
