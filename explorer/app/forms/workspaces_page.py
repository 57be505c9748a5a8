"""What the open workspace holds, switching to another, and making one."""

import streamlit as st

from explorer.app.forms.build_form import show_build_form, show_prompt_form
from explorer.app.forms.build_preview import show_skipped
from explorer.app.forms.concept_imports import show_import_form, show_imports
from explorer.app.forms.text import literal, page_heading
from explorer.app.forms.workspace_list import show_other_workspaces
from explorer.app.visit import current_visit
from explorer.setup.migration.steps import migration_report
from explorer.setup.scan import skipped_files
from explorer.views.descriptions import describe_workspace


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
