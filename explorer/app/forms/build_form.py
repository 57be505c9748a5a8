"""The Workspaces page's form for building from your own images and model."""

import re
import time
from itertools import count
from pathlib import Path
from typing import Any

import streamlit as st

from explorer.app.forms.build_preview import forget_preview, show_findings, show_preview
from explorer.app.forms.text import literal, section
from explorer.app.server.served import open_served, served_folder
from explorer.app.visit import switch_workspace
from explorer.errors import UserError
from explorer.jobs.build_job import build_progress, build_task, builds_store
from explorer.jobs.goals import Job
from explorer.jobs.queue import JobQueue
from explorer.models.loading.choice import DEFAULT_PROMPT
from explorer.models.loading.class_names import read_class_names
from explorer.models.preprocessing import IMAGENET_MEAN, IMAGENET_STD
from explorer.models.training.recipe import RESNET50
from explorer.option_names import FIELDS, asked_from
from explorer.paths import data_folder
from explorer.setup.findings import Findings
from explorer.setup.opening import subject
from explorer.storage.store import Store
from explorer.workspace.manifest import MANIFEST, Labelling, Manifest
from explorer.workspace.workspace import Workspace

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
_IMAGENET = {"mean": IMAGENET_MEAN, "std": IMAGENET_STD}
_PREPROCESSINGS: dict[str, dict[str, Any]] = {
    "A published model’s own": {},
    "The architecture’s": {"preprocessing": "architecture"},
    "Resize 256, crop 224, ImageNet’s mean": {"resize": "256", **_IMAGENET},
    "Resize to 224 × 224, ImageNet’s mean": {"resize": "224x224", **_IMAGENET},
    "Resize to 224 × 224, levels of 0 to 1": {"resize": "224x224", "mean": [0], "std": [1]},
}
# Holds the name and the keywords of a build that would replace a workspace.
_ASKED = "build-to-confirm"


@st.cache_resource
def _queue(served: Path) -> JobQueue:
    return JobQueue(open_served(served).workspace, builds_store())


def show_build_form() -> None:
    """Show the form, what its images hold, and the builds that it has started."""
    section("Build a workspace", "From images and a model on the computer that runs this app.")
    name, typed = _fields()
    keywords: dict[str, Any] = {}
    try:
        with asked_from("form"):
            if "data" in typed:
                show_preview(keywords := _keywords(typed))
    except UserError as error:
        keywords = {}
        st.error(literal(str(error)), icon=":material/error:")
    with st.container(horizontal=True):
        submitted = st.button("Build", type="primary")
        if "data" in typed:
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
    for job in _queue(served_folder()).confirmed():
        running = _is_running(job)
        st.fragment(_show_build, run_every=1 if running else None)(job, running)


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


def show_prompt_form(workspace: Workspace) -> None:
    """Show the form that makes a zero-shot head again, as one of the builds."""
    labelling = workspace.manifest.labelling or Labelling()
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
            if workspace.folder.name not in _being_built():
                _start(workspace.folder, keywords)


def _stripped(texts: list[str]) -> list[str]:
    return [text.strip() for text in texts if text.strip()]


def _submit(name: str, keywords: dict[str, Any]) -> None:
    st.session_state.pop(_ASKED, None)
    name = re.sub(r"\W+", "-", name or Path(keywords["data"]).stem).strip("-") or "workspace"
    if (data_folder() / name / MANIFEST).is_file() and name not in _being_built():
        st.session_state[_ASKED] = name, keywords
    else:
        _start(data_folder() / name, keywords)


def _ask(name: str, keywords: dict[str, Any]) -> None:
    names = (f"{name}-{number}" for number in count(2))
    free = next(n for n in names if not ((data_folder() / n).exists() or n in _being_built()))
    try:
        manifest = Manifest.read(Store(data_folder() / name))
        holds, replaceable = f", of {literal(subject(manifest))}", manifest.source == "data"
    except UserError:
        holds, replaceable = "", False
    with st.container(border=True):
        st.markdown(f"There is already a workspace called **{literal(name)}**{holds}.")
        with st.container(horizontal=True):
            both = st.button(f"Keep both: build {literal(free)}", key="keep-both", type="primary")
            replaced = replaceable and st.button("Replace it", key="replace-workspace")
            cancelled = st.button("Cancel", key="cancel-build")
    if both or replaced or cancelled:
        del st.session_state[_ASKED]
        if both:
            _start(data_folder() / free, keywords)
        elif replaced:
            _start(data_folder() / name, {"model": RESNET50, **keywords, "retrain": True})
        st.rerun()


def _is_running(job: Job) -> bool:
    return not (build_task(job.key, job.variant).done or _queue(served_folder()).failure(job))


def _being_built() -> list[str]:
    jobs = filter(_is_running, _queue(served_folder()).confirmed())
    return [Path(job.variant["options"]["folder"]).name for job in jobs]


def _start(folder: Path, keywords: dict[str, Any]) -> None:
    if folder.name in _being_built():
        raise UserError(
            f"{folder.name} is being built already; wait for it, or choose another name."
        )
    # The time makes it a new job, even if the same was built or refused before.
    variant = {"options": keywords | {"folder": str(folder.resolve())}, "time": time.time()}
    _queue(served_folder()).confirm(Job("build", variant=variant))


def _show_build(job: Job, was_running: bool) -> None:
    queue, folder = _queue(served_folder()), Path(job.variant["options"]["folder"])
    if was_running and not _is_running(job):
        st.rerun()
    if was_running:
        queue.wake_worker()
        text, label = f":shimmer[{literal(build_progress(job.key))}]", "Stop"
    elif failure := queue.failure(job):
        text, label = f":red[{literal(' '.join(failure.split()))}]", "Dismiss"
    else:
        text, label = "is ready.", "Open it"
    card = st.container(border=True)
    with card.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{literal(folder.name)}** {text}", width="stretch")
        is_ready = label == "Open it"
        if st.button(label, key=f"build-{job.key}", type="primary" if is_ready else "secondary"):
            queue.withdraw(job)
            builds_store().remove(job.key)
            if is_ready:
                switch_workspace(folder)
            st.rerun()
    if is_ready:
        with card:
            show_findings(Findings.from_json(build_task(job.key, job.variant).details()))
