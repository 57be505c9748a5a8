"""The one low-priority process that does a workspace's background work."""

import os
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import Context
from importlib import import_module
from itertools import dropwhile
from pathlib import Path

import psutil
from filelock import Timeout

from explorer.errors import UserError
from explorer.jobs.building import BETWEEN_STEPS
from explorer.jobs.goals import Job
from explorer.jobs.queue import WORKER_LOCK, JobQueue, Lane
from explorer.storage.progress import silently
from explorer.storage.task_runner import run_tasks
from explorer.storage.tasks import Task
from explorer.workspace.manifest import manifest_time
from explorer.workspace.workspace import Workspace

_POLL_SECONDS = 0.04
# A finished job can need work again, as when its files are deleted.
_RECHECK_SECONDS = 2
_IDLE_SECONDS = 120
_LONG_TASK_SECONDS = 20
# Loaded at the start, so that the first new K does not wait for them.
_NEEDED_TO_FIT = ("scipy.linalg", "scipy.sparse", "sklearn.utils.extmath")


class Worker:
    """Does the jobs in a workspace's queue, a task at a time, the most urgent first."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._queue = workspace, JobQueue(workspace)
        self._opened = manifest_time(workspace.folder)
        self._build: Task | None = None
        self._found_done: dict[str, float] = {}
        self._plans: dict[str, list[Task]] = {}
        self.current: Task | None = None

    def step(self, last: Lane = Lane.IDLE) -> bool:
        """Do the next task of the most urgent job up to the `last` lane, if there is one."""
        for job in self._queue.waiting(last):
            resting = time.monotonic() < self._found_done.get(job.key, 0) + _RECHECK_SECONDS
            if resting or self._queue.failure(job):
                continue
            try:
                if tasks := self._next_tasks(job):
                    self.current = tasks[0]
                    with self._building() if job.goal == "build" else nullcontext():
                        run_tasks(tasks, "", silently)
                    return True
                self._found_done[job.key] = time.monotonic()
            except UserError as error:
                self._queue.record_failure(job, str(error))
            except Exception as error:  # one bad job must not stop the other visitors'
                traceback.print_exc()
                self._queue.record_failure(
                    job, f"It failed with {type(error).__name__}; the server's log has the details."
                )
        return False

    @contextmanager
    def _building(self) -> Iterator[None]:
        """A build is one long task, so what pages wait for is done between its steps."""

        def serve_pages() -> None:
            # An empty context has none of the build's settings, such as the form's wording.
            while not self._is_outdated() and Context().run(self.step, Lane.QUICK):
                pass
            self.current = self._build

        token, self._build = BETWEEN_STEPS.set(serve_pages), self.current
        try:
            yield
        finally:
            BETWEEN_STEPS.reset(token)
            self._build = None

    def _is_outdated(self) -> bool:
        return manifest_time(self._workspace.folder) != self._opened

    def _next_tasks(self, job: Job) -> list[Task]:
        """One, or all the classes on screen where they can be fitted side by side."""
        # Planning takes as long as a task once there are a thousand classes.
        tasks = list(dropwhile(lambda task: task.done, self._plans.get(job.key, [])))
        tasks = tasks or job.plan(self._workspace)
        self._plans = {job.key: tasks}
        return tasks if job.targets and all(task.one_core for task in tasks) else tasks[:1]

    def wastes_time(self) -> bool:
        """Return whether it is in the middle of a long task that nobody wants any more."""
        task, build = self.current, self._build
        if build and build.done:  # It has been stopped.
            return True
        if task is None or task.seconds < _LONG_TASK_SECONDS:
            return False
        needed: set[str] = set()
        for job in self._queue.waiting():
            # A job's method may have been removed since it was asked for.
            with suppress(UserError):
                if not self._queue.failure(job):
                    needed |= {each.name for each in job.plan(self._workspace)}
        return task.name not in needed and not task.done

    def run(self, server_pid: int) -> None:
        """Work until there has long been nothing to do."""
        threading.Thread(target=self._watch, args=(server_pid,), daemon=True).start()
        for module in _NEEDED_TO_FIT:
            import_module(module)
        last_busy = time.monotonic()
        while time.monotonic() - last_busy < _IDLE_SECONDS and not self._is_outdated():
            if self.step():
                last_busy = time.monotonic()
            else:
                self.current = None
                time.sleep(_POLL_SECONDS)

    def _watch(self, server_pid: int) -> None:
        """Leave in mid-task, which loses nothing, if the server or the model has gone."""
        # A build of this very workspace changes its model, and then goes on.
        while self._build or not self._is_outdated():
            if not _is_alive(server_pid) or self.wastes_time():
                break
            time.sleep(1)
        os._exit(0)


def _is_alive(pid: int) -> bool:
    # A server stays a zombie while whoever started it waits for the output that we share.
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


if __name__ == "__main__":
    # A server that is itself running at a lower priority may not raise its worker's.
    with suppress(psutil.AccessDenied):
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10))
    opened = Workspace(Path(sys.argv[1]))
    with suppress(Timeout, KeyboardInterrupt), opened.store.lock(WORKER_LOCK).acquire(timeout=1):
        Worker(opened).run(server_pid=int(sys.argv[2]))
