"""The Study page's presentation, and its exports."""

import streamlit as st

from explorer.app.forms.address import set_address
from explorer.app.forms.display import while_embedding
from explorer.app.forms.jobs import bank_ready
from explorer.app.visit import PageVisit
from explorer.methods.spec import BankSpec
from explorer.paths import ASSETS
from explorer.study.slides.presentation import Presentation
from explorer.study.slides.slide_choice import tour_image

from .parts import offer_file
from .talk import open_talk, show_card_choices, show_picker

_KEYS = "Arrows or space move on, 1 and 2 guess, Home restarts, F fills the screen, Esc leaves."


def show_present(visit: PageVisit) -> None:
    """Show the talk: its choices, and its slides once their concepts are fitted."""
    workspace, talk = visit.workspace, open_talk(visit)
    show_card_choices(visit, talk)
    spec, slides = BankSpec(workspace.method(talk.method), talk.k), talk.images
    example = tour_image(workspace, slides) if talk.tour is None else talk.tour
    show_picker(visit, slides, example)
    if not slides:
        st.info("Choose at least one image.", icon=":material/photo_library:")
        return
    presentation = Presentation(workspace, slides, spec, example)
    with while_embedding(workspace):
        classes = presentation.classes
    if bank_ready(visit, spec, classes):
        _show_deck(presentation)


def _show_deck(presentation: Presentation) -> None:
    html = presentation.html()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Present",
            type="primary",
            icon=":material/slideshow:",
            on_click=set_address,
            kwargs={"room": 1},
        )
        st.caption(_KEYS, width="stretch")
        offer_file("Offline slides (HTML)", "surf-slides.html", lambda: html)
        offer_file("Stimuli and key (ZIP)", "surf-stimuli.zip", presentation.stimuli_zip)
    st.caption(
        "Both files hold these photos, and patches of training photos.", text_alignment="right"
    )
    in_room = st.query_params.get("room") == "1"
    with st.container(key="deck", border=not in_room):
        # A changed page is loaded afresh, which starts it over and gives it the keyboard.
        st.iframe(html + "<!-- room -->" * in_room, height=640, alt="The presentation")
    if in_room:
        st.html(ASSETS / "theme" / "room.css")
        st.button("Leave", key="leave", shortcut="Esc", on_click=set_address, kwargs={"room": None})
