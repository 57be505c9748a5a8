"""The held-out images are embedded while nobody needs anything else."""

import pytest
from driving import work

from explorer.jobs.goals import Job
from explorer.jobs.queue import JobQueue, Lane


@pytest.fixture
def unembedded(tiny):
    tiny.store.remove("embeddings")
    return tiny


def test_a_visit_has_the_held_out_images_embedded_after_all_other_work(
    visit, unembedded, monkeypatch
):
    monkeypatch.delenv("SURF_BACKGROUND")
    queue, wanted = JobQueue(unembedded), Job("scores", "ice", 2)
    queue.request("somebody", Lane.QUICK, [wanted])
    visit(unembedded, "about")
    assert queue.waiting() == [wanted, Job("embeddings")]
    queue.request("somebody", Lane.QUICK, [])
    work(unembedded)
    held_out = unembedded.embeddings.tasks(unembedded.images.held_out)
    assert unembedded.store.names("embeddings/**/*.safetensors") == sorted(t.name for t in held_out)
    visit(unembedded, "about")
    assert queue.waiting() == []


def test_idle_work_can_be_turned_off(visit, unembedded, monkeypatch):
    monkeypatch.setenv("SURF_BACKGROUND", "0")
    visit(unembedded, "about")
    assert JobQueue(unembedded).waiting() == []
