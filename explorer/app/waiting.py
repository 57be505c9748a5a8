"""Having work done in the background, so that no page ever freezes."""

from collections.abc import Sequence
from contextlib import suppress

import streamlit as st

from explorer.app.text import literal
from explorer.app.visit import Visit
from explorer.errors import UserError
from explorer.jobs.estimates import LONG_SECONDS, duration
from explorer.jobs.goals import Job
from explorer.jobs.queue import EVERYONE, Lane
from explorer.methods.spec import BankSpec
from explorer.storage.disk_room import check_room
from explorer.storage.tasks import total_seconds


def bank_ready(visit: Visit, spec: BankSpec, targets: Sequence[int] | None = None) -> bool:
    """Whether the concepts of these classes, or of all, are there. If not, they are sent for."""
    some = sorted(targets) if targets and spec.method.fits_in_parts else None
    job = Job.for_bank("bank", spec, some)
    return visit.workspace.banks.has(spec, targets) or ready(visit, job, Lane.SCREEN)


def scores_ready(visit: Visit, spec: BankSpec) -> bool:
    return visit.workspace.scores.has(spec) or ready(visit, Job.for_bank("scores", spec))


def ready(visit: Visit, job: Job, lane: Lane = Lane.QUICK, always_ask: bool = False) -> bool:
    """Whether the job is done. If not, show its progress, first asking if it is a long one."""
    try:
        tasks = job.plan(visit.workspace)
        check_room([] if visit.read_only else tasks)
    except UserError as error:
        st.info(literal(str(error)), icon=":material/block:")
        return False
    if not tasks:
        return True
    if visit.read_only:
        st.info(f"{job.title} has not been computed, and this explorer is read-only.")
        return False
    seconds = total_seconds(tasks)
    if message := visit.queue.failure(job):
        st.error(f"{job.title} could not be computed. {literal(message)}", icon=":material/error:")
        st.button("Try again", key=f"retry-{job.key}", on_click=visit.queue.retry, args=(job,))
    elif job in _long_jobs(visit):
        st.caption(f"{job.title} will appear here; its progress is at the top of the page.")
    elif seconds <= LONG_SECONDS and not always_ask and job.key not in visit.visitor.stopped:
        visit.needs[lane].append(job)
        st.fragment(_progress, run_every=0.15 if seconds < 5 else 1)(visit, job, can_stop=False)
    else:
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"**{job.title}** has not been computed. It takes about {duration(seconds)} on "
                "two CPU cores, in the background, and is kept.",
                width="stretch",
            )
            st.button("Compute it", key=f"start-{job.key}", on_click=_start, args=(visit, job))
    return False


def show_long_jobs(visit: Visit) -> None:
    """They belong to the workspace, so they outlive a reload and show on every page."""
    with st.container():
        for job in [] if visit.read_only else _long_jobs(visit):
            if not visit.queue.failure(job):
                st.fragment(_progress, run_every=1)(visit, job, can_stop=True)


def _long_jobs(visit: Visit) -> list[Job]:
    unfinished = []
    for job in visit.queue.requested(EVERYONE, Lane.CONFIRMED):
        # Its method may have been removed since, which must not block every page.
        with suppress(UserError):
            if job.plan(visit.workspace):
                unfinished.append(job)
    return unfinished


def _start(visit: Visit, job: Job) -> None:
    if job not in (jobs := _long_jobs(visit)):
        visit.queue.request(EVERYONE, Lane.CONFIRMED, [*jobs, job])


def _progress(visit: Visit, job: Job, can_stop: bool) -> None:
    tasks = job.plan(visit.workspace)
    if not tasks or visit.queue.failure(job) or (can_stop and job not in _long_jobs(visit)):
        st.rerun()
    if can_stop:
        visit.queue.wake_worker()
    else:
        visit.send_needs()
    left = total_seconds(tasks)
    whole = max(left, st.session_state.setdefault(f"whole-{job.key}", left))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        text = f"{job.title}. {tasks[0].stage}: about {duration(left)} left."
        st.progress(1 - left / whole if whole else 0, text)
        if can_stop and st.button("Stop", key=f"stop-{job.key}"):
            visit.visitor.stopped.add(job.key)
            others = [other for other in _long_jobs(visit) if other != job]
            visit.queue.request(EVERYONE, Lane.CONFIRMED, others)
            st.rerun()
