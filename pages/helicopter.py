"""Home: two anonymous cards, a guess, and what the model really predicted."""

import streamlit as st

from explorer.app.address import choose, set_address, whole_number
from explorer.app.choices import choose_method
from explorer.app.output_question import show_output_question
from explorer.app.reveal import show_exact_answer, show_reveal
from explorer.app.showing import show_grid, while_embedding
from explorer.app.text import page_heading
from explorer.app.visit import current_visit
from explorer.app.waiting import bank_ready
from explorer.data.caltech101 import HELICOPTER
from explorer.figures.card_html import card_html
from explorer.figures.pictures import image_html
from explorer.methods.registry import EXACT
from explorer.methods.spec import BankSpec
from explorer.views.card import card_axis, make_card, side_by_side
from explorer.views.verdicts import answer_badge
from explorer.workspace.explained_image import ExplainedImage
from explorer.workspace.puzzles import make_puzzle, puzzle_images

ALIASES = {"1": "Class 1", "2": "Class 2"}
BARS = {"sobol": "Sobol indices", "contributions": "Signed contributions"}

visit = current_visit()
workspace = visit.workspace
if not workspace.images.outputs.exclusive:
    show_output_question(visit)
    st.stop()
images = puzzle_images(workspace)
# By number, since an image's name would give its class away.
position = whole_number("puzzle", 1, 1, len(images)) - 1
revealed = st.query_params.get("revealed") == "1"

question, explanations = st.columns([39, 61], gap="large")
with question:
    page_heading(
        "What did the model predict?",
        "Each card explains this image for one class. The model chose one of the two.",
    )
    with while_embedding(workspace):
        puzzle = make_puzzle(workspace, images[position])
    photo = workspace.photos.open(puzzle.image)
    name = workspace.images.names[puzzle.image]
    if position:
        origin = f"Held-out image {position + 1} of {len(images)}"
    else:
        origin = "The SURF authors' photo" if name == HELICOPTER else "A held-out image"
    origin += "." if puzzle.view == "plain" else f", {puzzle.view}."
    picture = image_html(
        workspace.photos.view(photo, puzzle.view, 640), "The image that the model was shown"
    )

with explanations:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        method = choose_method(width=130)
        bars = BARS if method.has_sobol_indices else {"contributions": BARS["contributions"]}
        sobol = choose("Bars", "bars", bars, widget=st.segmented_control) == "sobol"
        meaning = "share of the variance in" if sobol else "signed part of"
        st.caption(
            f"A colour is one concept: its region, patches, and {meaning} the class's logit.",
            width="stretch",
        )
    if not bank_ready(visit, BankSpec(method)):
        question.html(picture)
        st.stop()
    explained = ExplainedImage(workspace, puzzle.embedding, BankSpec(method))
    cards = side_by_side(
        [
            make_card(explained, target, puzzle.view, sobol, None if revealed else alias)
            for target, alias in zip(puzzle.candidates, ALIASES.values(), strict=True)
        ]
    )
    badges = [
        answer_badge(alias, target == explained.ranking[0]) if revealed else ""
        for target, alias in zip(puzzle.candidates, ALIASES.values(), strict=True)
    ]
    visit.keep_colours(explained.spec, puzzle.candidates)
    pictures, axis = visit.pictures(photo), card_axis(cards)
    show_grid(card_html(c, pictures, axis, b) for c, b in zip(cards, badges, strict=True))

with question:
    guess = st.query_params.get("guess")
    if revealed:
        guessed = dict(zip(ALIASES, puzzle.candidates, strict=True)).get(guess or "")
        show_reveal(explained, puzzle, picture, guessed, sobol)
    else:
        with st.container(gap="xsmall"):
            st.html(picture)
            st.caption(origin)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if not revealed:
            st.session_state["guess"] = guess if guess in ALIASES else None
            st.segmented_control(
                "Your guess",
                list(ALIASES),
                format_func=ALIASES.__getitem__,
                key="guess",
                size="medium",
                on_change=lambda: set_address(guess=st.session_state["guess"]),
            )
            st.button("Reveal", type="primary", on_click=set_address, kwargs={"revealed": 1})
        following = (position + 1) % len(images) + 1
        st.button(
            "Another one",
            type="primary" if revealed else "tertiary",
            icon=":material/arrow_forward:",
            icon_position="right",
            disabled=len(images) == 1,
            on_click=set_address,
            kwargs={"puzzle": following, "guess": None, "revealed": None},
        )

if revealed and method != EXACT:
    st.divider()
    show_exact_answer(visit, puzzle, photo)
