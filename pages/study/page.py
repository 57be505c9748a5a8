"""The Study page's frame: Present is a fragment, and the other three views are forms."""

import streamlit as st

from explorer.app.component import show_fragment
from explorer.app.forms.address import choose, set_address
from explorer.app.forms.display import page_heading
from explorer.app.visit import admit_owner, current_visit
from explorer.workspace.workspace import Workspace

from .design import show_design
from .present import QUESTION, TALK_PARAMETERS, VIEWS, completed
from .preview import show_preview
from .results import show_results


def show_study() -> None:
    """Draw the Study page. Only its presentation is for anybody: a study holds a code that pays."""
    visit, view = current_visit(), st.query_params.get("view")
    has_forms = visit.workspace.images.outputs.exclusive and not visit.read_only
    if not has_forms or view not in VIEWS.keys() - {"present"}:
        _name_the_kept_talk(visit.workspace)
        show_fragment("study")
        return
    heading, switch = st.columns([3, 2], vertical_alignment="center")
    with heading:
        page_heading("Study", QUESTION)
    with switch.container(horizontal_alignment="right"):
        choose("View", "view", VIEWS, widget=st.segmented_control, label_visibility="collapsed")
    if not admit_owner("Studies"):
        return
    if view == "design":
        show_design(visit)
    elif view == "preview":
        show_preview(visit.workspace)
    else:
        show_results(visit.workspace)


def _name_the_kept_talk(workspace: Workspace) -> None:
    """So that the address can be sent on, and still shows this talk once another is kept."""
    given = {name: values for name in TALK_PARAMETERS if (values := st.query_params.get_all(name))}
    if (address := completed(workspace, given)) != given:
        set_address(**{name: list(values) or None for name, values in address.items()})
