"""The Workspaces page's form for importing concepts, and the list of those imported."""

from functools import partial
from typing import NamedTuple

import streamlit as st

from explorer.app.component import streamlit_page
from explorer.app.forms.display import literal, section
from explorer.data.decoding.photo_files import MAX_FILE_MEGABYTES
from explorer.errors import UserError
from explorer.jobs.goals import Job
from explorer.jobs.queue import JobQueue
from explorer.methods.spec import BankSpec
from explorer.workspace.banks.concepts_file import GivenConcepts, ImportOptions, read_concepts
from explorer.workspace.banks.importing import import_concepts
from explorer.workspace.building.recent_workspaces import workspace_id
from explorer.workspace.workspace import Workspace

from .confirmation import confirm_removal, offer_removal

_PROJECTIONS = {
    "": "As the file says",
    "linear": "Dot product",
    "nnls": "Non-negative least squares",
    "topk": "Top-K",
    "jumprelu": "JumpReLU",
    "greedy": "Matching pursuit",
    "pursuit": "Orthogonal matching pursuit",
}


class _Import(NamedTuple):
    name: str
    given: GivenConcepts


def show_import_form(workspace: Workspace) -> None:
    """Show the form for an .npz file. Published SAEs need flags and layers that pages lack."""
    classes, width = len(workspace.images.classes), workspace.model.last_layer.width
    section(
        "Import concepts",
        f"An .npz file with `concept_vectors` ({classes} × K × {width}, or M × {width} if shared). "
        "They become a method of the open workspace. For a published SAE, run "
        "`surf-explorer import` in a terminal.",
    )
    with st.form("import", border=False):
        file = st.file_uploader("Concepts", ["npz"], max_upload_size=MAX_FILE_MEGABYTES)
        left, right = st.columns(2)
        name = left.text_input("Method name", "mine", max_chars=30).strip().lower()
        projection = right.selectbox(
            "Projection", _PROJECTIONS, format_func=_PROJECTIONS.__getitem__
        )
        submitted = st.form_submit_button("Import and score")
    asked = f"import-into-{workspace.folder}"
    try:
        if submitted:
            st.session_state.pop(asked, None)
            if not file:
                raise UserError("No file was given; choose an .npz file.")
            options = ImportOptions(projection=projection or None)
            wanted = _Import(name, read_concepts(file, options, _tell))
            if name not in workspace.methods.stored_names():
                _import(workspace, wanted)
            st.session_state[asked] = wanted
        if asked in st.session_state:
            _ask(workspace, asked)
    except UserError as error:
        st.error(literal(str(error)), icon=":material/error:")


def _tell(message: str) -> None:
    st.toast(literal(message), duration="infinite")


def _ask(workspace: Workspace, asked: str) -> None:
    with st.container(border=True):
        st.markdown(
            f"This workspace already has a method called **{literal(st.session_state[asked].name)}"
            "**. To keep both, import under another name."
        )
        with st.container(horizontal=True):
            replaced = st.button("Replace it", key="replace-import")
            st.button("Cancel", key="cancel-import", on_click=st.session_state.pop, args=(asked, 0))
    if replaced:
        _import(workspace, st.session_state.pop(asked))


def _import(workspace: Workspace, wanted: _Import) -> None:
    with st.spinner("Checking the concepts against this model…"):
        method = import_concepts(workspace, *wanted, overwrite=True, tell=_tell)
    JobQueue(workspace).confirm(Job.for_bank("scores", BankSpec(method)))
    st.switch_page(streamlit_page("benchmark"), query_params={"method": wanted.name})


def show_imports(workspace: Workspace) -> None:
    """List the workspace's own methods, each with a button that deletes it."""
    if not (names := workspace.methods.stored_names()):
        return
    section("Your methods", "Imported into the open workspace, or registered from Python.")
    for name in names:
        key = f"import-{name}-{workspace_id(workspace.folder)}"
        with st.container(border=True):
            with st.container(horizontal=True, vertical_alignment="center"):
                badge = " :orange-badge[Left out]" if name in workspace.methods.problems() else ""
                st.markdown(f"**{literal(name)}**{badge}", width="stretch")
                offer_removal(key)
            question = f"Delete **{literal(name)}** and its scores from this workspace?"
            confirm_removal(key, question, {"Delete it": partial(workspace.methods.remove, name)})
