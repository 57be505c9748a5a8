"""Mounting the script in assets/script, which shows fragments and keeps the history."""

import json
from pkgutil import resolve_name
from typing import Any
from urllib.parse import urlencode

import streamlit as st
from plotly import __version__ as plotly_version
from streamlit.navigation.page import StreamlitPage

from explorer.app.bundles import script
from explorer.app.forms.display import while_embedding
from explorer.app.fragments.page_record import draw_fragment, page_named
from explorer.app.visit import current_visit
from explorer.pages import MENU


def streamlit_page(name: str, is_own: bool = False) -> StreamlitPage:
    """Return a page of the `MENU` as Streamlit's menu and `st.switch_page` take it.

    A user's own workspace has no helicopter, and does not open on that game.
    """
    page = page_named(name)

    def show() -> None:
        if page.form:
            resolve_name(page.form)()
        else:
            show_fragment(name)

    icon, is_first = f":material/{page.icon}:", name == MENU[0]
    if is_first and is_own:
        return st.Page(show, title="Guess", icon=":material/quiz:", url_path="guess")
    return st.Page(show, title=page.title, icon=icon, url_path=name, default=is_first)


def show_fragment(page: str) -> None:
    """Draw this page of the `MENU` for the address. The script fetches every later view itself."""
    visit = current_visit()
    query = {name: st.query_params.get_all(name) for name in st.query_params}
    with while_embedding(visit.workspace):
        fragment = draw_fragment(visit.context(), page, query)
    for lane, jobs in fragment.draft.needs.items():
        visit.needs[lane] += jobs
    data = {
        "page": page,
        "parameters": page_named(page).parameters,
        "link": visit.served.link,
        "visitor": "" if visit.read_only else visit.visitor.name,
        "plotly": f"surf/plotly/{plotly_version}.js",
        "query": urlencode({**fragment.draft.query, **fragment.draft.repeated}, doseq=True),
        "html": fragment.html,
    }
    # As bytes, since Streamlit would import pandas to look for tables in a dictionary.
    _mount(key=f"surf-{page}", data=json.dumps(data).encode())


def keep_history() -> None:
    """Mount the script that makes one action one history entry.

    Every page needs it. It also carries the chosen method from page to page.
    """
    _mount(key="surf-history")


def _mount(**arguments: Any) -> None:
    st.components.v2.component("surf-explorer", js=script("app"), isolate_styles=False)(**arguments)
