"""The one low-priority process that does a workspace's background work."""

import os
import sys
import time
import traceback
from contextlib import suppress
from pathlib import Path

import psutil
from filelock import Timeout

from explorer.errors import UserError
from explorer.workspace.jobs import WORKER_LOCK, JobQueue
from explorer.workspace.workspace import Workspace

_POLL_SECONDS = 0.1
_IDLE_SECONDS = 120


class Worker:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._queue = workspace, JobQueue(workspace)
        self._finished: set[str] = set()

    def step(self) -> bool:
        """Do one task of the most urgent job. False if there was nothing to do."""
        for job in self._queue.waiting():
            if job.key in self._finished or self._queue.failure(job):
                continue
            try:
                if tasks := job.plan(self._workspace):
                    tasks[0].run()
                    return True
                self._finished.add(job.key)
            except UserError as error:
                self._queue.record_failure(job, str(error))
            except Exception as error:  # one bad job must not stop the other visitors'
                traceback.print_exc()
                self._queue.record_failure(
                    job, f"It failed with {type(error).__name__}; the server's log has the details."
                )
        return False

    def run(self) -> None:
        """Work until the server that started it stops, or there has long been nothing to do."""
        server, last_busy = psutil.Process(os.getppid()), time.monotonic()
        while server.is_running() and time.monotonic() - last_busy < _IDLE_SECONDS:
            if self.step():
                last_busy = time.monotonic()
            else:
                time.sleep(_POLL_SECONDS)


if __name__ == "__main__":
    # A server that is itself running at a lower priority may not raise its worker's.
    with suppress(psutil.AccessDenied):
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10))
    opened = Workspace(Path(sys.argv[1]))
    with suppress(Timeout, KeyboardInterrupt), opened.store.lock(WORKER_LOCK).acquire(timeout=1):
        Worker(opened).run()
