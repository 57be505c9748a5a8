import errno
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from diskcache import Cache

from explorer.errors import UserError
from explorer.storage.cache import cached_arrays
from explorer.storage.store import Store

ONES = {"x": np.ones(3)}


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


def test_a_result_is_made_once_however_many_ask(store):
    made = []

    def make():
        made.append(1)
        return ONES, {"note": "é"}

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: Store(store.root).ensure("a/b", make), range(8)))
    assert made == [1]
    assert store.read_details("a/b") == {"note": "é"}


def test_a_full_disk_is_named_and_keeps_the_earlier_file(store, monkeypatch):
    store.write_json("names.json", {"name": "rotor"})

    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UserError, match="No space left"):
        store.write_json("names.json", {"name": "wing"})
    assert store.read_json("names.json") == {"name": "rotor"}
    assert store.names("*.partial") == []


def test_a_truncated_file_is_named(store):
    store.write_arrays("bank.safetensors", ONES)
    os.truncate(store.root / "bank.safetensors", 40)
    with pytest.raises(UserError, match=r"bank\.safetensors is damaged"):
        store.read_arrays("bank.safetensors")


def test_a_newer_format_is_refused(store):
    (store.root / "workspace.json").write_text('{"format": 99}')
    with pytest.raises(UserError, match="newer"):
        store.read_json("workspace.json")


def test_the_cache_remembers_and_never_unpickles(tmp_path, monkeypatch):
    monkeypatch.setenv("SURF_CACHE_DIR", str(tmp_path))
    cached_arrays("known", lambda: ONES)
    assert cached_arrays("known", pytest.fail)["x"].tolist() == [1, 1, 1]
    with Cache(str(tmp_path / "arrays")) as plain:
        plain["pickled"] = {"x": "from a pickle"}
    assert cached_arrays("pickled", lambda: ONES)["x"].tolist() == [1, 1, 1]
