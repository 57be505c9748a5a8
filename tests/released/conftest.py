"""These tests pin what people made with each release, and its documented names.

They pin no computed result, key or hash, so any of those may be remade.
"""

import json
import shutil

import pytest
from released.replaying import RELEASES, ROOT_MARK, replace_in_text, unpack


@pytest.fixture(scope="session", params=RELEASES)
def release(request):
    return request.param


@pytest.fixture(scope="session")
def unpacked(release, tmp_path_factory):
    return unpack(release, tmp_path_factory.mktemp("released"))


@pytest.fixture(scope="session")
def expected(unpacked):
    return json.loads((unpacked / "expected.json").read_bytes())


@pytest.fixture
def stored(unpacked, tmp_path, monkeypatch):
    """A private copy of what the release stored, and an empty cache."""
    monkeypatch.setenv("SURF_CACHE_DIR", str(tmp_path / "cache"))
    skipped = shutil.ignore_patterns("expected.json")
    folder = shutil.copytree(unpacked, tmp_path / "stored", ignore=skipped).resolve()
    replace_in_text(folder, ROOT_MARK, json.dumps(str(folder))[1:-1])
    return folder
