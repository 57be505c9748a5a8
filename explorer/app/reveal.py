"""The answer to "what did the model predict?"."""

import streamlit as st
from PIL import Image

from explorer.app.showing import show_grid
from explorer.app.text import literal
from explorer.app.visit import Visit
from explorer.app.waiting import bank_ready
from explorer.figures.card_html import card_html, totals_table
from explorer.figures.outputs import paired_bars
from explorer.methods.registry import EXACT
from explorer.methods.spec import BankSpec
from explorer.views.card import card_axis, make_card, side_by_side
from explorer.views.descriptions import truth_text
from explorer.views.outputs import compare_outputs, leading_classes
from explorer.views.verdicts import could_the_cards_tell, view_note
from explorer.workspace.explained_image import ExplainedImage
from explorer.workspace.puzzles import Puzzle


def show_reveal(
    explained: ExplainedImage, puzzle: Puzzle, picture: str, guessed: int | None, sobol: bool
) -> None:
    workspace, predicted = explained.workspace, explained.ranking[0]
    truth = truth_text(workspace, puzzle.image, predicted)
    left, right = st.columns([2, 3], vertical_alignment="center")
    left.html(picture)
    with right.container(gap="xsmall"):
        st.header(f"The model said {literal(workspace.titles[predicted])}", anchor=False)
        outcome = {None: "", predicted: "Your guess was right. "}.get(
            guessed, "You guessed the other. "
        )
        st.markdown(outcome + literal(truth))
    if note := view_note(explained, puzzle):
        st.caption(literal(note))

    targets = leading_classes([explained], 3, also=puzzle.candidates)
    with st.container(gap="xxsmall"):
        st.html(paired_bars(compare_outputs([explained]), targets, probabilities=True))
        st.caption("The surrogate's probabilities come from adding up each class's card.")
    answer, reason = could_the_cards_tell(explained, puzzle, sobol)
    with st.container(border=True):
        st.markdown(f"**Could the cards have told you? {answer}** {literal(reason)}")


def show_exact_answer(visit: Visit, puzzle: Puzzle, photo: Image.Image) -> None:
    """The same two classes, on cards that are faithful by construction."""
    explained = ExplainedImage(visit.workspace, puzzle.embedding, BankSpec(EXACT))
    words, pictures = st.columns([39, 61], gap="large")
    with words:
        st.header("The same question, with exact cards", anchor=False)
        st.markdown(
            "Exact is this project's own method. Its concepts are built to add up to the model's "
            "weights, so each total is the model's logit, and the taller card is its answer."
        )
        if not bank_ready(visit, BankSpec(EXACT), puzzle.candidates):
            return
        cards = side_by_side(
            [make_card(explained, target, puzzle.view) for target in puzzle.candidates]
        )
        st.html(totals_table(cards))
        st.caption(
            "The catch is the unillustrated share on each card: evidence that the bars count and "
            "the patches do not show."
        )
    with pictures:
        tallest = max(cards, key=lambda card: card.bars[-1].value)
        axis = card_axis(cards)
        show_grid(
            card_html(
                card, visit.pictures(photo), axis, "The taller total" if card is tallest else ""
            )
            for card in cards
        )
