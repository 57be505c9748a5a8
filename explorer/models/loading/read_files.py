"""Which local files a user's code reads, and whether they have changed since."""

import hashlib
import os
import stat
import sys
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache, wraps
from pathlib import Path
from typing import Any, NamedTuple

from explorer.data.labels.listing import is_image_name

_SYSTEM = ("/dev", "/etc", "/proc", "/run", "/sys", "/usr/lib", "/usr/share")
_NOT_LOCAL = {"site-packages", "dist-packages", "__pycache__"}
_PYTHON_SUFFIXES = (".py", ".pyc")


class Stamp(NamedTuple):
    """The state of a file, or of a folder that was listed.

    Attributes:
        digest: A hash of the file's bytes, or of the names in the folder.
        times: The file's size and times. While they stay the same, it is not hashed again.
        suffixes: In a folder, only names that end in one of these count. Empty for all names.
    """

    path: str
    digest: str
    times: list[int]
    suffixes: list[str]

    @property
    def is_missing(self) -> bool:
        """Return whether nothing is at the path now."""
        return not Path(self.path).exists()

    @property
    def has_changed(self) -> bool:
        """Return whether something else is at the path now."""
        with suppress(OSError):
            if not self.times or _size_and_times(Path(self.path)) != self.times:
                return stamp_of(Path(self.path), self.suffixes).digest != self.digest
        return False


def changes(stamps: Sequence[Stamp]) -> list[str]:
    """Return a phrase for each file or folder that has changed. A deleted file is no change."""
    files = [each.path for each in stamps if each.times and each.has_changed]
    if any(each.is_missing for each in stamps):
        return files
    folders = (each.path for each in stamps if not each.times and each.has_changed)
    return files or [f"The list of files in {folder}" for folder in folders][:1]


def stamp_of(path: Path, suffixes: list[str]) -> Stamp:
    """Return the present state of a file or folder."""
    if not path.is_dir():
        times = _size_and_times(path)
        return Stamp(str(path), _file_digest(path, *times), times, [])
    # New photos are the data's concern, and change no model.
    names = [n for n in os.listdir(path) if not n.startswith((".", "__")) and not is_image_name(n)]  # noqa: PTH208
    counted = sorted(name for name in names if not suffixes or Path(name).suffix in suffixes)
    return Stamp(str(path), hashlib.sha256(ascii(counted).encode()).hexdigest(), [], suffixes)


@dataclass
class Reads:
    """The paths that were `read`, `written` and `listed` while code ran."""

    read: set[Path] = field(default_factory=set)
    written: set[Path] = field(default_factory=set)
    listed: set[Path] = field(default_factory=set)

    def stamps(self, code: Path) -> list[Stamp]:
        """Return the state of the local paths that the `code` file read and did not write."""
        files = sorted(p for p in self.read - self.written if is_local(p, code) and p.is_file())
        stamps = []
        for path in (*files, *sorted(p for p in self.listed if is_local(p, code))):
            # Where the code chose among checkpoints, only another checkpoint is a change.
            kinds = {file.suffix for file in files if file.parent == path} - {*_PYTHON_SUFFIXES}
            with suppress(OSError):
                stamps.append(stamp_of(path, sorted(kinds)))
        return stamps


def is_local(path: Path, code: Path) -> bool:
    """Return whether a path is the user's, and no part of a library, its settings or the system."""
    if _NOT_LOCAL & set(path.parts):
        return False
    elsewhere = [*_library_folders()]
    with suppress(ValueError, IndexError, RuntimeError):
        if (first := path.relative_to(Path.home()).parts[0]).startswith("."):
            elsewhere.append(Path.home() / first)
    return not any(path.is_relative_to(p) and not code.is_relative_to(p) for p in elsewhere)


_watching: list[Reads] = []


@contextmanager
def watching() -> Iterator[Reads]:
    """Collect the paths that this process opens and lists within the block."""
    _start_listening()
    _watching.append(reads := Reads())
    try:
        yield reads
    finally:
        _watching.pop()


@cache
def _start_listening() -> None:
    """Listen to Python's audit events, and to safetensors, which opens its files in Rust."""
    import safetensors

    sys.addaudithook(_record_event)
    opener = safetensors.safe_open
    for module in list(sys.modules.values()):
        if getattr(module, "__dict__", {}).get("safe_open") is opener:
            vars(module)["safe_open"] = _recording(opener)


def _recording(opener: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(opener, updated=())
    def open_file(filename: Any, *arguments: Any, **options: Any) -> Any:
        _record_event("open", (filename, "r", os.O_RDONLY))
        return opener(filename, *arguments, **options)

    return open_file


def _record_event(event: str, arguments: tuple[Any, ...]) -> None:
    if not _watching or event not in ("open", "os.listdir", "os.scandir"):
        return
    if isinstance(arguments[0], int):
        return
    reads, path = _watching[-1], Path(os.fsdecode(arguments[0] or ".")).absolute()
    if event == "open":
        is_written = arguments[2] & (os.O_WRONLY | os.O_RDWR)
        (reads.written if is_written else reads.read).add(path)
    elif not _is_searching_for_modules():
        reads.listed.add(path)


def _is_searching_for_modules() -> bool:
    """Return whether the caller of `listdir` is Python, which lists every folder on its path."""
    return "importlib" in sys._getframe(2).f_globals.get("__name__", "")


@cache
def _library_folders() -> list[Path]:
    ours = Path(__file__).parents[2]
    return [ours, *map(Path, (sysconfig.get_path("stdlib"), *_SYSTEM))]


def _size_and_times(path: Path) -> list[int]:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise OSError(f"{path} is not a plain file.")
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


@lru_cache(maxsize=256)
def _file_digest(path: Path, *times: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
