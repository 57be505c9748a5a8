"""The offer of a second Caltech-101 workspace, whose model follows the paper's recipe."""

import streamlit as st

from explorer.app.served import is_read_only
from explorer.app.visit import switch_workspace
from explorer.models.choice import ModelChoice
from explorer.models.recipe import PAPER_MODEL
from explorer.setup.opening import open_workspace
from explorer.setup.request import Request
from explorer.workspace.workspace import Workspace


def show_paper_offer(workspace: Workspace) -> None:
    manifest = workspace.manifest
    if manifest.source != "caltech101" or manifest.model.variant or is_read_only():
        return
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(
            "**A model closer to the paper's.** A second workspace holds a ResNet-50 that is "
            "finetuned by the paper's recipe, with its own table. This workspace stays as it is.",
            width="stretch",
        )
        if st.button("Open that workspace", key="open-paper-model"):
            request = Request(caltech101=workspace.photos.root, model=ModelChoice(spec=PAPER_MODEL))
            with st.spinner("Opening…"):
                switch_workspace(open_workspace(request).workspace.folder)
            st.rerun()
