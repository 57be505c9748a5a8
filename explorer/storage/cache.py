"""A disk cache for arrays that can always be computed again."""

import sqlite3
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

from diskcache import Cache, Disk, Timeout
from diskcache.core import DBNAME, MODE_PICKLE
from safetensors import SafetensorError
from safetensors.numpy import load, save

from explorer.arrays import Arrays
from explorer.paths import cache_folder

_SIZE_LIMIT = 2**28
_CHECKSUM_BYTES = 4
# A cache that is full, damaged or deleted in mid-use is only a miss.
_MISHAPS = (OSError, sqlite3.Error, SafetensorError, Timeout, TypeError, ValueError)
_locks: WeakValueDictionary[str, Lock] = WeakValueDictionary()
_locks_guard = Lock()


class _NeverUnpickles(Disk):  # type: ignore[misc]
    """diskcache unpickles any row that is marked as pickled; this reports a miss instead."""

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> Any:
        if mode == MODE_PICKLE:
            raise OSError("pickled values are not read")
        return super().fetch(mode, filename, value, read)


def cached_arrays(key: str, compute: Callable[[], Arrays]) -> Arrays:
    """Return the arrays kept under this key, computing and keeping them if they are not there.

    A thread that wants what another is computing waits for it. An upload is asked for twice at
    once: by Streamlit's run of the page, and by the script.
    """
    with _locks_guard:
        lock = _locks.setdefault(key, Lock())
    with lock:
        return _kept_or_computed(key, compute)


def _kept_or_computed(key: str, compute: Callable[[], Arrays]) -> Arrays:
    with suppress(*_MISHAPS):
        stored = _opened().get(key)
        if isinstance(stored, bytes) and stored == _sealed(key, stored[_CHECKSUM_BYTES:]):
            return load(stored[_CHECKSUM_BYTES:])
    arrays = compute()
    with suppress(*_MISHAPS):
        _opened()[key] = _sealed(key, save(arrays))
    return arrays


def _sealed(key: str, data: bytes) -> bytes:
    """The data behind its checksum, which covers the key in case the index is what is damaged."""
    return zlib.crc32(data, zlib.crc32(key.encode())).to_bytes(_CHECKSUM_BYTES) + data


def _opened() -> Any:
    """The cache, which is opened anew if its folder has been deleted."""
    index = cache_folder() / "arrays" / DBNAME
    if not index.exists():
        index.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        index.touch()
    return _kept_open(index.parent, index.stat().st_ino)


@cache
def _kept_open(folder: Path, inode: int) -> Any:
    """Closing it waits for the disk, which takes longer than most entries take to compute."""
    return Cache(str(folder), disk=_NeverUnpickles, size_limit=_SIZE_LIMIT)
