"""Background work on the pages that Streamlit draws, and the long jobs above every page."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from explorer.app.fragments.readiness import fitting_job, notice_html, poll_ms, starter
from explorer.app.visit import PageVisit
from explorer.jobs.goals import Job
from explorer.jobs.queue import Lane
from explorer.jobs.status import JobStatus, job_status
from explorer.methods.spec import BankSpec


def bank_ready(visit: PageVisit, spec: BankSpec, targets: Sequence[int] | None = None) -> bool:
    """Return whether these classes, or all, are fitted. If not, send for them and say so."""
    job = fitting_job(spec, targets)
    return visit.workspace.banks.has(spec, targets) or _ready(visit, job, Lane.SCREEN)


def scores_ready(visit: PageVisit, spec: BankSpec) -> bool:
    """Return whether this bank is scored. If not, send for its scores and say so."""
    job = Job.for_bank("scores", spec)
    return visit.workspace.scores.has(spec) or _ready(visit, job, Lane.QUICK)


def show_notice(status: JobStatus, button: str = "", key: str = "") -> bool:
    """Show the notice that fragments show, and return whether its `button` has been pressed."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html(f'<div class="surf-form-notice">{notice_html(status)}</div>', width="stretch")
        # A click on Stop must not count as one on a button that has taken its place.
        return bool(button) and st.button(button, key=f"{key}-{button}")


def show_long_jobs(visit: PageVisit) -> None:
    """Show the jobs that belong to the workspace, and so outlive a reload and a change of page."""
    with st.container():
        for job in [] if visit.read_only else visit.queue.confirmed():
            state = _job_status(visit, job).state
            if state == "confirmed":
                st.fragment(_progress, run_every=1)(visit, job, state)
            # A job is blocked if its method has been removed since.
            elif state in ("done", "blocked"):
                visit.queue.withdraw(job)


def _ready(visit: PageVisit, job: Job, lane: Lane) -> bool:
    status = _job_status(visit, job)
    if status.state == "wanted":
        visit.needs[lane].append(job)
        st.fragment(_progress, run_every=poll_ms(status, lane) / 1000)(visit, job, "wanted")
    elif status.state == "confirmed":
        text = f"{job.title} will appear here; the progress is at the top of the page."
        show_notice(JobStatus("confirmed", text))
    elif status.state != "done" and show_notice(status, status.button, job.key):
        starter(visit.queue, status)(job)
        st.rerun()
    return status.state == "done"


def _job_status(visit: PageVisit, job: Job) -> JobStatus:
    status = job_status(visit.workspace, None if visit.read_only else visit.queue, job)
    return replace(status, text=visit.rights.shown(status.text))


def _progress(visit: PageVisit, job: Job, state: str) -> None:
    """Runs the whole page again once the job has left this state."""
    status = _job_status(visit, job)
    if status.state != state:
        st.rerun()
    if state == "confirmed":
        visit.queue.wake_worker()
    else:
        visit.send_needs()
    if show_notice(
        status, "Stop" if state == "confirmed" and visit.rights.is_owner else "", job.key
    ):
        visit.queue.stop(job)
        st.rerun()
