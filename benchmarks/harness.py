"""What several of the scripts share."""

import os
import platform
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

Value = TypeVar("Value")


def sized(full: Value, smoke: Value) -> Value:
    """With SURF_BENCHMARK_SMOKE set, a script does only enough to show that it still runs."""
    return smoke if os.environ.get("SURF_BENCHMARK_SMOKE") else full


def timed(work: Callable[..., Value], *arguments: Any) -> tuple[Value, float]:
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def linked_copy(workspace: Path, copy: Path, *patterns: str) -> Path:
    """A workspace that has only these folders of another. Files are linked, not copied."""
    files = (file for pattern in patterns for file in workspace.glob(f"{pattern}/**/*.*"))
    for file in (workspace / "workspace.json", workspace / "images.json", *files):
        if not (link := copy / file.relative_to(workspace)).exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.hardlink_to(file)
    return copy


def print_machine() -> None:
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
