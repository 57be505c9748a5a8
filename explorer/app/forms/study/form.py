"""The design form's fields."""

from dataclasses import asdict

import streamlit as st

from explorer.app.forms.study.arm_rows import edit_arms
from explorer.app.forms.study.draft import ALLOWED, LABELS, DesignDraft
from explorer.app.forms.text import section
from explorer.app.fragments.controls import class_options
from explorer.study.config import AT_TEST, LEARN_FIRST
from explorer.study.design.simulation import Assumptions
from explorer.views.cards.withholding import face_classes
from explorer.workspace.workspace import Workspace

_PROTOCOLS = {AT_TEST: "Explanations at test", LEARN_FIRST: "Learn with them, predict without"}


def show_form(workspace: Workspace, draft: DesignDraft) -> None:
    """Show the fields of the arms, the trials and the wording."""
    section("Arms", "Each participant sees one arm, and every arm has the same images.")
    edit_arms(workspace, draft)
    trials, wording = st.columns(2, gap="large")
    with trials:
        _trials(workspace, draft)
    with wording:
        _wording(draft)


def show_assumptions(draft: DesignDraft) -> None:
    """Show the fields of the simulation."""
    with st.grid(7, min_column_width=150):
        for name in asdict(Assumptions()):
            st.number_input(LABELS[name], step=1.0, format="%g", **draft.field(name))


def _trials(workspace: Workspace, draft: DesignDraft) -> None:
    section("Trials", "Half the test items are the model's mistakes, if it makes enough.")
    left, right = st.columns([2, 1])
    left.radio(
        LABELS["protocol"],
        format_func=_PROTOCOLS.__getitem__,
        **draft.field("protocol", _PROTOCOLS),
    )
    right.radio(LABELS["candidates"], **draft.field("candidates", ALLOWED["candidates"]))
    with st.grid(3, min_column_width=110):
        for name, allowed in ALLOWED.items():
            if isinstance(allowed, range):
                field = draft.field(name)
                field["disabled"] |= name == "class_pairs" and draft.values["protocol"] == AT_TEST
                st.number_input(LABELS[name], allowed[0], allowed[-1], **field)
    classes = class_options(workspace)
    st.multiselect(
        LABELS["exclude_classes"],
        format_func=classes.__getitem__,
        **draft.field("exclude_classes", classes),
    )
    with st.container(horizontal=True):
        st.checkbox(LABELS["check_understanding"], **draft.field("check_understanding"))
        if face_classes(workspace.images.classes):
            st.checkbox(LABELS["show_faces"], **draft.field("show_faces"))


def _wording(draft: DesignDraft) -> None:
    section("Wording", "What participants read. Use the consent text that was approved for you.")
    with st.container():
        draft.show_clash()
    st.text_input(LABELS["title"], **draft.field("title"))
    st.text_area(LABELS["consent"], height=118, **draft.field("consent"))
    st.text_area(LABELS["debrief"], height=96, **draft.field("debrief"))
    left, right = st.columns([1, 2])
    left.text_input(
        LABELS["completion_code"], placeholder="Random", **draft.field("completion_code")
    )
    right.text_input(
        LABELS["completion_url"],
        placeholder="Prolific's, for its participants",
        **draft.field("completion_url"),
    )
