import os
import subprocess
import sys
from dataclasses import replace

import pytest
from support import wait_until

from explorer.jobs.goals import Job
from explorer.jobs.queue import JobQueue, Lane
from explorer.jobs.worker import Worker
from explorer.methods.craft import CRAFT
from explorer.methods.ice import ICE
from explorer.methods.spec import BankSpec


@pytest.fixture
def queue(tiny, monkeypatch):
    monkeypatch.setattr(JobQueue, "wake_worker", lambda self: None)
    return JobQueue(tiny)


def test_dragging_leaves_only_the_last_request_and_spares_other_visitors(queue):
    queue.request("other", Lane.QUICK, [Job("scores", "craft", 9)])
    for k in range(6, 20):
        queue.request("dragger", Lane.QUICK, [Job("scores", "ice", k)])
    assert queue.waiting() == [Job("scores", "ice", 19), Job("scores", "craft", 9)]
    queue.request("dragger", Lane.QUICK, [])
    assert queue.waiting() == [Job("scores", "craft", 9)]


def test_the_classes_on_screen_go_first_and_then_the_score(tiny, queue):
    queue.request("me", Lane.SCREEN, [Job("bank", "ice", 7, [3, 5])])
    queue.request("me", Lane.QUICK, [Job("scores", "ice", 7)])
    worker = Worker(tiny)
    assert worker.step()
    assert [c for c in range(6) if tiny.banks.has(BankSpec(ICE, 7), [c])] == [3, 5]
    while worker.step():
        pass
    assert tiny.scores.scored_ks(BankSpec(ICE)) == [5, 7]


def test_a_failed_job_is_reported_skipped_and_can_be_retried(tiny, queue):
    tiny.store.remove("prepared")
    tiny.photos.root.rename(away := tiny.folder / "away")
    broken, sound = Job("scores", "craft", 2), Job("scores", "ice", 2)
    queue.request("me", Lane.QUICK, [broken, sound])
    worker = Worker(tiny)
    while worker.step():
        pass
    assert "Cannot read" in queue.failure(broken)
    assert tiny.scores.has(BankSpec(ICE, 2))
    away.rename(tiny.photos.root)
    queue.retry(broken)
    while worker.step():
        pass
    assert tiny.scores.has(BankSpec(CRAFT, 2))


def test_requests_of_a_stopped_server_are_dropped(tiny, queue):
    stopped = subprocess.Popen([sys.executable, "-c", ""])
    stopped.wait()
    request = {"lane": 1, "time": 0, "asker": stopped.pid, "jobs": [{"goal": "embeddings"}]}
    tiny.store.write_json("jobs/request-old.json", request)
    assert queue.waiting() == []


def test_a_real_worker_does_the_job_and_is_restarted_after_a_kill(tiny):
    queue = JobQueue(tiny)
    try:
        queue.request("me", Lane.QUICK, [Job("scores", "ice", 2)])
        queue._worker.kill()
        queue._worker.wait()
        queue.wake_worker()
        wait_until(lambda: tiny.scores.has(BankSpec(ICE, 2)))
        assert queue._worker.poll() is None
    finally:
        queue._worker.kill()
        queue._worker.wait()


def test_the_worker_leaves_with_a_server_whose_output_is_being_read(tiny):
    script = f"""
from pathlib import Path
from explorer.jobs.queue import JobQueue
from explorer.workspace.workspace import Workspace
queue = JobQueue(Workspace(Path({str(tiny.folder)!r})))
queue.wake_worker()
print(queue._worker.pid)
"""
    # The output ends only when the worker has gone too, which if idle takes two minutes.
    server = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=100)
    assert int(server.stdout)
    assert not server.stderr


def test_the_request_of_a_closed_page_expires_but_a_confirmed_one_does_not(tiny, queue):
    queue.request("gone", Lane.QUICK, [Job("scores", "ice", 2)])
    queue.request("gone", Lane.CONFIRMED, [Job("scores", "ice", 3)])
    for name in tiny.store.names("jobs/*"):
        os.utime(tiny.folder / name, (0, 0))
    assert queue.waiting() == [Job("scores", "ice", 3)]


def test_a_long_task_is_abandoned_once_nobody_wants_it(tiny, queue):
    worker = Worker(tiny)
    worker.current = replace(tiny.scores.task(BankSpec(ICE, 2)), seconds=100)
    queue.request("me", Lane.QUICK, [Job("scores", "ice", 2)])
    assert not worker.wastes_time()
    queue.request("me", Lane.QUICK, [Job("scores", "ice", 3)])
    assert worker.wastes_time()


def test_a_job_that_keeps_killing_the_worker_fails(tiny):
    queue, job = JobQueue(tiny), Job("scores", "ice", 2)
    for _ in range(4):
        assert not queue.failure(job)
        queue.request("me", Lane.QUICK, [job])
        queue._worker.kill()
        queue._worker.wait()
    assert "keeps stopping" in queue.failure(job)


def test_a_finished_job_is_done_again_if_its_files_are_deleted(tiny, queue, monkeypatch):
    monkeypatch.setattr("explorer.jobs.worker._RECHECK_SECONDS", 0)
    queue.request("me", Lane.SCREEN, [Job("bank", "ice", 7, [3])])
    worker = Worker(tiny)
    assert [worker.step(), worker.step()] == [True, False]
    tiny.store.remove("parts")
    assert worker.step()
    assert tiny.banks.has(BankSpec(ICE, 7), [3])
