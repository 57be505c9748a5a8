"""These tests pin release 123ad8c, through its public interface alone. They must pass unchanged."""

import json
import shutil

import pytest
from released.comparing import assert_nothing_remade, stored_files
from released.replaying import ROOT_MARK, replace_in_json, unpack


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    return unpack(tmp_path_factory.mktemp("released"))


@pytest.fixture(scope="session")
def expected(unpacked):
    return json.loads((unpacked / "expected.json").read_bytes())


@pytest.fixture
def stored(unpacked, tmp_path, monkeypatch):
    """A private copy of what the release stored, and an empty cache."""
    monkeypatch.setenv("SURF_CACHE_DIR", str(tmp_path / "cache"))
    skipped = shutil.ignore_patterns("expected.json")
    folder = shutil.copytree(unpacked, tmp_path / "stored", ignore=skipped).resolve()
    replace_in_json(folder, ROOT_MARK, json.dumps(str(folder))[1:-1])
    return folder


@pytest.fixture
def untouched(stored):
    """The same, for a test that must leave every stored result as it is."""
    before = stored_files(stored)
    yield stored
    assert_nothing_remade(stored, before)
