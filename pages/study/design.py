"""The Study page's design view: review the items, simulate the study, and freeze it."""

import re
from collections.abc import Iterator, Sequence
from typing import TypeVar

import streamlit as st

from explorer.app.forms.address import set_address
from explorer.app.forms.display import literal, section, while_embedding
from explorer.app.forms.jobs import bank_ready, scores_ready, show_notice
from explorer.app.visit import PageVisit
from explorer.errors import UserError
from explorer.figures.wording import counted
from explorer.jobs.status import JobStatus
from explorer.paths import data_folder
from explorer.study.design import forecasts
from explorer.study.design.design import Design
from explorer.study.design.freezing import create_study
from explorer.study.design.simulation import budget, strategy_scores

from .draft import LABELS, DesignDraft, in_form_words
from .form import show_assumptions, show_form
from .parts import send_file, show_table, show_thumbnail

Step = TypeVar("Step")
_CREATING, _REFUSAL = "creating-study", "study-refusal"
_PHASES = {"practice": "Practice", "test": "Test", "attention": "Attention check"}


def show_design(visit: PageVisit) -> None:
    """Show the design's form, its items and its simulation, and create the study if asked."""
    draft = DesignDraft(visit.workspace, locked=st.session_state.get(_CREATING, False))
    show_form(visit.workspace, draft)
    try:
        design = Design(visit.workspace, draft.config())
    except UserError as error:
        _show_error(str(error))
        _offer_undoing(draft)
        if st.session_state.pop(_CREATING, False):
            st.rerun()
        return
    _show_items(visit, design, draft)
    with st.container():
        fitted = [
            scores_ready(visit, spec) and bank_ready(visit, spec, design.classes)
            for spec in dict.fromkeys(design.explained_arms.values())
        ]
    # Creating stands last on the page, but need not wait for the simulation.
    simulation, creation = st.container(), st.container()
    with creation:
        _show_creation(design, draft, all(fitted))
    with simulation:
        _show_simulation(design, draft, all(fitted))
    if draft.locked:
        with creation:
            _create(design, draft.values["folder"].strip())


def _show_items(visit: PageVisit, design: Design, draft: DesignDraft) -> None:
    section(
        "Items",
        "Swap any that people could not fairly judge. Each mistake has a twin that the model gets "
        "right. If the new item is about other classes, the twin is replaced to match.",
    )
    with st.grid(9, min_column_width=104):
        for pick in design.picks:
            name = visit.workspace.images.names[pick.image]
            with st.container(gap="xxsmall"):
                show_thumbnail(visit, pick.image, _PHASES[pick.phase])
                st.button(
                    "Swap",
                    key=f"swap-{pick.image}",
                    width="stretch",
                    disabled=draft.locked,
                    on_click=_swap,
                    args=(design, draft, name),
                )
    _offer_undoing(draft)


def _offer_undoing(draft: DesignDraft) -> None:
    if swapped := draft.values["swap_images"]:
        label = f"Undo {counted(len(swapped), 'swap')}"
        st.button(label, disabled=draft.locked, on_click=draft.set, args=("swap_images", []))


def _swap(design: Design, draft: DesignDraft, name: str) -> None:
    swapped = list(dict.fromkeys([*draft.values["swap_images"], name]))
    try:
        after = Design(design.workspace, draft.config(swap_images=swapped))
    except UserError:
        st.toast(literal(f"No image of its kind is left to replace {name}."))
        return
    draft.set("swap_images", swapped)
    names, stayed = design.workspace.images.names, {pick.image for pick in after.picks}
    twins = {names[pick.image] for pick in design.picks if pick.image not in stayed} - {name}
    if twins and draft.values["swap_images"] == swapped:
        st.toast(literal(f"Its twin, {twins.pop()}, was replaced too."), duration="long")


def _show_simulation(design: Design, draft: DesignDraft, fitted: bool) -> None:
    section("Simulate it", "Before you recruit. Nothing here comes from people.")
    show_assumptions(draft)
    try:
        assumed = draft.assumptions()
    except UserError as error:
        _show_error(str(error))
    else:
        show_table(forecasts.budget_table(budget(design.config, assumed)))
        st.caption(literal(forecasts.budget_note(design.config, assumed)))
    warnings = design.warnings()
    if fitted:
        with while_embedding(design.workspace):
            items = [design.item(pick) for pick in design.picks]
        titles = {arm.name: arm.title for arm in design.arms}
        show_table(forecasts.strategy_table(strategy_scores(items, titles)))
        st.caption(forecasts.STRATEGY_NOTE)
        warnings += design.card_warnings()
    for warning in warnings:
        st.warning(literal(in_form_words(warning)), icon=":material/warning:")


def _show_creation(design: Design, draft: DesignDraft, fitted: bool) -> None:
    section(
        "Create it",
        f"{counted(len(design.arms), 'arm')} with the same {counted(len(design.picks), 'image')} "
        "in each. Creating freezes the stimuli, so later changes to the workspace cannot alter "
        "the study.",
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input(LABELS["folder"], max_chars=60, width=320, **draft.field("folder"))
        st.button(
            "Create study",
            type="primary",
            disabled=draft.locked or not fitted,
            on_click=st.session_state.update,
            args=({_CREATING: True},),
        )
        wants_file = st.button("Design (TOML)", icon=":material/download:")
    if wants_file:
        send_file("study.toml", design.config.as_toml())
    if refusal := st.session_state.pop(_REFUSAL, ""):
        _show_error(refusal)


def _create(design: Design, name: str) -> None:
    """An edit that slips in before the lock starts this again, with what the form then shows."""
    place = st.empty()

    def track(steps: Sequence[Step], description: str) -> Iterator[Step]:
        for done, step in enumerate(steps):
            with place:
                show_notice(JobStatus("confirmed", f"{description}…", done / len(steps)))
            yield step

    try:
        if not re.fullmatch(r"\w[\w -]*", name):
            raise UserError("`folder` may hold letters, digits, spaces, - and _; change it.")
        folder = data_folder() / "studies" / name
        study = create_study(design.workspace, folder, design.config, track)
    except UserError as error:
        st.session_state[_REFUSAL] = str(error)
    else:
        set_address(view="preview", study=study.folder)
    st.session_state[_CREATING] = False
    st.rerun()


def _show_error(message: str) -> None:
    st.error(literal(in_form_words(message)), icon=":material/error:")
