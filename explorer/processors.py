"""What this machine has to compute with, found without importing NumPy or torch."""

import ctypes
import math
import os
import platform
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

# A variable, so that the background worker and other child processes follow it.
DEVICE_VARIABLE = "SURF_DEVICE"
_THREADS_VARIABLE = "OMP_NUM_THREADS"
_CGROUP = Path("/sys/fs/cgroup")
# The quota and its period, in version 2 of Linux's control groups and in version 1.
_QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))
_MOST_THREADS = 8
Item = TypeVar("Item")
Value = TypeVar("Value")


def follow_cpu_quota() -> None:
    """Keep the numerical libraries that are imported later to a container's share of the cores.

    They count the host's cores, and threads beyond the quota only make each other wait.
    """
    for files in _QUOTA_FILES:
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join((_CGROUP / f).read_text() for f in files).split())
            if 0 < (cores := math.ceil(max(quota, 0) / period)) < _allowed_cores():
                os.environ.setdefault(_THREADS_VARIABLE, str(cores))


def thread_count() -> int:
    """Return how many threads should compute at once: one for each physical core that we have."""
    if (asked := os.environ.get(_THREADS_VARIABLE, "")).isdecimal() and int(asked):
        return int(asked)
    import psutil

    return min(_allowed_cores(), psutil.cpu_count(logical=False) or _allowed_cores())


def items_at_once() -> int:
    """Return how many items `in_threads` works on at a time."""
    return min(thread_count(), _MOST_THREADS)


def in_threads(work: Callable[[Item], Value], items: Iterable[Item]) -> Iterator[Value]:
    """Yield what `work` makes of each item, in order, working on one item for each core.

    It pays where a library does the work, and does not fill the cores by itself.
    """
    pool = ThreadPoolExecutor(items_at_once())
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)


def return_freed_memory() -> None:
    """Hand back the copies of the weights that loading or exporting a network has left."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def may_have_gpu() -> bool:
    """Return whether torch might find a GPU here. Asking torch itself would take seconds."""
    from importlib.metadata import version

    is_apple = sys.platform == "darwin" and platform.machine() == "arm64"
    has_nvidia = bool(shutil.which("nvidia-smi")) or any(Path("/dev").glob("nv[ih]*"))
    return is_apple or has_nvidia or any(maker in version("torch") for maker in ("rocm", "xpu"))


def _allowed_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
