import errno
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from diskcache import Cache
from safetensors.numpy import save_file
from support import zero_the_end

from explorer.errors import UserError
from explorer.storage import array_file
from explorer.storage.cache import cached_arrays
from explorer.storage.store import Damaged, Store
from explorer.workspace.building.shipping import SHIPPED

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


def test_the_cache_works_on_after_its_folder_is_deleted(tmp_path, monkeypatch):
    monkeypatch.setenv("SURF_CACHE_DIR", str(tmp_path))
    cached_arrays("known", lambda: {"x": np.zeros(3)})
    shutil.rmtree(tmp_path / "arrays")
    assert cached_arrays("known", lambda: ONES)["x"].all()
    assert cached_arrays("known", pytest.fail)["x"].all()


def test_any_changed_byte_of_a_file_is_noticed_or_harmless(store):
    arrays = {"x": np.arange(1, 5, dtype=np.float32), "y": np.array(7), "none": np.ones((0, 2))}
    store.write_arrays("sound", arrays, {"mean": 0.25})
    data, noticed = (store.root / "sound").read_bytes(), 0
    for place, value in product(range(len(data)), (0, ord("3"))):
        name = f"changed-{place}-{value}"
        (store.root / name).write_bytes(data[:place] + bytes([value]) + data[place + 1 :])
        try:
            found = store.read_arrays(name), store.read_details(name)
        except Damaged:
            noticed += 1
        else:
            np.testing.assert_equal(found, (arrays, {"mean": 0.25}))
    assert noticed > len(data)


def test_rows_are_checked_once_for_each_version_of_a_file(store, monkeypatch):
    store.write_arrays("shard", {"cells": np.ones((20, 50))})
    checked, checksum = [], array_file._checksum
    monkeypatch.setattr(array_file, "_checksum", lambda a: checked.append(1) or checksum(a))
    assert [store.read_row("shard", "cells", row).sum() for row in (0, 19)] == [50, 50]
    assert checked == [1]
    zero_the_end(store.root / "shard")
    os.utime(store.root / "shard", (0, 0))
    with pytest.raises(Damaged):
        store.read_row("shard", "cells", 19)


def test_a_file_without_checksums_is_damaged_and_a_shipped_one_is_put_back(store):
    save_file(ONES, store.root / "bare", {"surf": '{"format": 2}'})
    with pytest.raises(Damaged):
        store.read_arrays("bare")
    name = SHIPPED.names("banks/ice-*")[0]
    store.copy_from(SHIPPED, name)
    zero_the_end(store.root / name, 100_000)
    with pytest.raises(Damaged):
        store.read_arrays(name)
    store.discard_if_damaged(name)
    assert (store.root / name).read_bytes() == (SHIPPED.root / name).read_bytes()


@pytest.mark.parametrize("content", [b"", b'{"folders": ["a', bytes(40), b"[]", b'{"format": "x"}'])
def test_damaged_json_is_named(store, content, caplog):
    (store.root / "studies.json").write_bytes(content)
    with pytest.raises(Damaged, match=r"studies\.json is damaged"):
        store.read_json("studies.json")
    assert store.read_optional("studies.json", "folders", []) == []
    assert "studies.json is damaged" in caplog.text


def test_zeroed_bytes_in_the_cache_are_a_miss(tmp_path, monkeypatch):
    monkeypatch.setenv("SURF_CACHE_DIR", str(tmp_path))
    large = {"x": np.ones(10_000)}
    cached_arrays("known", lambda: large)
    (value,) = tmp_path.rglob("*.val")
    zero_the_end(value)
    assert cached_arrays("known", lambda: large)["x"].all()
    assert cached_arrays("known", pytest.fail)["x"].all()


@pytest.mark.parametrize("action", ["replace", "unlink"])
def test_a_file_that_is_open_elsewhere_is_waited_for_as_windows_needs(store, monkeypatch, action):
    store.write_json("names.json", {"name": "rotor"})
    real, denials = getattr(Path, action), [PermissionError(errno.EACCES, "Access is denied")] * 2

    def in_use(*arguments, **options):
        if denials:
            raise denials.pop()
        return real(*arguments, **options)

    monkeypatch.setattr(Path, action, in_use)
    store.write_json("names.json", {"name": "wing"})
    assert store.read_json("names.json") == {"name": "wing"}
    store.remove("names.json")
    assert not denials
    assert not store.has("names.json")


def test_two_threads_that_want_the_same_arrays_compute_them_once():
    calls = []

    def compute():
        calls.append(time.sleep(0.1))
        return ONES

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: cached_arrays("wanted twice", compute), range(2))
    assert len(calls) == 1
    assert first["x"].tolist() == second["x"].tolist() == [1, 1, 1]
