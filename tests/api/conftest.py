import pytest

import explorer
from explorer.methods.own.plugins import REGISTERED


@pytest.fixture
def opened(tiny):
    return explorer.open_workspace(tiny.folder)


@pytest.fixture(autouse=True)
def nothing_stays_registered():
    yield
    REGISTERED.clear()
