"""The Study page's form for designing and creating a study."""

import re
import shlex
from dataclasses import fields
from typing import Any

import streamlit as st

from explorer.app.address import set_address
from explorer.app.choices import MAX_SLIDER_K
from explorer.app.text import literal, section
from explorer.app.visit import Visit
from explorer.app.waiting import bank_ready, scores_ready
from explorer.errors import UserError
from explorer.methods.base import Method
from explorer.methods.registry import RANDOM
from explorer.methods.spec import DEFAULT_K, BankSpec
from explorer.paths import data_folder
from explorer.study.arms import ArmChoice
from explorer.study.config import AT_TEST, LEARN_FIRST, Config
from explorer.study.design import Design
from explorer.study.freezing import create_study
from explorer.study.study import Study
from explorer.views.wording import counted

_SETTINGS = {setting.name: setting for setting in fields(Config)}
_PROTOCOLS = {AT_TEST: "Explanations at test", LEARN_FIRST: "Learn with them, predict without"}
_NUMBERS = {
    "practice_trials": "Practice trials",
    "test_trials": "Test trials",
    "attention_checks": "Attention checks",
    "allowed_failures": "Failures allowed",
    "class_pairs": "Class pairs",
    "seed": "Seed",
}


def show_design(visit: Visit) -> None:
    workspace = visit.workspace
    methods = [m for m in workspace.methods.all() if not workspace.unavailable(m)]
    values = _form(methods, workspace.opening_method)
    try:
        config = Config(**values)
        design = Design(workspace, config)
    except UserError as error:
        st.error(literal(str(error)), icon=":material/error:")
        return
    arms, picks, classes = design.arms, design.picks, design.classes
    for warning in design.warnings():
        st.warning(warning, icon=":material/warning:")
    fitted = [
        scores_ready(visit, arm.spec) and bank_ready(visit, arm.spec, classes)
        for arm in arms
        if arm.spec
    ]

    section(
        "Create it",
        f"{counted(len(arms), 'arm')} with the same {counted(len(picks), 'image')} in each. "
        "Creating freezes the stimuli, so later changes to the workspace cannot alter the study.",
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Folder name", "study-1", max_chars=60, width=320).strip()
        create = st.button("Create study", type="primary", disabled=not all(fitted))
        st.download_button(
            "Design (TOML)",
            config.as_toml(),
            "study.toml",
            on_click="ignore",
            icon=":material/download:",
        )
    if create:
        if not re.fullmatch(r"\w[\w -]*", name):
            raise UserError("A folder name may hold letters, digits, spaces, - and _; change it.")
        with st.spinner("Drawing the stimuli…", show_time=True):
            study = create_study(workspace, data_folder() / "studies" / name, config)
        set_address(view="preview", study=study.folder)
        st.rerun()


def show_how_to_serve(study: Study) -> None:
    st.caption("Participants use a separate app, which shows nothing of this one. Start it with:")
    st.code(f"surf-explorer study serve {shlex.quote(str(study.folder))}", language=None)


def _form(methods: list[Method], default: Method) -> dict[str, Any]:
    def about(name: str) -> dict[str, Any]:
        return {"key": f"design-{name}", "persist_state": "session"}

    values: dict[str, Any] = {}
    design, wording = st.columns(2, gap="large")
    with design:
        section("Design", "Each participant sees one arm. Half the items are the model's mistakes.")
        # The usual K comes first, so that the likely choices head the list.
        ks = sorted(range(1, MAX_SLIDER_K + 1), key=lambda k: k != DEFAULT_K)
        choices = [
            ArmChoice(None),
            *(ArmChoice(BankSpec(m, k)) for k in ks for m in (*methods, RANDOM)),
        ]
        titles = {choice.name: choice.title for choice in choices}
        usual = [ArmChoice(BankSpec(default)).name, ArmChoice(None).name]
        arms = st.multiselect("Arms", titles, usual, titles.__getitem__, **about("arms"))
        values["arms"] = tuple(arms)
        left, right = st.columns([2, 1])
        values["protocol"] = left.radio(
            "Protocol", _PROTOCOLS, 0, _PROTOCOLS.__getitem__, **about("protocol")
        )
        values["candidates"] = right.radio("Candidate classes", (2, 4), **about("candidates"))
        with st.grid(3, min_column_width=110):
            for name, label in _NUMBERS.items():
                allowed, start = _SETTINGS[name].metadata["allowed"], getattr(Config, name)
                unused = name == "class_pairs" and values["protocol"] != LEARN_FIRST
                values[name] = st.number_input(
                    label, allowed[0], allowed[-1], start, disabled=unused, **about(name)
                )
    with wording:
        section(
            "Wording", "What participants read. Use the consent text that was approved for you."
        )
        values["title"] = st.text_input("Title", Config.title, **about("title"))
        values["consent"] = st.text_area("Consent", Config.consent, height=118, **about("consent"))
        values["debrief"] = st.text_area("Debrief", Config.debrief, height=96, **about("debrief"))
        left, right = st.columns([1, 2])
        values["completion_code"] = left.text_input(
            "Completion code", placeholder="Random", **about("code")
        )
        values["completion_url"] = right.text_input(
            "Completion address", placeholder="Prolific's, for its participants", **about("url")
        ).strip()
    return values
