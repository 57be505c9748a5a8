"""The Workspaces page's form for building from your own images and model."""

import re
from itertools import count
from pathlib import Path
from typing import Any, Literal

import streamlit as st

from explorer.app.forms.display import literal, section
from explorer.app.forms.jobs import show_notice
from explorer.app.server.served import open_served, served_folder
from explorer.app.visit import switch_workspace
from explorer.errors import UserError
from explorer.jobs.building import BuildOrder, build_orders, drop_order, place_order
from explorer.jobs.goals import Job
from explorer.jobs.queue import EVERYONE, JobQueue, Lane
from explorer.jobs.status import JobStatus
from explorer.models.loading.choice import DEFAULT_PROMPT
from explorer.models.loading.class_names import read_class_names
from explorer.models.preprocessing import IMAGENET_MEAN, IMAGENET_STD
from explorer.models.training.recipe import RESNET50
from explorer.option_names import FIELDS, asked_from
from explorer.paths import data_folder
from explorer.storage.store import Store
from explorer.workspace.building.findings import Findings
from explorer.workspace.building.opening import subject
from explorer.workspace.manifest import MANIFEST, Manifest, StoredOptions
from explorer.workspace.workspace import Workspace

from .build_preview import forget_preview, show_findings, show_preview

_TASKS = {
    "": "Tell from the labels",
    "classes": "Classes",
    "attributes": "Attributes",
    "regression": "Regression",
}
_LABELS = {
    "": "Tell from the files",
    "folders": "Folder names",
    "names": "File names",
    "none": "Nowhere: unlabelled",
}
_HEADS = {"": "Tell from the class names", "own": "The model’s own", "new": "A new one"}
_IMAGENET = {"mean": list(IMAGENET_MEAN), "std": list(IMAGENET_STD)}
_PREPROCESSINGS: dict[str, dict[str, Any]] = {
    "A published model’s own": {},
    "The architecture’s": {"preprocessing": "architecture"},
    "Resize 256, crop 224, ImageNet’s mean": {"resize": "256", **_IMAGENET},
    "Resize to 224 × 224, ImageNet’s mean": {"resize": "224x224", **_IMAGENET},
    "Resize to 224 × 224, levels of 0 to 1": {"resize": "224x224", "mean": [0], "std": [1]},
}
# Holds the folder and the keywords of a build that would replace a workspace.
_ASKED = "build-to-confirm"


def show_build_form() -> None:
    """Show the form, what its images hold, and the builds that it has started."""
    section("Build a workspace", "From images and a model on the computer that runs this app.")
    name, typed = _fields()
    keywords: dict[str, Any] = {}
    try:
        with asked_from("form"):
            if "data" in typed:
                keywords = _keywords(typed)
                if not _is_ordered(keywords):
                    show_preview(keywords)
    except UserError as error:
        keywords = {}
        st.error(literal(str(error)), icon=":material/error:")
    with st.container(horizontal=True):
        submitted = st.button("Build", type="primary")
        if "data" in typed and not _is_ordered(keywords):
            st.button("Look again", on_click=forget_preview, help="If the files have changed.")

    try:
        if submitted and "data" not in typed:
            raise UserError("No images were given; enter the path of a folder or a CSV file.")
        if submitted and keywords:
            _submit(name, keywords)
        if _ASKED in st.session_state:
            _ask(*st.session_state[_ASKED])
    except UserError as error:
        st.error(literal(str(error)), icon=":material/error:")
    _show_builds()


def _fields() -> tuple[str, dict[str, Any]]:
    """Draw the fields. Return the workspace's name, and what is filled in, by keyword."""
    typed: dict[str, Any] = {
        "data": st.text_input(
            FIELDS["--data"], placeholder="A folder of class folders, or a CSV of labels"
        )
    }
    left, right = st.columns(2)
    typed["model"] = left.text_input(
        FIELDS["--model"],
        placeholder=RESNET50,
        help="A timm name, a Hugging Face ID, a weights file, or mine.py:load.",
    )
    name = right.text_input(FIELDS["-w"], placeholder="Named after the images", max_chars=60)
    typed["zero_shot"] = st.checkbox(
        f"{FIELDS['--zero-shot']}: make CLIP’s or SigLIP’s head from the class names"
    )
    with st.expander("Labels, groups and masks"):
        left, right = st.columns(2)
        typed["task"] = left.selectbox(FIELDS["--task"], _TASKS, format_func=_TASKS.__getitem__)
        typed["columns"] = right.text_input(FIELDS["--columns"], placeholder="All that fit")
        left, right = st.columns(2)
        typed["labels"] = left.selectbox(
            FIELDS["--labels"], _LABELS, format_func=_LABELS.__getitem__
        )
        typed["group"] = right.text_input(
            FIELDS["--group"],
            placeholder="Such as patient_id",
            help="A column, or for folders `folder`, `name` or a regular expression; or `none`.",
        )
        left, right = st.columns(2)
        typed["masks"] = left.text_input(FIELDS["--masks"], placeholder="A folder")
        typed["mask_value"] = right.text_input(
            FIELDS["--mask-value"],
            placeholder="All but zero",
            help="The level (2), levels (1+3) or colour (255,0,0) that marks the object.",
        )
    with st.expander("For a weights file"):
        left, right = st.columns(2)
        typed["architecture"] = left.text_input(FIELDS["--arch"], placeholder="resnet18")
        typed["class_names"] = right.text_input(
            FIELDS["--class-names"], placeholder="cat,dog or a file"
        )
        left, right = st.columns(2)
        typed["head"] = left.selectbox(FIELDS["--head"], _HEADS, format_func=_HEADS.__getitem__)
        pixels = _PREPROCESSINGS[right.selectbox(FIELDS["--preprocessing"], _PREPROCESSINGS)]
    # "Copy as path" puts quotes around it.
    tidied = {k: v.strip().strip('"') if isinstance(v, str) else v for k, v in typed.items()}
    return name.strip(), {key: value for key, value in tidied.items() if value} | pixels


def _keywords(typed: dict[str, Any]) -> dict[str, Any]:
    """The keywords of `build_workspace` that were typed, as plain values."""
    keywords = dict(typed)
    if "class_names" in typed:
        keywords["class_names"] = read_class_names(typed["class_names"])
    if "columns" in typed:
        keywords["columns"] = _stripped(typed["columns"].split(","))
    return keywords


def _is_ordered(keywords: dict[str, Any]) -> bool:
    """Whether a build of just this is listed below the form, where its findings will be."""
    ordered = (dict(order.keywords) for order in build_orders() if not order.error)
    return any(each == keywords | {"folder": each["folder"]} for each in ordered)


def show_prompt_form(workspace: Workspace) -> None:
    """Show the form that makes a zero-shot head again, as one of the builds."""
    labelling = workspace.manifest.labelling or StoredOptions()
    section("Prompts and classes", "The photos are not embedded again.")
    with st.form("prompts", border=False):
        left, right = st.columns(2)
        prompts = left.text_area(
            FIELDS["--prompt"],
            "\n".join(labelling.prompts or [DEFAULT_PROMPT]),
            help="One a line, with {} for the class. Several are averaged.",
        )
        names = right.text_area(
            "Classes to choose among",
            "\n".join(labelling.candidates or workspace.images.classes),
            help="One a line. Those of your labels must stay.",
        )
        if st.form_submit_button("Make the head again"):
            keywords = {
                "prompts": _stripped(prompts.splitlines()),
                "class_names": _stripped(names.splitlines()),
            }
            try:
                _start(workspace.folder, keywords)
            except UserError as error:
                st.error(literal(str(error)), icon=":material/error:")


def _stripped(texts: list[str]) -> list[str]:
    return [text.strip() for text in texts if text.strip()]


def _submit(name: str, keywords: dict[str, Any]) -> None:
    st.session_state.pop(_ASKED, None)
    name = re.sub(r"\W+", "-", name or Path(keywords["data"]).stem).strip("-") or "workspace"
    folder = data_folder().resolve() / name
    if (folder / MANIFEST).is_file() and folder not in _being_built():
        st.session_state[_ASKED] = folder, keywords
    else:
        _start(folder, keywords)
        st.rerun()


def _ask(folder: Path, keywords: dict[str, Any]) -> None:
    others = (folder.with_name(f"{folder.name}-{number}") for number in count(2))
    free = next(each for each in others if not (each.exists() or each in _being_built()))
    try:
        manifest = Manifest.read(Store(folder))
        holds, replaceable = f", of {literal(subject(manifest))}", manifest.source == "data"
    except UserError:
        holds, replaceable = "", False
    with st.container(border=True):
        st.markdown(f"There is already a workspace called **{literal(folder.name)}**{holds}.")
        with st.container(horizontal=True):
            both = st.button(
                f"Keep both: build {literal(free.name)}", key="keep-both", type="primary"
            )
            replaced = replaceable and st.button("Replace it", key="replace-workspace")
            cancelled = st.button("Cancel", key="cancel-build")
    if both or replaced or cancelled:
        del st.session_state[_ASKED]
        if both:
            _start(free, keywords)
        elif replaced:
            _start(folder, {"model": RESNET50, **keywords, "retrain": True})
        st.rerun()


def _queue() -> JobQueue:
    """That of the workspace which the app was started with, whichever is open."""
    return open_served(served_folder()).queue


def _job(order: BuildOrder) -> Job:
    return Job("build", variant={"order": order.key})


def _is_running(order: BuildOrder) -> bool:
    return not (order.is_over or _queue().failure(_job(order)))


def _being_built() -> list[Path]:
    return [order.folder for order in build_orders() if _is_running(order)]


def _start(folder: Path, keywords: dict[str, Any]) -> None:
    if folder in _being_built():
        raise UserError(
            f"{folder.name} is being built already; wait for it, or choose another name."
        )
    if open_served(served_folder()).read_only:
        raise UserError(
            f"The app does its background work in {served_folder()}, which is read-only; build "
            "with `surf-explorer build`, or start the app with another workspace."
        )
    place_order(folder, keywords)


def _show_builds() -> None:
    for order in build_orders():
        if order.found and not (order.folder / MANIFEST).is_file():
            drop_order(order.key)  # Its workspace has been deleted since.
        elif _is_running(order):
            st.fragment(_show_progress, run_every=1)(order.key)
        else:
            _show_outcome(order)


def _show_progress(key: str) -> None:
    running = {order.key: order for order in build_orders() if _is_running(order)}
    if key not in running:
        st.rerun()
    if not open_served(served_folder()).read_only:
        _queue().request(EVERYONE, Lane.BUILDS, list(map(_job, running.values())))
    order = running[key]
    status = JobStatus("confirmed", f"{order.folder.name}: {order.progress}")
    if show_notice(status, "Stop", f"build-{key}"):
        drop_order(key)
        st.rerun()


def _show_outcome(order: BuildOrder) -> None:
    with st.container(border=True):
        if order.found:
            _status_row(order, "is ready.", "Open it")
            show_findings(Findings.from_json(order.found))
        else:
            failure = order.error or _queue().failure(_job(order)) or ""
            _status_row(order, f":red[{literal(' '.join(failure.split()))}]", "Dismiss")


def _status_row(order: BuildOrder, text: str, label: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{literal(order.folder.name)}** {text}", width="stretch")
        kind: Literal["primary", "secondary"] = "primary" if order.found else "secondary"
        if st.button(label, key=f"build-{order.key}-{label}", type=kind):
            drop_order(order.key)
            if order.found:
                switch_workspace(order.folder)
            st.rerun()
