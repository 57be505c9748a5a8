"""The Study page's preview and results of a study that exists."""

import streamlit as st

from explorer.app.address import choose
from explorer.app.showing import show_chart
from explorer.app.study_design import show_how_to_serve
from explorer.app.text import literal, section
from explorer.errors import UserError
from explorer.figures.table_html import cell, heading, table
from explorer.study import reporting
from explorer.study.analysis import analyse
from explorer.study.answers import Answers
from explorer.study.known_studies import known_studies
from explorer.study.records import trials_csv
from explorer.study.screens import Renderer
from explorer.study.study import STUDY_FILE, Study
from explorer.views.wording import METRIC_TEXTS, counted
from explorer.workspace.workspace import Workspace


def choose_study(workspace: Workspace) -> Study | None:
    folders = {str(f): f for f in known_studies(workspace) if (f / STUDY_FILE).is_file()}
    if not folders:
        st.info(
            "No study has been created from this workspace yet. Make one under Design, or with "
            "`surf-explorer study create`.",
            icon=":material/science:",
        )
        return None
    names = [folder.name for folder in folders.values()]
    labels = {key: f.name if names.count(f.name) == 1 else key for key, f in folders.items()}
    return Study.open(folders[choose("Study", "study", labels, width=320)])


def show_preview(workspace: Workspace) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if not (study := choose_study(workspace)):
            return
        arm = choose("Arm", "arm", {arm.name: arm.title for arm in study.arms}, width=260)
        st.caption("This is what a participant sees. Nothing that you do here is recorded.")
    for warning in study.warnings:
        st.warning(literal(warning), icon=":material/warning:")
    with st.container(border=True):
        st.iframe(
            Renderer(study).preview(arm), height=830, alt="The study, as a participant sees it"
        )
    show_how_to_serve(study)


def show_results(workspace: Workspace) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if not (study := choose_study(workspace)):
            return
        st.button("Refresh", icon=":material/refresh:")
    report = analyse(study)
    if not report.enrolled:
        st.info("Nobody has taken part yet, so there are no answers.", icon=":material/hourglass:")
        show_how_to_serve(study)
        return

    section("Accuracy", reporting.accuracy_note(report))
    _show_table(reporting.accuracy_table(report))
    if any(result.participants and result.arm.surf for result in report.arms):
        title, switch = st.columns([3, 1], vertical_alignment="bottom")
        with title:
            section(
                "People against SURF", "If faithfulness helps people, arms further left lie higher."
            )
        with switch.container(horizontal_alignment="right"):
            options = {name: METRIC_TEXTS[name].title for name in ("emd", "mae")}
            metric = choose(
                "Error",
                "metric",
                options,
                widget=st.segmented_control,
                label_visibility="collapsed",
            )
        figure = reporting.accuracy_against_surf(report, metric)
        show_chart(figure, "people-against-surf", "Human accuracy against each arm's SURF")
    section("Confidence, time and exclusions", reporting.CONDUCT_NOTE)
    _show_table(reporting.conduct_table(report))
    _show_data_controls(study)


def _show_table(content: reporting.Table) -> None:
    (first, *titles), rows = content
    body = [[heading(name), *(cell(*each) for each in cells)] for (name, _), *cells in rows]
    st.html(table([[heading(first, "surf-left"), *map(heading, titles)]], body))


def _show_data_controls(study: Study) -> None:
    section("Data", "One row a trial, with pseudonyms unless you ask for participants' IDs.")
    with st.container(horizontal=True, vertical_alignment="center"):
        identified = st.checkbox("With real IDs")
        st.download_button(
            "Trials (CSV)",
            lambda: trials_csv(study, identified).encode("utf-8-sig"),
            "trials.csv",
            "text/csv",
            on_click="ignore",
            icon=":material/download:",
        )
        with st.popover("Delete a participant", icon=":material/delete:"):
            st.text_input("Their ID or pseudonym", key="to-delete")
            st.button("Delete for good", type="primary", on_click=_delete, args=(study,))


def _delete(study: Study) -> None:
    try:
        count = Answers(study).delete(st.session_state["to-delete"])
    except UserError as error:
        st.toast(literal(str(error)), icon=":material/error:")
    else:
        st.toast(
            f"Deleted the participant and {counted(count, 'answer')}.", icon=":material/check:"
        )
