"""The design form's fields, with a row for each arm."""

from dataclasses import asdict
from typing import Any

import streamlit as st

from explorer.app.forms.address import widget_key
from explorer.app.forms.display import section
from explorer.app.fragments.controls import MAX_SLIDER_K, class_options, usable_methods
from explorer.cards.concept import withheld_classes
from explorer.methods.controls import RANDOM
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import DEFAULT_K
from explorer.study.arms import CONTRAST, MAX_ARMS, NAMES, NO_NUMBERS, NO_TOTALS
from explorer.study.config import AT_TEST, LEARN_FIRST
from explorer.study.design.simulation import Assumptions
from explorer.study.study import NO_EXPLANATION
from explorer.workspace.workspace import Workspace

from .draft import ALLOWED, LABELS, DesignDraft

_NUMBERS = {"": "All numbers", NO_TOTALS: "No totals", NO_NUMBERS: "No numbers"}
_PROTOCOLS = {AT_TEST: "Explanations at test", LEARN_FIRST: "Learn with them, predict without"}


def edit_arms(workspace: Workspace, draft: DesignDraft) -> None:
    """Show a row for each arm, and the button that adds one."""
    titles = usable_methods(workspace)
    titles |= {RANDOM.name: "Random concepts", NO_EXPLANATION: "No explanation"}
    with st.container():
        draft.show_lost_arms()
    arms = draft.values["arms"]
    for place in range(len(arms)):
        _show_row(draft, place, titles)
    st.button(
        "Add an arm",
        icon=":material/add:",
        disabled=draft.locked or len(arms) >= MAX_ARMS,
        on_click=_replace_rows,
        args=(draft, [*arms, f"{PURSUIT.name}:{DEFAULT_K}+{CONTRAST}+{NO_TOTALS}"]),
    )


def _show_row(draft: DesignDraft, place: int, titles: dict[str, str]) -> None:
    arms = draft.values["arms"]
    parts = _parts_of(arms[place])
    # Rows move up when one is removed, so their widgets then start afresh.
    row = f"arm-{st.session_state.get('arm-rows', 0)}-{place}"

    def editing(part: str) -> dict[str, Any]:
        key = widget_key(f"{row}-{part}", parts[part])
        is_unused = part != "method" and parts["method"] == NO_EXPLANATION
        return {
            "key": key,
            "disabled": draft.locked or is_unused,
            "on_change": lambda: _edit(draft, place, part, st.session_state[key]),
        }

    def select(label: str, part: str, options: dict[str, str], width: int) -> None:
        index = list(options).index(parts[part])
        st.selectbox(label, options, index, options.__getitem__, width=width, **editing(part))

    with st.container(horizontal=True, vertical_alignment="bottom"):
        select(f"Arm {place + 1}", "method", titles, 200)
        st.number_input("K", 1, MAX_SLIDER_K, parts["k"], width=80, **editing("k"))
        select("Numbers", "numbers", _NUMBERS, 150)
        for option, label in ((CONTRAST, "Contrast card"), (NAMES, "Names")):
            st.checkbox(label, parts[option], **editing(option))
        st.button(
            "Remove",
            key=f"{row}-remove",
            type="tertiary",
            disabled=draft.locked,
            on_click=_replace_rows,
            args=(draft, [*arms[:place], *arms[place + 1 :]]),
        )


def _parts_of(arm: str) -> dict[str, Any]:
    """What each of a row's widgets shows."""
    bank, *options = arm.split("+")
    method, _, k = bank.partition(":")
    # An arm that is given a method starts without totals, as a new one does.
    usual = NO_TOTALS if method == NO_EXPLANATION else ""
    return {
        "method": method,
        "k": int(k or DEFAULT_K),
        "numbers": next((each for each in options if each in _NUMBERS), usual),
        **{option: option in options for option in (CONTRAST, NAMES)},
    }


def _edit(draft: DesignDraft, place: int, part: str, value: Any) -> None:
    arms = list(draft.values["arms"])
    parts = _parts_of(arms[place])
    parts[part] = value
    ticked = [option for option in (CONTRAST, NAMES) if parts[option]]
    arm = "+".join(filter(None, [f"{parts['method']}:{parts['k']}", *ticked, parts["numbers"]]))
    arms[place] = NO_EXPLANATION if parts["method"] == NO_EXPLANATION else arm
    draft.set("arms", arms)


def _replace_rows(draft: DesignDraft, arms: list[str]) -> None:
    draft.set("arms", arms)
    st.session_state["arm-rows"] = st.session_state.get("arm-rows", 0) + 1


def show_form(workspace: Workspace, draft: DesignDraft) -> None:
    """Show the fields of the arms, the trials and the wording."""
    section("Arms", "Each participant sees one arm, and every arm has the same images.")
    edit_arms(workspace, draft)
    trials, wording = st.columns(2, gap="large")
    with trials:
        _trials(workspace, draft)
    with wording:
        _wording(draft)


def show_assumptions(draft: DesignDraft) -> None:
    """Show the fields of the simulation."""
    with st.grid(7, min_column_width=150):
        for name in asdict(Assumptions()):
            st.number_input(LABELS[name], step=1.0, format="%g", **draft.field(name))


def _trials(workspace: Workspace, draft: DesignDraft) -> None:
    section("Trials", "Half the test items are the model's mistakes, if it makes enough.")
    left, right = st.columns([2, 1])
    left.radio(
        LABELS["protocol"],
        format_func=_PROTOCOLS.__getitem__,
        **draft.field("protocol", _PROTOCOLS),
    )
    right.radio(LABELS["candidates"], **draft.field("candidates", ALLOWED["candidates"]))
    with st.grid(3, min_column_width=110):
        for name, allowed in ALLOWED.items():
            if isinstance(allowed, range):
                field = draft.field(name)
                field["disabled"] |= name == "class_pairs" and draft.values["protocol"] == AT_TEST
                st.number_input(LABELS[name], allowed[0], allowed[-1], **field)
    classes = class_options(workspace)
    st.multiselect(
        LABELS["exclude_classes"],
        format_func=classes.__getitem__,
        **draft.field("exclude_classes", classes),
    )
    with st.container(horizontal=True):
        st.checkbox(LABELS["check_understanding"], **draft.field("check_understanding"))
        if withheld_classes(workspace.images.classes):
            st.checkbox(LABELS["show_faces"], **draft.field("show_faces"))


def _wording(draft: DesignDraft) -> None:
    section("Wording", "What participants read. Use the consent text that was approved for you.")
    with st.container():
        draft.show_clash()
    st.text_input(LABELS["title"], **draft.field("title"))
    st.text_area(LABELS["consent"], height=118, **draft.field("consent"))
    st.text_area(LABELS["debrief"], height=96, **draft.field("debrief"))
    left, right = st.columns([1, 2])
    left.text_input(
        LABELS["completion_code"], placeholder="Random", **draft.field("completion_code")
    )
    right.text_input(
        LABELS["completion_url"],
        placeholder="Prolific's, for its participants",
        **draft.field("completion_url"),
    )
