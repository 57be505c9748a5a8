"""One run of a page for one visitor: the workspace, and the background work that it needs."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import streamlit as st

from explorer.app.forms.address import set_address
from explorer.app.forms.display import literal
from explorer.app.fragments.context import PageContext
from explorer.app.server.access import Rights
from explorer.app.server.served import ServedWorkspace, folder_of, open_served, served_folder
from explorer.jobs.goals import Job
from explorer.jobs.queue import EVERYONE, JobQueue, Lane, no_needs
from explorer.workspace.building.recent_workspaces import workspace_id
from explorer.workspace.workspace import Workspace

_HELD_OUT = Job("embeddings")


@dataclass
class Visitor:
    """One browser tab, as the queue knows it from run to run."""

    name: str = field(default_factory=lambda: uuid.uuid4().hex)
    latest: "PageVisit | None" = None


@dataclass(kw_only=True)
class PageVisit:
    """One run of a page: its workspace, its visitor's rights, and the work that it waits for."""

    served: ServedWorkspace
    rights: Rights
    visitor: Visitor
    fallback_reasons: list[str]
    needs: dict[Lane, list[Job]] = field(default_factory=no_needs)

    @property
    def workspace(self) -> Workspace:
        """Return the workspace that this run of the page shows."""
        return self.served.workspace

    @property
    def queue(self) -> JobQueue:
        """Return the workspace's queue of background work, which all visitors share."""
        return self.served.queue

    @property
    def read_only(self) -> bool:
        """Return whether nothing can be computed or stored here, whoever asks."""
        return self.served.read_only

    def context(self) -> PageContext:
        """Return what this visitor's fragments and pictures are drawn from."""
        return self.served.context(self.rights)

    def send_needs(self) -> None:
        """Replace what this visitor needed before."""
        # An interrupted run can end after the one that replaced it.
        if self.visitor.latest is self:
            self.served.send_needs(self.visitor.name, self.needs)


def current_rights() -> Rights:
    """Return the rights of the visitor for whom the script is running."""
    return Rights.of(st.context.cookies)


def admit_owner(subject: str) -> bool:
    """Return whether this is the owner. Anybody else is told how to reach the plural `subject`."""
    if refusal := current_rights().refusal:
        st.info(literal(f"{subject} are private. {refusal}"), icon=":material/key:")
    return not refusal


def current_visit() -> PageVisit:
    """Return the visit that `begin_visit` last began in this tab."""
    return st.session_state["visitor"].latest


def switch_workspace(folder: Path) -> None:
    """Make the address name this workspace, and nothing else."""
    st.query_params.clear()
    st.query_params["workspace"] = workspace_id(folder)


def forget_workspace() -> None:
    """Go back to the workspace that the server was started with."""
    switch_workspace(served_folder())


@contextmanager
def begin_visit(page: str) -> Iterator[PageVisit]:
    """Open the workspace for one run of this page, and afterwards send for what it needs."""
    served = open_served(_chosen_folder(page))
    reasons = [] if served.link else os.environ.get("SURF_FALLBACK_REASONS", "").splitlines()
    visitor = st.session_state.setdefault("visitor", Visitor())
    visit = visitor.latest = PageVisit(
        served=served, rights=current_rights(), visitor=visitor, fallback_reasons=reasons
    )
    try:
        yield visit
    finally:
        visit.send_needs()
        if os.environ.get("SURF_BACKGROUND") != "0" and not served.read_only:
            _ask_for_idle_work(served.workspace, served.queue)


def asked_folder() -> Path:
    """Return the folder of the workspace that the address names, or else that this tab had."""
    return folder_of(
        st.query_params.get("workspace") or st.session_state.get("workspace"), current_rights()
    )


def _chosen_folder(page: str) -> Path:
    """Return the address's workspace, or the session's if a change of page cleared it."""
    was_left = st.session_state.get("page") == page and st.session_state.get("workspace")
    if was_left and "workspace" not in st.query_params:
        st.session_state["workspace"] = None
        st.rerun()
    st.session_state["page"], folder = page, asked_folder()
    st.session_state["workspace"] = None if folder == served_folder() else workspace_id(folder)
    if st.query_params.get("workspace") != st.session_state["workspace"]:
        set_address(workspace=st.session_state["workspace"])
    return folder


def _ask_for_idle_work(workspace: Workspace, queue: JobQueue) -> None:
    if not queue.idle_work_done:
        queue.idle_work_done = not _HELD_OUT.plan(workspace)
        wanted = not (queue.idle_work_done or queue.failure(_HELD_OUT))
        queue.request(EVERYONE, Lane.IDLE, [_HELD_OUT] if wanted else [])
