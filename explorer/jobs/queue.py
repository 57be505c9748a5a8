"""Asking the background worker for work, and seeing how far it has got.

A request is a small file in `jobs/`, named by visitor and lane, so a visitor's new request
replaces their own and nobody else's.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from enum import IntEnum

import psutil
from filelock import Timeout

from explorer.jobs.goals import Job
from explorer.storage.store import Damaged, make_key
from explorer.workspace.workspace import Workspace

WORKER_LOCK = "worker"
EVERYONE = "everyone"
# A waiting page repeats its request as it polls; one that has fallen silent was closed.
_SILENT_SECONDS = 120
_MAX_CRASHES = 3


class Lane(IntEnum):
    """How urgent a request is. Lower lanes go first.

    AHEAD holds what a visitor will probably want next, CONFIRMED the long jobs that somebody has
    agreed to, and BUILDS the workspaces that the owner has asked for.
    """

    SCREEN = 0
    QUICK = 1
    AHEAD = 2
    CONFIRMED = 3
    BUILDS = 4
    IDLE = 5


class JobQueue:
    """One workspace's requests for background work, and the worker that it starts for them."""

    def __init__(self, workspace: Workspace) -> None:
        self._folder, self._store = workspace.folder, workspace.store
        self._starting = threading.Lock()
        self.idle_work_done = False
        # The keys of jobs that must not start again without asking.
        self.stopped: set[str] = set()
        self._longest: dict[str, float] = {}
        self._crashes = 0
        self._worker: subprocess.Popen[bytes] | None = None

    def request(self, visitor: str, lane: Lane, jobs: Sequence[Job]) -> None:
        """Replace this visitor's request in this lane. No jobs withdraws it."""
        name = self._name(visitor, lane)
        if not jobs:
            self._store.remove(name)
            return
        if [job.key for job in self.requested(visitor, lane)] != [job.key for job in jobs]:
            content = {"lane": lane, "time": time.time(), "asker": os.getpid()}
            self._store.write_json(name, content | {"jobs": [asdict(job) for job in jobs]})
        with suppress(FileNotFoundError):
            os.utime(self._folder / name)
        self.wake_worker()

    def requested(self, visitor: str, lane: Lane) -> list[Job]:
        """Return the jobs that this visitor has asked for in this lane."""
        try:
            request = self._store.read_json(self._name(visitor, lane))
        except (FileNotFoundError, Damaged):
            return []
        is_ours = lane == Lane.CONFIRMED or request["asker"] == os.getpid()
        return [Job(**job) for job in request["jobs"]] if is_ours else []

    def waiting(self, last: Lane = Lane.IDLE) -> list[Job]:
        """Return everyone's jobs up to the `last` lane, in order. Abandoned ones are dropped."""
        requests = []
        for name in self._store.names("jobs/request-*.json"):
            with suppress(FileNotFoundError, Damaged):
                request = self._store.read_json(name)
                silence = time.time() - (self._folder / name).stat().st_mtime
                wanted = request["lane"] >= Lane.BUILDS or silence < _SILENT_SECONDS
                is_asked = wanted and psutil.pid_exists(request["asker"])
                if is_asked or request["lane"] == Lane.CONFIRMED:
                    requests.append(request)
                else:
                    self._store.remove(name)
        requests.sort(key=lambda request: (request["lane"], -request["time"]))
        return [Job(**job) for each in requests if each["lane"] <= last for job in each["jobs"]]

    def confirmed(self) -> list[Job]:
        """Return the long jobs, which belong to the workspace and so outlast a restart."""
        return self.requested(EVERYONE, Lane.CONFIRMED)

    def confirm(self, job: Job) -> None:
        """Add a long job that somebody has agreed to."""
        if job not in (jobs := self.confirmed()):
            self.request(EVERYONE, Lane.CONFIRMED, [*jobs, job])

    def stop(self, job: Job) -> None:
        """Withdraw a long job, and keep it from starting again unasked."""
        self.stopped.add(job.key)
        self.withdraw(job)

    def withdraw(self, job: Job) -> None:
        """Take a job off the list of long ones."""
        self.request(EVERYONE, Lane.CONFIRMED, [each for each in self.confirmed() if each != job])

    def progress(self, job: Job, seconds_left: float) -> float:
        """Return the share that is done, of the most that was ever seen to be left."""
        whole = self._longest[job.key] = max(seconds_left, self._longest.get(job.key, 0))
        return 1 - seconds_left / whole if whole else 0

    def failure(self, job: Job) -> str | None:
        """Return why the job failed, if it did."""
        return self._store.read_optional(self._failure_name(job), "message", "") or None

    def record_failure(self, job: Job, message: str) -> None:
        """Note why the job failed. The worker passes it over until it is retried."""
        self._store.write_json(self._failure_name(job), {"message": message})

    def forget_failures(self) -> None:
        """Let every failed job run again."""
        for name in self._store.names("jobs/failed-*.json"):
            self._store.remove(name)

    def retry(self, job: Job) -> None:
        """Let a failed job run again."""
        self._store.remove(self._failure_name(job))
        self.wake_worker()

    def wake_worker(self) -> None:
        """Start the worker, unless one is running."""
        with self._starting:
            if self._worker and self._worker.poll() is None:
                return
            self._count_crash()
            try:
                with self._store.lock(WORKER_LOCK).acquire(blocking=False):
                    pass
            except Timeout:
                return
            command = [sys.executable, "-P", "-m", "explorer.jobs.worker"]
            self._worker = subprocess.Popen(
                [*command, str(self._folder), str(os.getpid())],
                stdin=subprocess.DEVNULL,
                # Idle threads must not spin on cores that the pages need.
                env={"OMP_WAIT_POLICY": "PASSIVE", **os.environ},
            )

    def _count_crash(self) -> None:
        """A job that kills the worker every time must fail, not start it again for ever."""
        self._crashes = self._crashes + 1 if self._worker and self._worker.returncode else 0
        self._worker = None
        if self._crashes >= _MAX_CRASHES:
            self._crashes = 0
            for job in self.waiting():
                self.record_failure(job, "The worker keeps stopping; memory may have run out.")

    def _name(self, visitor: str, lane: Lane) -> str:
        return f"jobs/request-{make_key(visitor)}-{lane.name.lower()}.json"

    def _failure_name(self, job: Job) -> str:
        return f"jobs/failed-{job.key}.json"


def no_needs() -> dict[Lane, list[Job]]:
    """Return an empty list for each lane that belongs to one visitor."""
    return {Lane.SCREEN: [], Lane.QUICK: [], Lane.AHEAD: []}
