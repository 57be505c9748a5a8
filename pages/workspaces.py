"""What the open workspace holds, switching to another, and making one."""

import streamlit as st

from explorer.app.text import literal, page_heading, section
from explorer.app.visit import current_visit, switch_workspace
from explorer.app.workspace_forms import show_build_form, show_import_form
from explorer.figures.table_html import cell, heading, table
from explorer.setup.recent_workspaces import known_workspaces
from explorer.setup.scanning import skipped_files
from explorer.views.descriptions import describe_workspace
from explorer.views.wording import counted

SKIPPED_SHOWN = 200

visit = current_visit()
workspace = visit.workspace
page_heading("Workspaces", "A workspace is one model and one set of images. Bring your own.")
if visit.read_only:
    st.stop()

listing, forms = st.columns(2, gap="large")
with listing:
    with st.container(border=True, gap="xsmall"):
        st.subheader(f"{literal(workspace.folder.name)} :violet-badge[Open]", anchor=False)
        for line in describe_workspace(workspace):
            st.markdown(literal(line))
        st.caption(literal(str(workspace.folder)))
        if skipped := skipped_files(workspace.store):
            with st.expander(f"{counted(len(skipped), 'item')} skipped", icon=":material/warning:"):
                shown = list(skipped.items())[:SKIPPED_SHOWN]
                rows = [[heading(name), cell(why, css_class="surf-prose")] for name, why in shown]
                st.html(table([], rows))
                st.caption("All of them are listed in `scan.json`, in the workspace's folder.")

    others = {key: path for key, path in known_workspaces().items() if path != workspace.folder}
    section(
        "Your other workspaces",
        "Every one that you have built or opened." if others else "None yet.",
    )
    for key, folder in others.items():
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            with st.container(gap=None):
                st.markdown(f"**{literal(folder.name)}**")
                st.caption(literal(str(folder)))
            st.button("Open", key=f"open-{key}", on_click=switch_workspace, args=(folder,))
with forms:
    show_build_form()
    st.divider()
    show_import_form(workspace)
