"""The design form's arms, one row each."""

import streamlit as st

from explorer.app.forms.study.draft import DesignDraft
from explorer.app.fragments.controls import MAX_SLIDER_K
from explorer.methods.controls import RANDOM
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import DEFAULT_K
from explorer.study.arms import CONTRAST, MAX_ARMS, NAMES, NO_NUMBERS, NO_TOTALS
from explorer.study.study import NO_EXPLANATION
from explorer.workspace.workspace import Workspace

_NUMBERS = {"": "All numbers", NO_TOTALS: "No totals", NO_NUMBERS: "No numbers"}


def edit_arms(workspace: Workspace, draft: DesignDraft) -> None:
    titles = {m.name: m.title for m in workspace.methods.all() if not workspace.unavailable(m)}
    titles |= {RANDOM.name: "Random concepts", NO_EXPLANATION: "No explanation"}
    arms = draft.values["arms"]
    edited = [_row(draft, place, titles) for place in range(len(arms))]
    if edited != arms:
        draft.set("arms", edited)
    added = [*edited, f"{PURSUIT.name}:{DEFAULT_K}+{CONTRAST}+{NO_TOTALS}"]
    st.button(
        "Add an arm",
        icon=":material/add:",
        disabled=draft.locked or len(arms) >= MAX_ARMS,
        on_click=_replace_rows,
        args=(draft, added),
    )


def _row(draft: DesignDraft, place: int, titles: dict[str, str]) -> str:
    """The arm that the row's widgets now describe."""
    arms = draft.values["arms"]
    bank, *options = arms[place].split("+")
    method, _, k = bank.partition(":")
    # Rows move up when one is removed, so their widgets then start afresh.
    key, locked = f"arm-{st.session_state.get('arm-rows', 0)}-{place}", draft.locked

    def start(part: str, value: object) -> str:
        st.session_state.setdefault(f"{key}-{part}", value)
        return f"{key}-{part}"

    with st.container(horizontal=True, vertical_alignment="bottom"):
        method = st.selectbox(
            f"Arm {place + 1}",
            titles,
            format_func=titles.__getitem__,
            key=start("method", method),
            disabled=locked,
            width=200,
        )
        off = locked or method == NO_EXPLANATION
        count = st.number_input(
            "K", 1, MAX_SLIDER_K, key=start("k", int(k or DEFAULT_K)), disabled=off, width=80
        )
        numbers = st.selectbox(
            "Numbers",
            _NUMBERS,
            format_func=_NUMBERS.__getitem__,
            key=start("numbers", next((each for each in options if each in _NUMBERS), "")),
            disabled=off,
            width=150,
        )
        ticked = [
            option
            for option, label in ((CONTRAST, "Contrast card"), (NAMES, "Names"))
            if st.checkbox(label, key=start(option, option in options), disabled=off)
        ]
        st.button(
            "Remove",
            key=f"{key}-remove",
            type="tertiary",
            disabled=locked,
            on_click=_replace_rows,
            args=(draft, [*arms[:place], *arms[place + 1 :]]),
        )
    if method == NO_EXPLANATION:
        return method
    return "+".join(filter(None, [f"{method}:{count}", *ticked, numbers]))


def _replace_rows(draft: DesignDraft, arms: list[str]) -> None:
    draft.set("arms", arms)
    st.session_state["arm-rows"] = st.session_state.get("arm-rows", 0) + 1
