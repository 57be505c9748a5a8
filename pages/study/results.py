"""The Study page's results: accuracy, its trend with SURF, and who is to be paid."""

import time

import streamlit as st

from explorer.app.forms.address import choose
from explorer.app.forms.display import literal, section, show_chart
from explorer.data.output_types import CLASSES
from explorer.errors import UserError
from explorer.figures.wording import counted
from explorer.measures.metrics import error_titles
from explorer.study.analysis import reporting
from explorer.study.analysis.analysis import analyse
from explorer.study.analysis.records import roster, roster_csv, to_approve, trials_csv
from explorer.study.serving.answers import Answers
from explorer.study.study import Study
from explorer.workspace.workspace import Workspace

from .parts import choose_study, offer_file, show_table
from .preview import show_recruiting


def show_results(workspace: Workspace) -> None:
    """Show the chosen study's accuracy, its trend with SURF, its participants and its data."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if not (study := choose_study(workspace)):
            return
        st.button("Refresh", icon=":material/refresh:")
    report = analyse(study)
    if not report.enrolled:
        st.info(Answers(study).why_empty, icon=":material/hourglass:")
        show_recruiting(study)
        return

    section("Accuracy", reporting.accuracy_note(report))
    show_table(reporting.accuracy_table(report))
    if any(result.participants and result.arm.surf for result in report.arms):
        title, switch = st.columns([3, 1], vertical_alignment="bottom")
        with title:
            section(
                "People against SURF", "If faithfulness helps people, arms further left lie higher."
            )
        with switch.container(horizontal_alignment="right"):
            options = error_titles(CLASSES)
            metric = choose(
                "Error",
                "metric",
                options,
                widget=st.segmented_control,
                label_visibility="collapsed",
            )
        figure = reporting.accuracy_against_surf(report, metric)
        show_chart(figure, "people-against-surf", "Human accuracy against each arm's SURF")
        show_table(reporting.trend_table(report))
        st.caption(reporting.TREND_NOTE)
    section("Confidence, time and exclusions", reporting.CONDUCT_NOTE)
    show_table(reporting.conduct_table(report))
    _show_roster(study)
    _show_data_controls(study)
    show_recruiting(study)


def _show_roster(study: Study) -> None:
    standings = roster(study)
    section(counted(len(standings), "participant"), reporting.ROSTER_NOTE)
    with st.expander(f"All {len(standings):,}", expanded=len(standings) <= 30):
        show_table(reporting.roster_table(standings))
    if approved := to_approve(standings):
        st.caption("To approve, for Prolific's bulk form")
        st.code(approved, language=None)
    offer_file(
        "Participants (CSV)", "participants.csv", lambda: roster_csv(standings).encode("utf-8-sig")
    )


def _show_data_controls(study: Study) -> None:
    section("Data", "One row a trial, with pseudonyms unless you ask for participants' IDs.")
    with st.container(horizontal=True, vertical_alignment="center"):
        identified = st.checkbox("With real IDs")
        offer_file(
            "Trials (CSV)", "trials.csv", lambda: trials_csv(study, identified).encode("utf-8-sig")
        )
        with st.popover("Delete a participant", icon=":material/delete:"):
            st.text_input("Their ID or pseudonym", key="to-delete")
            st.button("Delete for good", type="primary", on_click=_delete, args=(study,))


def _delete(study: Study) -> None:
    name, now = st.session_state["to-delete"], time.monotonic()
    try:
        answers = counted(Answers(study).delete(name), "answer")
    except UserError as error:
        # The second click of a double click finds nobody, and its run replaces the first's.
        last, when, message = st.session_state.get("deleted", ("", 0, ""))
        if last == name and now - when < 1:
            st.toast(message, icon=":material/check:")
        else:
            st.toast(literal(str(error)), icon=":material/error:")
        return
    st.session_state["deleted"] = name, now, (message := f"Deleted the participant and {answers}.")
    st.toast(message, icon=":material/check:")
