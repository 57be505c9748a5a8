"""A version of the program, the workspaces that it keeps, and the copies that rows are timed on."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import psutil
from harness import sized
from PIL import Image, ImageOps

HERE = Path(__file__).resolve().parent
EXPLORER = ("-m", "explorer")
TOKEN = "timing"
RUNS = range(sized(2, 1))
_COFFEE = "build -w {w} --data {photos}/coffee/labels.csv [--masks {photos}/coffee/lesions]"
_CLOTHES = "build -w {w} --data {photos}/clothes --model "
BUILDS = {
    "coffee": _COFFEE + " --model resnet18.a1_in1k",
    "clothes": _CLOTHES + "facebook/dinov2-small",
    "other-clothes": _CLOTHES + "resnet18.a1_in1k",
    "caltech": "build -w {w} --caltech101 {photos}",
    "tenfold": "benchmark -w {w} --methods bias-only",
}
_EMBED_ALL = "import sys, explorer; explorer.open_workspace(sys.argv[1]).embeddings('all')"


class Failed(Exception):
    """A row could not be run. In another version, that means that it lacks the feature."""


@dataclass(frozen=True)
class Work:
    """What a row cannot do without, apart from starting Python.

    Attributes:
        photos, held_out, train: Forward passes: so many, and so many for each such photo.
        reads: How many times it must read all of the workspace's embeddings.
        again: Whether a warm run has to do it all again.
    """

    photos: int = 0
    held_out: int = 0
    train: int = 0
    reads: float = 0
    again: bool = False


@dataclass(frozen=True)
class Timing:
    """The seconds of a first run and of later ones, and the most memory that any of them held."""

    name: str
    seconds: Sequence[float]
    gigabytes: float | None = None
    work: Work = Work()


@dataclass(frozen=True)
class Row:
    """One measurement, which may give several timings. A `long` one is taken only on request."""

    kind: str
    name: str
    workspace: str
    measure: Callable[["Trial"], Iterator[Timing]]
    long: bool = False

    @property
    def label(self) -> str:
        return f"{self.kind} {self.name}, {self.workspace}"


@dataclass
class Process:
    """A running program. `gigabytes` is the most that it and its children have held together."""

    handle: subprocess.Popen[bytes]
    output: Path
    started: float
    gigabytes: float = 0.0

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.started

    def family(self) -> list[psutil.Process]:
        parent = psutil.Process(self.handle.pid)
        return [*parent.children(recursive=True), parent]

    def failure(self) -> Failed:
        return Failed(self.output.read_text().strip()[-600:])


@dataclass(frozen=True)
class Version:
    """A checkout, with the folder in which it keeps its workspaces and their caches."""

    checkout: Path
    folder: Path
    photos: Path

    def kept(self, name: str) -> Path:
        """Return this workspace, built or brought up to date if the code has changed since."""
        workspace, stamp = self.folder / name, self.folder / f"{name}.built"
        code = str(max(file.stat().st_mtime for file in self.checkout.glob("explorer/**/*.py")))
        if sized(stamp.exists() and stamp.read_text() == code, workspace.exists()):
            return workspace
        print(f"Preparing {workspace}", file=sys.stderr)
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            trial = Trial(self, workspace, self.folder / f"{name}-cache", Path(scratch))
            if name == "tenfold":
                trial.run(HERE / "synthetic.py", "tenfold", self.kept("caltech"), workspace)
            trial.run(*EXPLORER, *trial.words(BUILDS[name]))
            if name == "caltech":
                trial.run("-c", _EMBED_ALL, workspace)
        stamp.write_text(code)
        return workspace

    @contextmanager
    def trial(self, name: str) -> Iterator["Trial"]:
        """Yield a copy of this workspace and its cache, as `build` left them, or else nothing."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.folder) as temporary:
            scratch = Path(temporary)
            trial = Trial(self, scratch / "workspace", scratch / "cache", scratch)
            if name in BUILDS:
                linked(self.kept(name), trial.workspace)
                if (cache := self.folder / f"{name}-cache").exists():
                    # A database is changed in place, so it can't be shared.
                    shutil.copytree(cache, trial.cache, copy_function=_link_unless_database)
            yield trial


def linked(folder: Path, copy: Path) -> Path:
    """Copy a workspace's folder by links, which is safe since its files are never rewritten."""
    ignored = shutil.ignore_patterns("locks", "jobs")
    return shutil.copytree(folder, copy, symlinks=True, ignore=ignored, copy_function=os.link)


def _link_unless_database(source: str, copy: str) -> object:
    return (shutil.copy2 if ".db" in Path(source).name else os.link)(source, copy)


@dataclass
class Trial:
    """A workspace, a cache and a scratch folder, on which one version's programs are run."""

    version: Version
    workspace: Path
    cache: Path
    scratch: Path

    @cached_property
    def images(self) -> dict[str, Any]:
        return json.loads((self.workspace / "images.json").read_text())

    @cached_property
    def held_out(self) -> list[str]:
        pairs = zip(self.images["names"], self.images["roles"], strict=True)
        return [name for name, role in pairs if role in ("evaluation", "test")]

    def new_photos(self, count: int) -> list[Path]:
        """Write mirror images of held-out photos, which no cache has seen."""
        root = self.workspace / json.loads(self._manifest.read_text())["photos"]
        paths = [self.scratch / f"new-{number}.jpg" for number in range(count)]
        step = max(1, len(self.held_out) // count)
        for path, name in zip(paths, self.held_out[::step], strict=False):
            ImageOps.mirror(Image.open(root / name).convert("RGB")).save(path, quality=90)
        return paths

    def forget_fits(self) -> None:
        """Delete all concepts and scores."""
        for name in ("banks", "parts", "prepared", "scores", "examples", "presence"):
            shutil.rmtree(self.workspace / name, ignore_errors=True)
        self.unship()

    def unship(self) -> None:
        """Keep Caltech-101's shipped results from coming back once they are deleted."""
        manifest = json.loads(self._manifest.read_text())
        manifest["model"]["shipped"] = False
        self._manifest.unlink()
        self._manifest.write_text(json.dumps(manifest))

    def fill(self, text: str, run: int = 0) -> str:
        """Fill in the names in braces. `run` counts from 0, and is part of `new` and `out`."""
        known = {"w": self.workspace, "photos": self.version.photos, "run": run}
        known |= {"scratch": self.scratch, "out": self.scratch / f"out-{run}"}
        if "{new}" in text:
            known["new"] = self.new_photos(2)[run]
        if "{image}" in text:
            known["image"] = self.held_out[len(self.held_out) // 2]
        if "{class}" in text:
            known["class"] = self.images["classes"][1]
        if "{other}" in text:
            if not (other := self.scratch / "other").exists():
                linked(self.version.kept("other-clothes"), other)
            known["other"] = other
        return text.format_map(known)

    def words(self, line: str, run: int = 0) -> list[str]:
        """Split and fill a command line. An option in brackets is for the versions that have it."""
        if option := re.search(r"\[((\S+) .*)\]", line):
            known = self.run(*EXPLORER, line.split()[0], "--help").printed
            line = line.replace(option[0], option[1] if option[2] in known else "")
        return [self.fill(word, run) for word in shlex.split(line)]

    @contextmanager
    def running(self, *arguments: object) -> Iterator[Process]:
        """Start Python with these arguments, watch its memory, and kill it afterwards."""
        paths = filter(None, (str(self.version.checkout), os.environ.get("PYTHONPATH")))
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(paths),
            "SURF_DATA_DIR": str(self.scratch / "data"),
            "SURF_CACHE_DIR": str(self.cache),
            "SURF_TOKEN": TOKEN,
            "STREAMLIT_SERVER_HEADLESS": "true",
        }
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        command, stop = [sys.executable, *map(str, arguments)], threading.Event()
        with tempfile.NamedTemporaryFile(dir=self.scratch, delete=False) as log:
            started = time.perf_counter()
            handle = subprocess.Popen(
                command, cwd=self.scratch, env=environment, stdout=log, stderr=log
            )
        process = Process(handle, Path(log.name), started)

        def watch() -> None:
            while not stop.wait(0.1 if process.seconds < 3 else 0.25):
                with suppress(psutil.Error):
                    # Resident sizes count shared libraries once a process, so this errs high.
                    resident = sum(member.memory_info().rss for member in process.family())
                    process.gigabytes = max(process.gigabytes, resident / 1e9)

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield process
        finally:
            stop.set()
            if handle.poll() is None:
                for member in process.family():
                    with suppress(psutil.Error):
                        member.kill()
            handle.wait()

    def run(self, *arguments: object) -> "Finished":
        with self.running(*arguments) as process:
            if process.handle.wait():
                raise process.failure()
            return Finished(process.seconds, process.gigabytes, process.output.read_text())

    @property
    def _manifest(self) -> Path:
        return self.workspace / "workspace.json"


@dataclass(frozen=True)
class Finished:
    seconds: float
    gigabytes: float
    printed: str

    @property
    def reported(self) -> list[float]:
        """Return the seconds that the program timed itself, and printed as its last line."""
        return json.loads(self.printed.splitlines()[-1])


def timing_of(name: str, runs: Sequence[Finished], work: Work = Work()) -> Timing:
    return Timing(name, [run.seconds for run in runs], max(run.gigabytes for run in runs), work)
