"""The home page where there are no classes to choose between: read one output from its card."""

import streamlit as st

from explorer.app.address import choose, set_address, whole_number
from explorer.app.choices import choose_method, class_options
from explorer.app.showing import show_grid
from explorer.app.text import literal, page_heading
from explorer.app.visit import Visit
from explorer.app.waiting import bank_ready
from explorer.figures.card_html import card_html
from explorer.figures.outputs import paired_bars
from explorer.figures.pictures import image_html
from explorer.methods.spec import BankSpec
from explorer.views.card import card_axis, make_card
from explorer.views.descriptions import truth_text
from explorer.views.outputs import compare_outputs
from explorer.views.verdicts import output_verdict
from explorer.workspace.explained_image import ExplainedImage
from explorer.workspace.puzzles import puzzle_images


def show_output_question(visit: Visit) -> None:
    workspace = visit.workspace
    images, attributes = puzzle_images(workspace), workspace.images.outputs.discrete
    position = whole_number("puzzle", 1, 1, len(images)) - 1
    image, revealed = images[position], st.query_params.get("revealed") == "1"
    photo = workspace.photos.open(image)

    question, explanation = st.columns([39, 61], gap="large")
    with question:
        page_heading(
            "What did the model predict?",
            "A total above zero says that the attribute is present. Does the model agree?"
            if attributes
            else "The card adds up to a number. Is that the model's answer?",
        )
        st.html(
            image_html(workspace.photos.view(photo, size=640), "The image that the model was shown")
        )
    with explanation:
        with st.container(horizontal=True):
            method = choose_method(width=160)
            explained = ExplainedImage(
                workspace, workspace.embeddings.of_image(image), BankSpec(method)
            )
            closest = workspace.images.classes[int(abs(explained.model_logits).argmin())]
            name = choose("Output", "class", class_options(workspace), closest, width=220)
            target = workspace.images.classes.index(name)
        if not bank_ready(visit, BankSpec(method)):
            return
        card = make_card(explained, target)
        show_grid([card_html(card, visit.pictures(photo), card_axis([card]))])
        if revealed:
            answer, reason = output_verdict(explained, target)
            st.header(literal(answer), anchor=False)
            st.markdown(literal(f"{reason} {truth_text(workspace, image, target)}"))
            st.html(paired_bars(compare_outputs([explained]), [target], probabilities=attributes))
        with st.container(horizontal=True):
            if not revealed:
                st.button("Reveal", type="primary", on_click=set_address, kwargs={"revealed": 1})
            st.button(
                "Another one",
                icon=":material/arrow_forward:",
                icon_position="right",
                on_click=set_address,
                kwargs={"puzzle": (position + 1) % len(images) + 1, "revealed": None},
            )
