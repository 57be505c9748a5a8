"""What the open workspace holds, the others to open or remove, and making a new one."""

from functools import partial
from pathlib import Path

import streamlit as st

from explorer.app.forms.display import literal, page_heading, section
from explorer.app.server.served import served_folder
from explorer.app.visit import current_visit, switch_workspace
from explorer.cards.descriptions import describe_workspace
from explorer.workspace.building.recent_workspaces import forget, known_workspaces
from explorer.workspace.building.scan import skipped_files
from explorer.workspace.deletion import delete_workspace, peoples_work
from explorer.workspace.migration.steps import migration_report

from .build_form import show_build_form, show_prompt_form
from .build_preview import show_skipped
from .concept_imports import show_import_form, show_imports
from .confirmation import confirm_removal, offer_removal


def show_other_workspaces(open_folder: Path) -> None:
    """List the owner's other workspaces, with buttons to open or remove each."""
    others = {key: folder for key, folder in known_workspaces().items() if folder != open_folder}
    section(
        "Your other workspaces", "Those that you have built or opened." if others else "None yet."
    )
    for key, folder in others.items():
        with st.container(border=True):
            with st.container(horizontal=True, vertical_alignment="center"):
                with st.container(gap=None):
                    st.markdown(f"**{literal(folder.name)}**")
                    st.caption(literal(str(folder)))
                st.button("Open", key=f"open-{key}", on_click=switch_workspace, args=(folder,))
                # The app falls back on the workspace that it was started with.
                if folder != served_folder():
                    offer_removal(key)
            confirm_removal(
                key,
                _warning(folder),
                {
                    "Delete it": partial(delete_workspace, folder),
                    "Only take it off this list": partial(forget, folder),
                },
            )


def _warning(folder: Path) -> str:
    lost = "its model and results, which building makes again"
    if work := peoples_work(folder):
        lost = f"what people made in it, for good: {', '.join(work)}"
    return f"Deleting **{literal(folder.name)}** deletes {lost}. Your own images and studies stay."


def show_workspaces() -> None:
    """Show the Workspaces page, which only the owner reaches."""
    visit = current_visit()
    workspace = visit.workspace
    page_heading("Workspaces", "A workspace is one model and one set of images. Bring your own.")

    listing, forms = st.columns(2, gap="large")
    with listing:
        with st.container(border=True, gap="xsmall"):
            st.subheader(f"{literal(workspace.folder.name)} :violet-badge[Open]", anchor=False)
            for line in describe_workspace(workspace):
                st.markdown(literal(line))
            st.caption(literal(str(workspace.folder)))
            if visit.read_only:
                st.caption("This folder is read-only, so nothing can be named, imported or fitted.")
            if report := migration_report(workspace.store):
                with st.expander("What changed when it was updated", icon=":material/update:"):
                    for line in report:
                        st.markdown(literal(line))
            show_skipped(skipped_files(workspace.store))

        if not visit.read_only:
            show_imports(workspace)
        show_other_workspaces(workspace.folder)
    with forms:
        backbone = workspace.model.record.backbone
        if backbone and backbone.is_zero_shot and not visit.read_only:
            show_prompt_form(workspace)
        show_build_form()
        if not visit.read_only:
            st.divider()
            show_import_form(workspace)
