"""Choosing a study that exists: one that was made here, or a folder brought back from a host."""

from pathlib import Path

import streamlit as st

from explorer.app.forms.address import choose, set_address
from explorer.app.forms.text import literal
from explorer.errors import UserError
from explorer.paths import expanded
from explorer.study.known_studies import known_studies, remember_study
from explorer.study.study import STUDY_FILE, Study
from explorer.workspace.workspace import Workspace


def choose_study(workspace: Workspace) -> Study | None:
    """Show the list of studies and return the chosen one: the address's, if it names one."""
    asked = [Path(name) for name in st.query_params.get_all("study")[-1:] if name]
    known = [folder for folder in known_studies(workspace) if (folder / STUDY_FILE).is_file()]
    folders = {str(folder): folder for folder in (*known, *asked)}
    names = [folder.name for folder in folders.values()]
    labels = {key: f.name if names.count(f.name) == 1 else key for key, f in folders.items()}
    if folders:
        default = str((known or asked)[0])
        chosen = choose("Study", "study", labels, default, clears=["arm"], width=320)
    _offer_opening(workspace)
    if not folders:
        st.info(
            "No study has been created from this workspace yet. Make one under Design, or with "
            "`surf-explorer study create`.",
            icon=":material/science:",
        )
        return None
    try:
        study = Study.open(asked[0] if asked else folders[chosen])
    except UserError as error:
        st.error(literal(str(error)), icon=":material/error:")
        return None
    return study


def _offer_opening(workspace: Workspace) -> None:
    with st.popover("Open a folder", icon=":material/folder_open:"), st.form("open", border=False):
        typed = st.text_input("A study's folder, on this machine", width=360)
        if not st.form_submit_button("Open"):
            return
        try:
            study = Study.open(expanded(typed.strip().strip("\"'")).resolve())
        except UserError as error:
            st.error(literal(str(error)))
            return
    remember_study(workspace, study.folder)
    set_address(study=study.folder, arm=None)
    st.rerun()
