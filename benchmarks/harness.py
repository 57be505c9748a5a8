"""Running the command, watching its memory, and printing times."""

import os
import platform
import shutil
import socket
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import psutil
from playwright.sync_api import Page, sync_playwright

Value = TypeVar("Value")


def sized(full: Value, smoke: Value) -> Value:
    """With SURF_BENCHMARK_SMOKE set, a script does only enough to show that it still runs."""
    return smoke if os.environ.get("SURF_BENCHMARK_SMOKE") else full


def timed(work: Callable[..., Value], *arguments: Any) -> tuple[Value, float]:
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


@dataclass
class Run:
    """`peak_gb` is the most memory held at once by the command and its children together."""

    process: subprocess.Popen[bytes]
    started: float
    peak_gb: float = 0.0
    resident_gb: float = 0.0

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.started

    def family(self) -> list[psutil.Process]:
        parent = psutil.Process(self.process.pid)
        return [*parent.children(recursive=True), parent]


@contextmanager
def running(*arguments: object, **environment: str) -> Iterator[Run]:
    command = [sys.executable, "-m", "explorer", *map(str, arguments)]
    environment = os.environ | environment | {"STREAMLIT_SERVER_HEADLESS": "true"}
    started = time.perf_counter()
    run = Run(subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL), started)
    stop = threading.Event()

    def watch() -> None:
        while not stop.wait(0.25):
            with suppress(psutil.Error):
                # Resident sizes count shared libraries once a process, so this errs high.
                resident = sum(member.memory_info().rss for member in run.family())
                run.resident_gb = resident / 1e9
                run.peak_gb = max(run.peak_gb, run.resident_gb)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield run
    finally:
        stop.set()
        with suppress(psutil.Error):
            for member in run.family():
                member.kill()
        run.process.wait()


def report(label: str, *arguments: object) -> None:
    with running(*arguments) as run:
        if run.process.wait():
            raise SystemExit(f"{label} failed.")
        print(f"{label}: {run.seconds:.0f} s, {run.peak_gb:.2f} GB", flush=True)


def linked_copy(workspace: Path, copy: Path, *patterns: str) -> Path:
    """A workspace that has only these folders of another. Files are linked, not copied."""
    files = (file for pattern in patterns for file in workspace.glob(f"{pattern}/**/*.*"))
    for file in (workspace / "workspace.json", workspace / "images.json", *files):
        if not (link := copy / file.relative_to(workspace)).exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.hardlink_to(file)
    return copy


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for_port(run: Run, port: int) -> None:
    while run.process.poll() is None:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.02)
    raise SystemExit("The server stopped.")


def print_machine() -> None:
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")


def print_times(label: str, milliseconds: Sequence[float]) -> None:
    p95 = statistics.quantiles(milliseconds, n=20, method="inclusive")[-1]
    median = statistics.median(milliseconds)
    print(f"{label}: median {median:.0f} ms, p95 {p95:.0f} ms of {len(milliseconds)}", flush=True)


@contextmanager
def browser_page() -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page(viewport={"width": 1440, "height": 900})
