"""A disk cache for arrays that can always be computed again."""

from collections.abc import Callable
from typing import Any

from diskcache import Cache, Disk
from diskcache.core import MODE_PICKLE
from safetensors.numpy import load, save

from explorer.arrays import Arrays
from explorer.paths import cache_folder

_SIZE_LIMIT = 2**28


class _NeverUnpickles(Disk):  # type: ignore[misc]
    """diskcache unpickles any row that is marked as pickled; this reports a miss instead."""

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> Any:
        if mode == MODE_PICKLE:
            raise OSError("pickled values are not read")
        return super().fetch(mode, filename, value, read)


def cached_arrays(key: str, compute: Callable[[], Arrays]) -> Arrays:
    # Opened for each use, so that the folder may be deleted at any time.
    folder = cache_folder() / "arrays"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with Cache(str(folder), disk=_NeverUnpickles, size_limit=_SIZE_LIMIT) as cache:
        stored = cache.get(key)
        if stored is None:
            stored = cache[key] = save(compute())
    return load(stored)
