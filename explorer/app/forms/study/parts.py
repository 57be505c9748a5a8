"""What the Study page's views share."""

import json
from base64 import b64encode
from collections.abc import Callable
from uuid import uuid4

import streamlit as st

from explorer.app.fragments.markup import control
from explorer.app.visit import Visit
from explorer.figures.html.pictures import thumbnail_address
from explorer.figures.html.table import cell, heading, table
from explorer.study.analysis.reporting import Table


def show_table(content: Table) -> None:
    (first, *titles), rows = content
    body = [[heading(name), *(cell(*each) for each in cells)] for (name, _), *cells in rows]
    st.html(table([[heading(first, "surf-left"), *map(heading, titles)]], body))


def show_thumbnail(visit: Visit, image: int, heading: str) -> None:
    """The image under a heading, and what the model makes of it."""
    workspace = visit.workspace
    said = workspace.all_titles[workspace.predictions.answers[image]]
    caption = said
    if workspace.predictions.wrong[image]:
        caption = f"{workspace.titles[workspace.images.labels[image]]}, taken for {said}"
    source = thumbnail_address(visit.scene().pictures(), image)
    st.html(control("study_item", source, workspace.images.names[image], heading, caption))


def offer_file(label: str, name: str, make: Callable[[], str | bytes]) -> None:
    st.download_button(label, make, name, on_click="ignore", icon=":material/download:")


def send_file(name: str, text: str) -> None:
    """Download it now. A download button's file would lack the edit that pressing it commits."""
    link = {"href": f"data:text/plain;base64,{b64encode(text.encode()).decode()}", "download": name}
    # The comment makes each script a new one, which the page then runs.
    script = f'Object.assign(document.createElement("a"), {json.dumps(link)}).click(); // {uuid4()}'
    st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)
