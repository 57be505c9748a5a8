"""Having work done in the background, so that no page ever freezes."""

from collections.abc import Sequence

import streamlit as st

from explorer.app.text import literal
from explorer.app.visit import Visit
from explorer.errors import UserError
from explorer.figures.wording import duration
from explorer.methods.base import Method
from explorer.workspace.jobs import Job, Lane
from explorer.workspace.tasks import total_seconds

ASK_ABOVE_SECONDS = 60


def bank_ready(visit: Visit, method: Method, k: int, targets: Sequence[int] | None = None) -> bool:
    """Whether the concepts of these classes, or of all, are there. If not, they are sent for."""
    if visit.workspace.banks.has(method, k, targets):
        return True
    some = sorted(targets) if targets and method.scope == "class" else None
    scope = "the classes on screen" if some else "every class"
    job = Job("bank", method.name, k, some)
    return ready(visit, job, f"{method.title} at K = {k}, for {scope}", Lane.SCREEN)


def scores_ready(visit: Visit, method: Method, k: int) -> bool:
    title = f"The score of {method.title} at K = {k}"
    return visit.workspace.scores.has(method, k) or ready(
        visit, Job("scores", method.name, k), title
    )


def ready(visit: Visit, job: Job, title: str, lane: Lane = Lane.QUICK) -> bool:
    """Whether the job is done. If not, show its progress, first asking if it is a long one."""
    try:
        tasks = job.plan(visit.workspace)
    except UserError as error:
        st.info(literal(str(error)), icon=":material/block:")
        return False
    if not tasks:
        return True
    seconds, confirmed = total_seconds(tasks), confirmed_jobs(visit)
    if message := visit.queue.failure(job):
        st.error(f"{title} could not be computed. {literal(message)}", icon=":material/error:")
        st.button("Try again", key=f"retry-{job.key}", on_click=visit.queue.retry, args=(job,))
    elif job in confirmed or seconds <= ASK_ABOVE_SECONDS:
        if job not in confirmed:
            visit.needs[lane].append(job)
        poll = st.fragment(_progress, run_every=0.3 if seconds < 5 else 1.0)
        poll(visit, job, title, job in confirmed)
    else:
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"**{title}** has not been computed. It takes about {duration(seconds)} on two "
                "CPU cores, in the background, and is kept."
                + (" It will wait for the job that you started before." if confirmed else ""),
                width="stretch",
            )
            jobs = [*confirmed, job]
            st.button("Compute it", key=f"start-{job.key}", on_click=_confirm, args=(visit, jobs))
    return False


def confirmed_jobs(visit: Visit) -> list[Job]:
    """The unfinished long jobs that this visitor agreed to."""
    jobs = visit.queue.requested(visit.visitor, Lane.CONFIRMED)
    return [job for job in jobs if job.plan(visit.workspace)]


def _confirm(visit: Visit, jobs: list[Job]) -> None:
    visit.queue.request(visit.visitor, Lane.CONFIRMED, jobs)


def _progress(visit: Visit, job: Job, title: str, can_stop: bool) -> None:
    tasks = job.plan(visit.workspace)
    if not tasks or visit.queue.failure(job):
        st.rerun()
    visit.queue.wake_worker()
    left = total_seconds(tasks)
    whole = max(left, st.session_state.setdefault(f"whole-{job.key}", left))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        text = f"{title}. {tasks[0].stage}: about {duration(left)} left."
        st.progress(1 - left / whole if whole else 0, text)
        if can_stop and st.button("Stop", key=f"stop-{job.key}"):
            _confirm(visit, [other for other in confirmed_jobs(visit) if other != job])
            st.rerun()
