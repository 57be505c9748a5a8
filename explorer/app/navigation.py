"""The frame around every page: theme, menu, banner and error handling."""

from collections import defaultdict
from contextlib import suppress

import streamlit as st

from explorer.app.bundles import style_sheet
from explorer.app.component import keep_history, streamlit_page
from explorer.app.forms.display import literal
from explorer.app.forms.jobs import show_long_jobs
from explorer.app.fragments.page_record import all_pages, page_named
from explorer.app.server.access import is_read_only
from explorer.app.server.served import open_served
from explorer.app.visit import (
    PageVisit,
    admit_owner,
    asked_folder,
    begin_visit,
    current_rights,
    forget_workspace,
)
from explorer.errors import UserError
from explorer.models.training.recipe import TINY
from explorer.paths import ASSETS
from explorer.workspace.names.notices import unusable_files

_THEME = ASSETS / "theme"


def run_app() -> None:
    """Draw the menu and the page that the address names."""
    st.set_page_config(page_icon=str(_THEME / "logo.svg"), layout="wide")
    pages, is_own = defaultdict(list), _is_own_workspace()
    for name, each in all_pages().items():
        if not (each.changes_things and is_read_only()):
            pages[each.section].append(streamlit_page(name, is_own))
    if is_own:
        pages[""].append(st.Page(_open_first_page, default=True, visibility="hidden"))
    page = st.navigation(pages, position="top")
    st.set_page_config(page_title=f"{page.title} · SURF Explorer")
    st.logo(str(_THEME / "wordmark.svg"))
    st.html(f"<style>{style_sheet('app')}</style>")
    keep_history()
    try:
        with begin_visit(page.url_path) as visit:
            _banner(visit)
            if visit.rights.is_owner:
                for problem in unusable_files(visit.workspace):
                    st.warning(literal(problem), icon=":material/warning:")
            show_long_jobs(visit)
            record = all_pages().get(page.url_path)
            if not (record and record.changes_things) or admit_owner(record.title):
                page.run()
    except UserError as error:
        st.error(literal(current_rights().message(error)), icon=":material/error:")
        if st.query_params.get("workspace") or st.session_state.get("workspace"):
            st.button("Back to the first workspace", on_click=forget_workspace)


def _is_own_workspace() -> bool:
    with suppress(UserError):
        return open_served(asked_folder()).workspace.manifest.source == "data"
    return False


def _open_first_page() -> None:
    query = st.query_params.to_dict()
    is_puzzle = query.keys() & {*page_named("home").parameters} - {"method"}
    st.switch_page(streamlit_page("home" if is_puzzle else "mistakes", True), query_params=query)


def _banner(visit: PageVisit) -> None:
    manifest = visit.workspace.manifest
    if manifest.source != "sample":
        return
    lines = ["**This is the built-in drawn sample, not Caltech-101.**"]
    if manifest.model.edits:
        lines.append(literal(manifest.model.note))
    lines += map(literal, visit.fallback_reasons if visit.rights.is_owner else [])
    lines.append(
        "For the real photos, start `surf-explorer` while online, or download Caltech-101 from "
        "data.caltech.edu and start `surf-explorer --caltech101 PATH`."
    )
    if manifest.model.base == TINY and not manifest.model.backbone:
        lines.append(
            "The model is a tiny network trained from scratch, not ResNet-50; once online, "
            "`surf-explorer build --sample --retrain` replaces it."
        )
    st.warning(" ".join(lines), icon=":material/draw:")
