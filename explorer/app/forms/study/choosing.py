"""Choosing a study that exists: one that was made here, or a folder brought back from a host."""

from pathlib import Path

import streamlit as st

from explorer.app.forms.address import choose, set_address
from explorer.app.forms.text import literal
from explorer.app.server.served import NEEDS_LINK
from explorer.app.visit import is_owners_visit
from explorer.errors import UserError
from explorer.paths import expanded
from explorer.study.analysis.records import roster
from explorer.study.config import Config
from explorer.study.known_studies import known_studies, remember_study
from explorer.study.study import STUDY_FILE, Study
from explorer.workspace.workspace import Workspace


def choose_study(workspace: Workspace) -> Study | None:
    """Exactly the one that the address names, if it names one."""
    asked = [Path(name) for name in st.query_params.get_all("study")[-1:] if name]
    known = [folder for folder in known_studies(workspace) if (folder / STUDY_FILE).is_file()]
    if not is_owners_visit() and not set(asked) <= set(known):
        st.info(f"That study is private. {NEEDS_LINK}", icon=":material/key:")
        return None
    folders = {str(folder): folder for folder in (*known, *asked)}
    names = [folder.name for folder in folders.values()]
    labels = {key: f.name if names.count(f.name) == 1 else key for key, f in folders.items()}
    if folders:
        default = str((known or asked)[0])
        chosen = choose("Study", "study", labels, default, clears=["arm"], width=320)
    if is_owners_visit():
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
    # Anybody may try making a study, but one that can be served has a completion code that pays.
    is_trial = study.config.consent == Config.consent and not roster(study)
    if not (is_owners_visit() or is_trial or study.folder in made_here()):
        st.info(f"That study is private. {NEEDS_LINK}", icon=":material/key:")
        return None
    return study


def made_here() -> set[Path]:
    """The studies that this visitor has created since the page was loaded."""
    return st.session_state.setdefault("studies-made", set())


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
