"""The Study page's preview of a frozen study, and what it takes to recruit for it."""

import shlex

import streamlit as st

from explorer.app.forms.address import choose
from explorer.app.forms.display import literal, section
from explorer.errors import UserError
from explorer.study.serving.prolific import EXAMPLE_ADDRESS, study_link
from explorer.study.serving.screens import Renderer
from explorer.study.study import Study
from explorer.workspace.workspace import Workspace

from .draft import in_form_words
from .parts import choose_study


def show_preview(workspace: Workspace) -> None:
    """Show one arm of the chosen study as a participant sees it, and how to recruit for it."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if not (study := choose_study(workspace)):
            return
        arm = choose("Arm", "arm", {arm.name: arm.title for arm in study.arms}, width=260)
        st.caption("This is what a participant sees. Nothing that you do here is recorded.")
    for warning in study.warnings:
        st.warning(literal(in_form_words(warning)), icon=":material/warning:")
    with st.container(border=True):
        st.iframe(
            Renderer(study).preview(arm), height=830, alt="The study, as a participant sees it"
        )
    show_recruiting(study)


def show_recruiting(study: Study) -> None:
    """Show the command that serves a study, its link for Prolific and its completion code."""
    section("Recruit", "Participants use a separate app, which shows nothing of this one.")
    st.code(f"surf-explorer study serve {shlex.quote(str(study.folder))}", language=None)
    address = st.text_input("Where participants reach it", placeholder=EXAMPLE_ADDRESS, width=420)
    link, code = st.columns([3, 1])
    link.caption("The link to paste into Prolific" + ("" if address else ", at an example address"))
    try:
        link.code(study_link(address or EXAMPLE_ADDRESS), language=None, wrap_lines=True)
    except UserError as error:
        link.error(literal(str(error)), icon=":material/error:")
    code.caption("The completion code")
    code.code(study.config.completion_code, language=None)
