"""What the Study page's views share: thumbnails, downloads, and the choice of a study."""

import json
from base64 import b64encode
from collections.abc import Callable
from pathlib import Path
from uuid import uuid4

import streamlit as st

from explorer.app.forms.address import choose, set_address
from explorer.app.forms.display import literal
from explorer.app.visit import PageVisit
from explorer.errors import UserError
from explorer.figures.tables import cell, heading, table
from explorer.paths import expanded
from explorer.study.analysis.reporting import Table
from explorer.study.known_studies import known_studies, remember_study
from explorer.study.study import STUDY_FILE, Study
from explorer.workspace.workspace import Workspace

from .present import thumbnail_html


def show_table(content: Table) -> None:
    """Show a table of the study's report, whose rows each start with their title."""
    (first, *titles), rows = content
    body = [[heading(name), *(cell(*each) for each in cells)] for (name, _), *cells in rows]
    st.html(table([[heading(first, "surf-left"), *map(heading, titles)]], body))


def show_thumbnail(visit: PageVisit, image: int, heading: str) -> None:
    """Show an image's thumbnail, as a talk's are shown."""
    st.html(thumbnail_html(visit.context(), image, heading))


def offer_file(label: str, name: str, make: Callable[[], str | bytes]) -> None:
    """Show a button that downloads what `make` returns, which is made only when it is pressed."""
    st.download_button(label, make, name, on_click="ignore", icon=":material/download:")


def send_file(name: str, text: str) -> None:
    """Download it now. A download button's file would lack the edit that pressing it commits."""
    link = {"href": f"data:text/plain;base64,{b64encode(text.encode()).decode()}", "download": name}
    # The comment makes each script a new one, which the page then runs.
    script = f'Object.assign(document.createElement("a"), {json.dumps(link)}).click(); // {uuid4()}'
    st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)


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
