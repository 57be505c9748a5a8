"""Background work on the pages that Streamlit draws, and the long jobs above every page."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from explorer.app.forms.text import literal
from explorer.app.visit import Visit
from explorer.jobs.goals import Job
from explorer.jobs.job_state import Standing, standing
from explorer.jobs.queue import Lane
from explorer.methods.spec import BankSpec


def bank_ready(visit: Visit, spec: BankSpec, targets: Sequence[int] | None = None) -> bool:
    """Whether the concepts of these classes, or of all, are there. If not, they are sent for."""
    some = sorted(targets) if targets and spec.method.fits_in_parts else None
    job = Job.for_bank("bank", spec, some)
    return visit.workspace.banks.has(spec, targets) or ready(visit, job, Lane.SCREEN)


def scores_ready(visit: Visit, spec: BankSpec) -> bool:
    return visit.workspace.scores.has(spec) or ready(visit, Job.for_bank("scores", spec))


def ready(visit: Visit, job: Job, lane: Lane = Lane.QUICK) -> bool:
    """Whether the job is done. If not, show its progress, first asking if it is a long one."""
    stands, queue = _standing(visit, job), visit.queue
    if stands.state == "blocked":
        st.info(literal(stands.text), icon=":material/block:")
    elif stands.state == "failed":
        st.error(literal(stands.text), icon=":material/error:")
        st.button("Try again", key=f"retry-{job.key}", on_click=queue.retry, args=(job,))
    elif stands.state == "confirmed":
        st.caption(
            literal(f"{job.title} will appear here; its progress is at the top of the page.")
        )
    elif stands.state == "wanted":
        visit.needs[lane].append(job)
        st.fragment(_progress, run_every=0.15 if stands.seconds < 5 else 1)(visit, job, "wanted")
    elif stands.state == "offered":
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(literal(stands.text), width="stretch")
            st.button("Compute it", key=f"start-{job.key}", on_click=queue.confirm, args=(job,))
    return stands.state == "done"


def show_long_jobs(visit: Visit) -> None:
    """They belong to the workspace, so they outlive a reload and show on every page."""
    with st.container():
        for job in [] if visit.read_only else visit.queue.confirmed():
            state = _standing(visit, job).state
            if state == "confirmed":
                st.fragment(_progress, run_every=1)(visit, job, state)
            # A job is blocked if its method has been removed since.
            elif state in ("done", "blocked"):
                visit.queue.withdraw(job)


def _standing(visit: Visit, job: Job) -> Standing:
    stands = standing(visit.workspace, None if visit.read_only else visit.queue, job)
    return replace(stands, text=visit.rights.shown(stands.text))


def _progress(visit: Visit, job: Job, state: str) -> None:
    """Runs the whole page again once the job has left this state."""
    stands = _standing(visit, job)
    if stands.state != state:
        st.rerun()
    if state == "confirmed":
        visit.queue.wake_worker()
    else:
        visit.send_needs()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.progress(stands.progress, literal(stands.text))
        can_stop = state == "confirmed" and visit.rights.is_owner
        if can_stop and st.button("Stop", key=f"stop-{job.key}"):
            visit.queue.stop(job)
            st.rerun()
