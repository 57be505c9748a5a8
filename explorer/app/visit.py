"""One run of a page for one visitor: the workspace, and the background work that it needs."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import streamlit as st

from explorer.workspace.jobs import Job, JobQueue, Lane
from explorer.workspace.manifest import MANIFEST
from explorer.workspace.opening import Request, open_workspace
from explorer.workspace.workspace import Workspace

_HELD_OUT = Job("embeddings")


@dataclass
class Visit:
    workspace: Workspace
    queue: JobQueue
    visitor: str
    fallback_reasons: list[str]
    needs: dict[Lane, list[Job]] = field(default_factory=lambda: {Lane.SCREEN: [], Lane.QUICK: []})


def current_visit() -> Visit:
    return st.session_state["visit"]


@contextmanager
def begin_visit() -> Iterator[Visit]:
    """When the page ends, what it needed replaces what this visitor needed before."""
    folder = Path(os.environ["SURF_WORKSPACE"]) if os.environ.get("SURF_WORKSPACE") else None
    manifest = folder / MANIFEST if folder else None
    written = manifest.stat().st_mtime_ns if manifest and manifest.is_file() else 0
    workspace, queue, reasons = _open(folder, written)
    visitor = st.session_state.setdefault("visitor", uuid.uuid4().hex)
    visit = st.session_state["visit"] = Visit(workspace, queue, visitor, reasons)
    try:
        yield visit
    finally:
        for lane, jobs in visit.needs.items():
            queue.request(visitor, lane, jobs)
        if os.environ.get("SURF_BACKGROUND") != "0":
            unfinished = _HELD_OUT.plan(workspace) and not queue.failure(_HELD_OUT)
            queue.request("server", Lane.IDLE, [_HELD_OUT] if unfinished else [])


@st.cache_resource(max_entries=1, show_spinner="Opening the workspace…")
def _open(folder: Path | None, written: int) -> tuple[Workspace, JobQueue, list[str]]:
    """`written` is there so that a workspace retrained under the running app is opened anew."""
    opened = open_workspace(Request(folder))
    reasons = opened.fallback_reasons or os.environ.get("SURF_FALLBACK_REASONS", "").splitlines()
    return opened.workspace, JobQueue(opened.workspace), list(reasons)
