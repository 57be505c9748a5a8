"""Where a job status, in the words that a page shows."""

from dataclasses import dataclass
from typing import Literal

from explorer.errors import UserError
from explorer.jobs.console import LONG_SECONDS, duration
from explorer.jobs.goals import Job
from explorer.jobs.queue import JobQueue
from explorer.storage.task_runner import check_room
from explorer.storage.tasks import total_seconds
from explorer.workspace.workspace import Workspace


@dataclass(frozen=True)
class JobStatus:
    """A job is "wanted" if it may run unasked, and "confirmed" once somebody has agreed to it.

    Attributes:
        progress: From 0 to 1, since the job was first looked at.
        seconds: The estimate of what is left.
    """

    state: Literal["done", "blocked", "failed", "offered", "wanted", "confirmed"]
    text: str = ""
    progress: float = 0
    seconds: float = 0


def job_status(
    workspace: Workspace, queue: JobQueue | None, job: Job, always_ask: bool = False
) -> JobStatus:
    """Without a queue, nothing can be computed."""
    try:
        tasks = job.plan(workspace)
        check_room(tasks if queue else [])
    except UserError as error:
        return JobStatus("blocked", str(error))
    if not tasks:
        return JobStatus("done")
    if queue is None:
        text = f"{job.title} has not been computed, and this explorer is read-only."
        return JobStatus("blocked", text)
    if message := queue.failure(job):
        return JobStatus("failed", f"{job.title} could not be computed. {message}")
    seconds, confirmed = total_seconds(tasks), job in queue.confirmed()
    if not confirmed and (always_ask or seconds > LONG_SECONDS or job.key in queue.stopped):
        text = (
            f"{job.title} has not been computed. It takes about {duration(seconds)} on two CPU "
            "cores, in the background, and is kept."
        )
        return JobStatus("offered", text, seconds=seconds)
    text = f"{job.title}. {tasks[0].stage}: about {duration(seconds)} left."
    state: Literal["confirmed", "wanted"] = "confirmed" if confirmed else "wanted"
    return JobStatus(state, text, queue.progress(job, seconds), seconds)
