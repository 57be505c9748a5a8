"""The answer to "what did the model predict?"."""

import streamlit as st

from explorer.app.showing import show_chart
from explorer.app.text import literal
from explorer.figures.outputs import leading_classes, paired_bars
from explorer.figures.verdicts import could_the_cards_tell, view_note
from explorer.figures.wording import truth_text
from explorer.workspace.puzzles import Puzzle
from explorer.workspace.readings import Reading


def show_reveal(
    reading: Reading, puzzle: Puzzle, picture: str, guessed: int | None, sobol: bool
) -> None:
    workspace, predicted = reading.workspace, reading.ranking[0]
    truth = truth_text(workspace, puzzle.image, predicted)
    left, right = st.columns([2, 3], vertical_alignment="center")
    left.html(picture)
    with right.container(gap="xsmall"):
        st.header(f"The model said {literal(workspace.titles[predicted])}", anchor=False)
        outcome = {None: "", predicted: "Your guess was right. "}.get(
            guessed, "You guessed the other. "
        )
        st.markdown(outcome + literal(truth))
    if note := view_note(reading, puzzle):
        st.caption(literal(note))

    targets = leading_classes([reading], 3, also=puzzle.candidates)
    with st.container(gap="xxsmall"):
        figure = paired_bars([reading], targets, probabilities=True, height=45 + 48 * len(targets))
        show_chart(figure, "reveal", "The model's probabilities beside the surrogate's")
        st.caption("The surrogate's probabilities come from adding up each class's card.")
    answer, reason = could_the_cards_tell(reading, puzzle, sobol)
    with st.container(border=True):
        st.markdown(f"**Could the cards have told you? {answer}** {literal(reason)}")
