"""Writing and deleting files that another process may have open."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

Outcome = TypeVar("Outcome")
_PAUSES = (0.01, 0.03, 0.1, 0.3, 0.6, 1.0)


def patiently(action: Callable[[], Outcome]) -> Outcome:
    """Return what `action` returns, trying for two seconds while it is denied.

    Windows denies replacing or deleting a file while a reader or a virus scanner has it open,
    and opening one while it is being replaced.
    """
    for pause in _PAUSES:
        with suppress(PermissionError):
            return action()
        time.sleep(pause)
    return action()


def write_whole(path: Path, data: bytes) -> None:
    """Write a file so that a reader sees the earlier one or all of the new, even after a kill."""
    # One temporary name a file, so that what a killed writer left is overwritten.
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        patiently(lambda: partial.replace(path))
    except OSError:
        with suppress(OSError):
            partial.unlink()
        raise
