"""Background work on the pages that Streamlit draws, and the long jobs above every page."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from explorer.app.forms.display import literal
from explorer.app.visit import PageVisit
from explorer.jobs.goals import Job
from explorer.jobs.queue import Lane
from explorer.jobs.status import JobStatus, job_status
from explorer.methods.spec import BankSpec


def bank_ready(visit: PageVisit, spec: BankSpec, targets: Sequence[int] | None = None) -> bool:
    """Whether the concepts of these classes, or of all, are there. If not, they are sent for."""
    some = sorted(targets) if targets and spec.method.fits_in_parts else None
    job = Job.for_bank("bank", spec, some)
    return visit.workspace.banks.has(spec, targets) or ready(visit, job, Lane.SCREEN)


def scores_ready(visit: PageVisit, spec: BankSpec) -> bool:
    return visit.workspace.scores.has(spec) or ready(visit, Job.for_bank("scores", spec))


def ready(visit: PageVisit, job: Job, lane: Lane = Lane.QUICK) -> bool:
    """Whether the job is done. If not, show its progress, first asking if it is a long one."""
    status, queue = _job_status(visit, job), visit.queue
    if status.state == "blocked":
        st.info(literal(status.text), icon=":material/block:")
    elif status.state == "failed":
        st.error(literal(status.text), icon=":material/error:")
        st.button("Try again", key=f"retry-{job.key}", on_click=queue.retry, args=(job,))
    elif status.state == "confirmed":
        st.caption(
            literal(f"{job.title} will appear here; its progress is at the top of the page.")
        )
    elif status.state == "wanted":
        visit.needs[lane].append(job)
        st.fragment(_progress, run_every=0.15 if status.seconds < 5 else 1)(visit, job, "wanted")
    elif status.state == "offered":
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(literal(status.text), width="stretch")
            st.button("Compute it", key=f"start-{job.key}", on_click=queue.confirm, args=(job,))
    return status.state == "done"


def show_long_jobs(visit: PageVisit) -> None:
    """They belong to the workspace, so they outlive a reload and show on every page."""
    with st.container():
        for job in [] if visit.read_only else visit.queue.confirmed():
            state = _job_status(visit, job).state
            if state == "confirmed":
                st.fragment(_progress, run_every=1)(visit, job, state)
            # A job is blocked if its method has been removed since.
            elif state in ("done", "blocked"):
                visit.queue.withdraw(job)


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
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.progress(status.progress, literal(status.text))
        can_stop = state == "confirmed" and visit.rights.is_owner
        if can_stop and st.button("Stop", key=f"stop-{job.key}"):
            visit.queue.stop(job)
            st.rerun()
