from types import SimpleNamespace

import numpy as np
import pytest
from driving import Routes, go
from streamlit.testing.v1 import AppTest

from explorer.cli.serve import ROUTER
from explorer.jobs.queue import JobQueue
from explorer.workspace.banks.segments import Segments

QUADRANTS = np.kron([[1, 2], [3, 4]], np.ones((56, 56))).astype(np.uint8)


@pytest.fixture
def visit(monkeypatch):
    """Opens a page through the router. Background work waits until a test calls `work`."""
    monkeypatch.setattr(JobQueue, "wake_worker", lambda self: None)
    # Quadrants stand in for SAM, which tests/models/test_regions.py runs.
    monkeypatch.setattr(
        Segments, "_segmenter", SimpleNamespace(regions=lambda photo, framing: QUADRANTS)
    )

    def visit(workspace, page="home", /, **query):
        monkeypatch.setenv("SURF_WORKSPACE", str(workspace.folder))
        app = AppTest.from_file(str(ROUTER), default_timeout=120).run()
        return go(app, page, **query)

    return visit


@pytest.fixture
def look(visit, tiny, monkeypatch):
    """The routes of an app that serves `tiny`."""
    monkeypatch.setenv("SURF_WORKSPACE", str(tiny.folder))
    return Routes()
