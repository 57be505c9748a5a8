"""Where a job stands, in the words that a page shows.

A job's title may be singular or plural, so no sentence makes it the subject of a verb.
"""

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
    """Where a job stands, and the `text` that says so.

    A job is "wanted" if it may run unasked, and "confirmed" once somebody has agreed to it.

    Attributes:
        progress: From 0 to 1, since the job was first looked at, if it is under way.
        seconds: The estimate of what is left.
    """

    state: Literal["done", "blocked", "failed", "offered", "wanted", "confirmed"]
    text: str = ""
    progress: float | None = None
    seconds: float = 0

    @property
    def button(self) -> str:
        """Return the label of the button that starts the job, or nothing if none would."""
        return {"offered": "Compute it", "failed": "Try again"}.get(self.state, "")


def not_computed(job: Job) -> str:
    """Return the sentence that says that a job's result is missing."""
    return f"{job.title}: not computed yet."


def job_status(
    workspace: Workspace, queue: JobQueue | None, job: Job, always_ask: bool = False
) -> JobStatus:
    """Return whether a job is done, blocked, failed, offered or under way.

    Without a queue, nothing can be computed.
    """
    try:
        tasks = job.plan(workspace)
        check_room(tasks if queue else [])
    except UserError as error:
        return JobStatus("blocked", str(error))
    if not tasks:
        return JobStatus("done")
    if queue is None:
        return JobStatus("blocked", f"{not_computed(job)} This explorer is read-only.")
    if message := queue.failure(job):
        return JobStatus("failed", f"{job.title}: the work failed. {message}")
    seconds, confirmed = total_seconds(tasks), job in queue.confirmed()
    if not confirmed and (always_ask or seconds > LONG_SECONDS or job.key in queue.stopped):
        text = (
            f"{not_computed(job)} It takes about {duration(seconds)} on two CPU cores, in "
            "the background, and is kept."
        )
        return JobStatus("offered", text, seconds=seconds)
    text = f"{job.title}. {tasks[0].stage}: about {duration(seconds)} left."
    state: Literal["confirmed", "wanted"] = "confirmed" if confirmed else "wanted"
    return JobStatus(state, text, queue.progress(job, seconds), seconds)
