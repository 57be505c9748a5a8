import pytest
from driving import go
from streamlit.testing.v1 import AppTest

from explorer.cli.serve import ROUTER
from explorer.workspace.jobs import JobQueue


@pytest.fixture
def visit(monkeypatch):
    """Opens a page through the router. Background work waits until a test calls `work`."""
    monkeypatch.setattr(JobQueue, "wake_worker", lambda self: None)

    def visit(workspace, page="helicopter", /, **query):
        monkeypatch.setenv("SURF_WORKSPACE", str(workspace.folder))
        app = AppTest.from_file(str(ROUTER), default_timeout=120).run()
        return go(app, page, **query)

    return visit
