"""What the open workspace holds, switching to another, and making one."""

import streamlit as st

from explorer.app.forms.build_form import show_build_form, show_prompt_form
from explorer.app.forms.concept_imports import show_import_form, show_imports
from explorer.app.forms.text import literal, page_heading
from explorer.app.forms.workspace_list import show_other_workspaces
from explorer.app.server.served import NEEDS_LINK
from explorer.app.visit import current_visit, is_owners_visit
from explorer.figures.html.table import cell, heading, table
from explorer.setup.migration.steps import migration_report
from explorer.setup.scan import skipped_files
from explorer.views.descriptions import describe_workspace
from explorer.views.wording import counted

SKIPPED_SHOWN = 200


def show_workspaces() -> None:
    visit = current_visit()
    workspace = visit.workspace
    page_heading("Workspaces", "A workspace is one model and one set of images. Bring your own.")

    listing, forms = st.columns(2, gap="large")
    with listing:
        with st.container(border=True, gap="xsmall"):
            st.subheader(f"{literal(workspace.folder.name)} :violet-badge[Open]", anchor=False)
            for line in describe_workspace(workspace):
                st.markdown(literal(line))
            if is_owners_visit():
                st.caption(literal(str(workspace.folder)))
            if visit.read_only:
                st.caption("This folder is read-only, so nothing can be named, imported or fitted.")
            if report := migration_report(workspace.store):
                with st.expander("What changed when it was updated", icon=":material/update:"):
                    for line in report:
                        st.markdown(literal(line))
            if skipped := skipped_files(workspace.store):
                with st.expander(
                    f"{counted(len(skipped), 'item')} skipped", icon=":material/warning:"
                ):
                    shown = list(skipped.items())[:SKIPPED_SHOWN]
                    rows = [
                        [heading(name), cell(why, css_class="surf-prose")] for name, why in shown
                    ]
                    st.html(table([], rows))
                    st.caption("All of them are listed in `scan.json`, in the workspace's folder.")

        if not visit.read_only:
            show_imports(workspace)
        show_other_workspaces(workspace.folder)
    with forms:
        if is_owners_visit():
            backbone = workspace.model.record.backbone
            if backbone and backbone.is_zero_shot and not visit.read_only:
                show_prompt_form(workspace)
            show_build_form()
        else:
            st.info(
                "Building, and your own workspaces, are for whoever started this app. "
                f"{NEEDS_LINK}",
                icon=":material/key:",
            )
        if not visit.read_only:
            st.divider()
            show_import_form(workspace)
