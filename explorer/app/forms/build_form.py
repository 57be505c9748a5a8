"""The Workspaces page's form for building from your own images and model."""

import json
import re
import time
from itertools import count
from pathlib import Path
from typing import Any

import streamlit as st

from explorer.app.forms.text import literal, section
from explorer.app.server.served import open_served, served_folder
from explorer.app.visit import switch_workspace
from explorer.errors import UserError
from explorer.jobs.build_job import build_progress, build_task, builds_store
from explorer.jobs.goals import Job
from explorer.jobs.queue import JobQueue
from explorer.models.loading.choice import DEFAULT_PROMPT
from explorer.models.preprocessing import IMAGENET_MEAN, IMAGENET_STD
from explorer.models.training.recipe import RESNET50
from explorer.option_names import FIELDS
from explorer.paths import data_folder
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
_HEADS = {"": "Tell from the class names", "own": "The model’s own", "new": "A new one"}
_IMAGENET = {"mean": IMAGENET_MEAN, "std": IMAGENET_STD}
_PREPROCESSINGS: dict[str, dict[str, Any]] = {
    "A published model’s own": {},
    "The architecture’s": {"preprocessing": "architecture"},
    "Resize 256, crop 224, ImageNet’s mean": {"resize": "256", **_IMAGENET},
    "Resize to 224 × 224, ImageNet’s mean": {"resize": "224x224", **_IMAGENET},
    "Resize to 224 × 224, levels of 0 to 1": {"resize": "224x224", "mean": [0], "std": [1]},
}
# Holds the name and the fields of a build that would replace a workspace.
_ASKED = "build-to-confirm"


@st.cache_resource
def _queue(served: Path) -> JobQueue:
    return JobQueue(open_served(served).workspace, builds_store())


def show_build_form() -> None:
    section("Build a workspace", "From images and a model on the computer that runs this app.")
    with st.form("build", border=False):
        data = st.text_input(
            FIELDS["--data"], placeholder="A folder of class folders, or a CSV of labels"
        )
        left, right = st.columns(2)
        model = left.text_input(
            FIELDS["--model"],
            placeholder=RESNET50,
            help="A timm name, a Hugging Face ID, a weights file, or mine.py:load.",
        )
        name = right.text_input(FIELDS["-w"], placeholder="Named after the images", max_chars=60)
        zero_shot = st.checkbox(
            f"{FIELDS['--zero-shot']}: make CLIP’s or SigLIP’s head from the class names"
        )
        with st.expander("For a weights file, or a CSV"):
            left, right = st.columns(2)
            typed = {
                "arch": left.text_input(FIELDS["--arch"], placeholder="resnet18"),
                "class_names": right.text_input(
                    FIELDS["--class-names"], placeholder="cat,dog or a file"
                ),
                "task": left.selectbox(FIELDS["--task"], _TASKS, format_func=_TASKS.__getitem__),
                "columns": right.text_input(FIELDS["--columns"], placeholder="All that fit"),
                "head": left.selectbox(FIELDS["--head"], _HEADS, format_func=_HEADS.__getitem__),
            }
            typed["group"] = left.text_input(
                FIELDS["--group"], placeholder="A column, such as patient_id"
            )
            pixels = _PREPROCESSINGS[right.selectbox(FIELDS["--preprocessing"], _PREPROCESSINGS)]
        submitted = st.form_submit_button("Build", type="primary")

    try:
        if submitted:
            typed |= {"data": data, "model": model}
            # "Copy as path" puts quotes around it.
            given = {key: text.strip().strip('"') for key, text in typed.items() if text.strip()}
            _submit(name.strip(), {**given, "pixels": pixels, "zero_shot": zero_shot})
        if _ASKED in st.session_state:
            _ask(*st.session_state[_ASKED])
    except UserError as error:
        st.error(literal(str(error)), icon=":material/error:")
    for job in _queue(served_folder()).confirmed():
        running = _is_running(job)
        st.fragment(_show_build, run_every=1 if running else None)(job, running)


def show_prompt_form(workspace: Workspace) -> None:
    """For a zero-shot workspace. Its progress is shown with the other builds'."""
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
            fields = {
                "prompts": _lines(prompts),
                "class_names": json.dumps(dict(enumerate(_lines(names)))),
                "folder": str(workspace.folder),
                "time": time.time(),
            }
            if workspace.folder.name not in _being_built():
                _queue(served_folder()).confirm(Job("build", variant=fields))


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _submit(name: str, fields: dict[str, Any]) -> None:
    st.session_state.pop(_ASKED, None)
    if "data" not in fields:
        raise UserError("No images were given; enter the path of a folder or a CSV file.")
    name = re.sub(r"\W+", "-", name or Path(fields["data"]).stem).strip("-") or "workspace"
    if (data_folder() / name / MANIFEST).is_file() and name not in _being_built():
        st.session_state[_ASKED] = name, fields
    else:
        _start(name, fields)


def _ask(name: str, fields: dict[str, Any]) -> None:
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
            _start(free, fields)
        elif replaced:
            _start(name, {"model": RESNET50, **fields, "retrain": True})
        st.rerun()


def _is_running(job: Job) -> bool:
    return not (build_task(job.key, job.variant).done or _queue(served_folder()).failure(job))


def _being_built() -> list[str]:
    jobs = filter(_is_running, _queue(served_folder()).confirmed())
    return [Path(job.variant["folder"]).name for job in jobs]


def _start(name: str, fields: dict[str, Any]) -> None:
    if name in _being_built():
        raise UserError(f"{name} is being built already; wait for it, or choose another name.")
    # The time makes it a new job, even if the same was built or refused before.
    place = {"folder": str(data_folder().resolve() / name), "time": time.time()}
    _queue(served_folder()).confirm(Job("build", variant=fields | place))


def _show_build(job: Job, was_running: bool) -> None:
    queue, folder = _queue(served_folder()), Path(job.variant["folder"])
    if was_running and not _is_running(job):
        st.rerun()
    if was_running:
        queue.wake_worker()
        text, label = f":shimmer[{literal(build_progress(job.key))}]", "Stop"
    elif failure := queue.failure(job):
        text, label = f":red[{literal(' '.join(failure.split()))}]", "Dismiss"
    else:
        text, label = "is ready.", "Open it"
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{literal(folder.name)}** {text}", width="stretch")
        is_ready = label == "Open it"
        if st.button(label, key=f"build-{job.key}", type="primary" if is_ready else "secondary"):
            queue.withdraw(job)
            builds_store().remove(job.key)
            if is_ready:
                switch_workspace(folder)
            st.rerun()
