"""One run of a page for one visitor: the workspace, and the background work that it needs."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import streamlit as st

from explorer.workspace.jobs import EVERYONE, Job, JobQueue, Lane
from explorer.workspace.manifest import manifest_time
from explorer.workspace.opening import Request, open_workspace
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
    needs: dict[Lane, list[Job]] = field(default_factory=lambda: {Lane.SCREEN: [], Lane.QUICK: []})

    def send_needs(self) -> None:
        """Replace what this visitor needed before."""
        # An interrupted run can end after the one that replaced it.
        if self.visitor.latest is self:
            for lane, jobs in self.needs.items():
                self.queue.request(self.visitor.name, lane, jobs)


def current_visit() -> Visit:
    return st.session_state["visitor"].latest


@contextmanager
def begin_visit() -> Iterator[Visit]:
    folder = Path(os.environ["SURF_WORKSPACE"]) if os.environ.get("SURF_WORKSPACE") else None
    workspace, queue, reasons = _open(folder, manifest_time(folder) if folder else 0)
    visitor = st.session_state.setdefault("visitor", Visitor())
    visit = visitor.latest = Visit(workspace, queue, visitor, reasons)
    try:
        yield visit
    finally:
        visit.send_needs()
        if os.environ.get("SURF_BACKGROUND") != "0":
            unfinished = _HELD_OUT.plan(workspace) and not queue.failure(_HELD_OUT)
            queue.request(EVERYONE, Lane.IDLE, [_HELD_OUT] if unfinished else [])


@st.cache_resource(max_entries=1, show_spinner="Opening the workspace…")
def _open(folder: Path | None, written: int) -> tuple[Workspace, JobQueue, list[str]]:
    """`written` is there so that a workspace retrained under the running app is opened anew."""
    opened = open_workspace(Request(folder))
    reasons = opened.fallback_reasons or os.environ.get("SURF_FALLBACK_REASONS", "").splitlines()
    queue = JobQueue(opened.workspace)
    queue.forget_failures()
    return opened.workspace, queue, list(reasons)
