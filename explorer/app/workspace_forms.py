"""The Workspaces page's form for building from your own images and model."""

import re
import subprocess
import sys
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import streamlit as st

from explorer.app.form_wording import in_form_words
from explorer.app.text import literal, section
from explorer.app.visit import switch_workspace
from explorer.errors import UserError
from explorer.models.recipe import RESNET50
from explorer.paths import cache_folder, data_folder
from explorer.setup.opening import subject
from explorer.storage.store import Store
from explorer.workspace.manifest import MANIFEST, Manifest

_TASKS = {
    "": "Tell from the labels",
    "classes": "Classes",
    "attributes": "Attributes",
    "regression": "Regression",
}
_HEADS = {"": "Tell from the class names", "own": "The model’s own", "new": "Train a new one"}
_IMAGENET = {"mean": "0.485,0.456,0.406", "std": "0.229,0.224,0.225"}
_PREPROCESSINGS = {
    "A published model’s own": {},
    "The architecture’s": {"preprocessing": "architecture"},
    "Resize 256, crop 224, ImageNet’s mean": {"resize": "256", **_IMAGENET},
    "Resize to 224 × 224, ImageNet’s mean": {"resize": "224x224", **_IMAGENET},
    "Resize to 224 × 224, levels of 0 to 1": {"resize": "224x224", "mean": "0", "std": "1"},
}
# Holds the name and the fields of a build that would replace a workspace.
_ASKED = "build-to-confirm"


@dataclass
class _Build:
    folder: Path
    log: Path
    process: subprocess.Popen[bytes]
    stopped: bool = False

    def stop(self) -> None:
        # On Windows, the exit status does not tell a kill from a failure.
        self.stopped = True
        self.process.kill()

    def last_line(self) -> str:
        """Or all of the error that it ended with."""
        text = self.log.read_text("utf-8", "replace") if self.log.exists() else ""
        _, failed, error = f"\n{text}".rpartition("\nError: ")
        line = error if failed else text.strip().rpartition("\n")[2]
        return in_form_words(" ".join(line.split())) or "Starting…"


@st.cache_resource
def _builds() -> dict[str, _Build]:
    """They belong to the server, so that a reload finds them again."""
    return {}


def show_build_form() -> None:
    section("Build a workspace", "From images and a model on the computer that runs this app.")
    with st.form("build", border=False):
        data = st.text_input("Images", placeholder="A folder of class folders, or a CSV of labels")
        left, right = st.columns(2)
        model = left.text_input(
            "Model", placeholder="resnet50.a1_in1k", help="A timm or torchvision name, or a file."
        )
        name = right.text_input(
            "Workspace name", placeholder="Named after the images", max_chars=60
        )
        with st.expander("For a weights file, or a CSV"):
            left, right = st.columns(2)
            values = {
                "arch": left.text_input("Architecture", placeholder="resnet18"),
                "class-names": right.text_input("Class names", placeholder="cat,dog or a file"),
                "task": left.selectbox("Task", _TASKS, format_func=_TASKS.__getitem__),
                "columns": right.text_input("Label columns", placeholder="All that fit"),
                "head": left.selectbox("Head", _HEADS, format_func=_HEADS.__getitem__),
            }
            prepared = right.selectbox("Preprocessing", _PREPROCESSINGS)
            values |= {**_PREPROCESSINGS[prepared]}
        submitted = st.form_submit_button("Build", type="primary")
    try:
        if submitted:
            _submit(name.strip(), {"data": data, "model": model, **values})
        if _ASKED in st.session_state:
            _ask(*st.session_state[_ASKED])
    except UserError as error:
        st.error(literal(in_form_words(str(error))), icon=":material/error:")
    for key, build in list(_builds().items()):
        running = build.process.poll() is None
        st.fragment(_show_build, run_every=1 if running else None)(key, build, running)


def _submit(name: str, values: dict[str, str]) -> None:
    st.session_state.pop(_ASKED, None)
    # "Copy as path" puts quotes around it.
    values = {flag: text.strip().strip('"') for flag, text in values.items() if text.strip()}
    if "data" not in values:
        raise UserError("No images were given; enter the path of a folder or a CSV file.")
    name = re.sub(r"\W+", "-", name or Path(values["data"]).stem).strip("-") or "workspace"
    if (data_folder() / name / MANIFEST).is_file() and not _is_running(name):
        st.session_state[_ASKED] = name, values
    else:
        _start(name, values)


def _ask(name: str, values: dict[str, str]) -> None:
    names = (f"{name}-{number}" for number in count(2))
    free = next(n for n in names if not ((data_folder() / n).exists() or _is_running(n)))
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
            _start(free, values)
        elif replaced:
            _start(name, {"model": RESNET50} | values, "--retrain")
        st.rerun()


def _is_running(name: str) -> bool:
    return name in _builds() and _builds()[name].process.poll() is None


def _start(name: str, values: dict[str, str], *switches: str) -> None:
    if _is_running(name):
        raise UserError(f"{name} is being built already; wait for it, or choose another name.")
    folder, log = data_folder().resolve() / name, cache_folder() / "builds" / f"{name}.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    command = [
        sys.executable,
        "-P",
        "-X",
        "utf8",
        "-m",
        "explorer",
        "build",
        f"--workspace={folder}",
        *switches,
    ]
    with log.open("wb") as file:
        process = subprocess.Popen(
            [*command, *(f"--{flag}={text}" for flag, text in values.items())],
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
        )
    _builds()[name] = _Build(folder, log, process)


def _show_build(name: str, build: _Build, was_running: bool) -> None:
    status = build.process.poll()
    if was_running and status is not None:
        st.rerun()
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        title = f"**{literal(name)}**"
        if status is None:
            st.markdown(f"{title} :shimmer[{literal(build.last_line())}]", width="stretch")
            st.button("Stop", key=f"stop-{name}", on_click=build.stop)
        elif status:
            killed = build.stopped or status < 0
            why = "It was stopped; building again resumes it." if killed else build.last_line()
            st.markdown(f"{title} :red[{literal(why)}]", width="stretch")
            if st.button("Dismiss", key=f"dismiss-{name}"):
                _builds().pop(name, None)
                st.rerun()
        else:
            st.markdown(f"{title} is ready.", width="stretch")
            if st.button("Open it", key=f"open-built-{name}", type="primary"):
                _builds().pop(name, None)
                switch_workspace(build.folder)
                st.rerun()
