"""One run of a page for one visitor: the workspace, and the background work that it needs."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import streamlit as st
from PIL import Image

from explorer.app.address import set_address
from explorer.jobs.goals import Job
from explorer.jobs.queue import EVERYONE, JobQueue, Lane
from explorer.methods.spec import BankSpec
from explorer.setup.opening import open_workspace
from explorer.setup.recent_workspaces import known_workspaces, workspace_id
from explorer.setup.request import Request
from explorer.views.pictures import Pictures
from explorer.workspace.concept_labels import ConceptLabels
from explorer.workspace.manifest import manifest_time
from explorer.workspace.workspace import Workspace

_HELD_OUT = Job("embeddings")


@dataclass
class Visitor:
    """`stopped` holds the keys of jobs that must not start again without asking."""

    name: str = field(default_factory=lambda: uuid.uuid4().hex)
    stopped: set[str] = field(default_factory=set)
    latest: "Visit | None" = None


@dataclass
class Visit:
    workspace: Workspace
    queue: JobQueue
    visitor: Visitor
    fallback_reasons: list[str]
    read_only: bool
    # What a link into the app must carry to open this workspace, and not the server's first.
    address: dict[str, str]
    needs: dict[Lane, list[Job]] = field(default_factory=lambda: {Lane.SCREEN: [], Lane.QUICK: []})

    def pictures(self, photo: Image.Image | None = None) -> Pictures:
        return Pictures(self.workspace.photos, photo, self.address)

    def keep_colours(self, spec: BankSpec, targets: Iterable[int]) -> None:
        """Fix the colours of concepts that are being shown, where anything may be stored."""
        if not self.read_only:
            for target in targets:
                ConceptLabels(self.workspace, spec, target).keep_colours()

    def send_needs(self) -> None:
        """Replace what this visitor needed before."""
        # An interrupted run can end after the one that replaced it.
        if self.visitor.latest is self and not self.read_only:
            for lane, jobs in self.needs.items():
                self.queue.request(self.visitor.name, lane, jobs)


def current_visit() -> Visit:
    return st.session_state["visitor"].latest


def is_read_only() -> bool:
    return bool(os.environ.get("SURF_READ_ONLY"))


def switch_workspace(folder: Path) -> None:
    st.query_params.clear()
    st.session_state["workspace"] = workspace_id(folder)


def forget_workspace() -> None:
    switch_workspace(served_folder())


def served_folder() -> Path:
    named = os.environ.get("SURF_WORKSPACE")
    return Path(named).resolve() if named else _default_folder()


@st.cache_resource(show_spinner="Opening the workspace…")
def _default_folder() -> Path:
    return open_workspace(Request()).workspace.folder


def _chosen_folder() -> Path:
    """The address says which. Streamlit clears it on a change of page, so the session does too."""
    served = served_folder()
    key = st.query_params.get("workspace") or st.session_state.get("workspace")
    folder = known_workspaces().get(key, served) if key and not is_read_only() else served
    st.session_state["workspace"] = None if folder == served else key
    if st.query_params.get("workspace") != st.session_state["workspace"]:
        set_address(workspace=st.session_state["workspace"])
    return folder


@contextmanager
def begin_visit() -> Iterator[Visit]:
    folder = _chosen_folder()
    workspace, queue = _open(folder, manifest_time(folder))
    served = folder == served_folder()
    address = {} if served else {"workspace": workspace_id(folder)}
    reasons = os.environ.get("SURF_FALLBACK_REASONS", "").splitlines() * served
    visitor = st.session_state.setdefault("visitor", Visitor())
    read_only = is_read_only() or not workspace.store.writable
    visit = visitor.latest = Visit(workspace, queue, visitor, reasons, read_only, address)
    try:
        yield visit
    finally:
        visit.send_needs()
        if os.environ.get("SURF_BACKGROUND") != "0" and not (read_only or queue.idle_work_done):
            queue.idle_work_done = not _HELD_OUT.plan(workspace)
            wanted = not (queue.idle_work_done or queue.failure(_HELD_OUT))
            queue.request(EVERYONE, Lane.IDLE, [_HELD_OUT] if wanted else [])


@st.cache_resource(max_entries=3, show_spinner="Opening the workspace…")
def _open(folder: Path, written: int) -> tuple[Workspace, JobQueue]:
    """`written` is there so that a workspace rebuilt under the running app is opened anew."""
    # `serve` has just brought its own workspace up to date.
    fresh = folder == served_folder() and written
    workspace = Workspace(folder) if fresh else open_workspace(Request(folder=folder)).workspace
    queue = JobQueue(workspace)
    if not is_read_only():
        queue.forget_failures()
    return workspace, queue
