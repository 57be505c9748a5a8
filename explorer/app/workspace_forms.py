"""The Workspaces page's forms: building from your own images and model, and importing concepts."""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from explorer.app.text import literal, section
from explorer.app.visit import switch_workspace
from explorer.data.images import MAX_FILE_MEGABYTES
from explorer.errors import UserError
from explorer.paths import PAGES, cache_folder, data_folder
from explorer.workspace.catalogue import read_concepts
from explorer.workspace.workspace import Workspace

_TASKS = {
    "": "Tell from the labels",
    "classes": "Classes",
    "attributes": "Attributes",
    "regression": "Regression",
}
_PROJECTIONS = {
    "": "As the file says",
    "linear": "Dot product",
    "nnls": "Non-negative least squares",
    "topk": "Top-K",
}


@dataclass(frozen=True)
class _Build:
    folder: Path
    log: Path
    process: subprocess.Popen[bytes]

    def last_line(self) -> str:
        text = self.log.read_text("utf-8", "replace") if self.log.exists() else ""
        return text.strip().rpartition("\n")[2] or "Starting…"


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
            }
        submitted = st.form_submit_button("Build", type="primary")
    if submitted:
        try:
            _start(name.strip(), {"data": data, "model": model, **values})
        except UserError as error:
            st.error(literal(str(error)), icon=":material/error:")
    for key, build in list(_builds().items()):
        running = build.process.poll() is None
        st.fragment(_show_build, run_every=1 if running else None)(key, build, running)


def _start(name: str, values: dict[str, str]) -> None:
    # "Copy as path" puts quotes around it.
    values = {flag: text.strip().strip('"') for flag, text in values.items() if text.strip()}
    if "data" not in values:
        raise UserError("No images were given; enter the path of a folder or a CSV file.")
    name = re.sub(r"\W+", "-", name or Path(values["data"]).stem).strip("-") or "workspace"
    if name in _builds() and _builds()[name].process.poll() is None:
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
            st.button("Stop", key=f"stop-{name}", on_click=build.process.kill)
        elif status:
            why = "It was stopped; building again resumes it." if status < 0 else build.last_line()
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


def show_import_form(workspace: Workspace) -> None:
    classes, width = workspace.head.weight.shape
    section(
        "Import concepts",
        f"An .npz file with `concept_vectors` ({classes} × K × {width}, or M × {width} if shared) "
        "and `importances`. They become a method of the open workspace.",
    )
    with st.form("import", border=False):
        file = st.file_uploader("Concepts", ["npz"], max_upload_size=MAX_FILE_MEGABYTES)
        left, right = st.columns(2)
        name = left.text_input("Method name", "mine", max_chars=30).strip().lower()
        projection = right.selectbox(
            "Projection", _PROJECTIONS, format_func=_PROJECTIONS.__getitem__
        )
        if not st.form_submit_button("Import and score"):
            return
    try:
        if not file:
            raise UserError("No file was given; choose an .npz file.")
        workspace.methods.import_concepts(name, read_concepts(file, projection), width)
    except UserError as error:
        st.error(literal(str(error)), icon=":material/error:")
        return
    st.switch_page(PAGES / "benchmark.py", query_params={"method": name})
