"""From a talk to an experiment: present, design, preview and analyse."""

import streamlit as st

from explorer.app.forms.address import choose
from explorer.app.forms.display import page_heading
from explorer.app.visit import admit_owner, current_visit

from .design import show_design
from .present import show_present
from .preview import show_preview
from .results import show_results

VIEWS = {"present": "Present", "design": "Design", "preview": "Preview", "results": "Results"}


def show_study() -> None:
    """Draw the Study page. Only its presentation is for anybody: a study holds a code that pays."""
    visit = current_visit()
    heading, switch = st.columns([3, 2], vertical_alignment="center")
    with heading:
        page_heading("Study", "Given the explanation, can people tell what the model predicted?")
    with switch.container(horizontal_alignment="right"):
        views = {"present": VIEWS["present"]} if visit.read_only else VIEWS
        view = choose(
            "View", "view", views, widget=st.segmented_control, label_visibility="collapsed"
        )

    if not visit.workspace.images.outputs.exclusive:
        st.info("Studies ask which class the model chose, and this model predicts no classes.")
    elif view == "present":
        show_present(visit)
    elif not admit_owner("Studies"):
        return
    elif view == "design":
        show_design(visit)
    elif view == "preview":
        show_preview(visit.workspace)
    else:
        show_results(visit.workspace)
