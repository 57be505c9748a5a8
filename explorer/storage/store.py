"""A folder of JSON and safetensors files that several processes can share."""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias, TypeVar

from filelock import FileLock

from explorer.arrays import Array, Arrays
from explorer.errors import Interrupted, UserError
from explorer.option_names import option
from explorer.paths import SHIPPED_FOLDER
from explorer.storage.array_file import ArrayFile, Corrupt, encode, open_arrays
from explorer.storage.files import patiently, write_whole

FORMAT_VERSION = 3

Details: TypeAlias = dict[str, Any]
Field = TypeVar("Field")

_log = logging.getLogger(__name__)


class Damaged(UserError):
    """A file that is cut short, altered, or not of its kind."""


class ReadOnly(UserError):
    """The error for something that had to be kept in a folder that cannot be written."""


def make_key(*parts: object) -> str:
    """Return a 12-character hash of the JSON values that a stored result depends on."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


@cache
def _temporary_folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="surf-explorer-", ignore_cleanup_errors=True)


@dataclass(frozen=True)
class Store:
    """A folder of files that are named relative to `root`, and read whole or not at all.

    Where `root` cannot be written, what `ensure` makes lasts only as long as this process.
    """

    root: Path

    @cached_property
    def writable(self) -> bool:
        """Return whether the folder can be written to, or does not exist yet."""
        return os.access(self.root, os.W_OK) or not os.access(self.root, os.F_OK)

    @cached_property
    def for_results(self) -> "Store":
        """Return the store for new results and locks: this one, or else a temporary one."""
        if self.writable:
            return self
        folder = Path(_temporary_folder().name, make_key(str(self.root)))
        folder.mkdir(exist_ok=True)
        return Store(folder)

    def has(self, name: str) -> bool:
        """Return whether a file of this name is there."""
        return self._path(name).is_file()

    def names(self, pattern: str) -> list[str]:
        """Return the sorted names that match a glob, temporary results among them."""
        roots = {self.root, self.for_results.root}
        # Pages list the scores at every click, and `relative_to` would take most of that time.
        found = (path.parts[len(root.parts) :] for root in roots for path in root.glob(pattern))
        return sorted(set(map("/".join, found)))

    def lock(self, name: str) -> FileLock:
        """Return the lock that is held by whoever makes or changes `name`.

        The system releases it if they are killed.
        """
        path = self.for_results.root / "locks" / f"{make_key(name)}.lock"
        return FileLock(path, is_singleton=True)

    @contextmanager
    def holding(self, name: str, timeout: float = -1) -> Iterator[None]:
        """Hold the `lock` of `name`, with a clear error if its empty file cannot be made.

        A `timeout` is in seconds, and raises TimeoutError when it runs out.
        """
        lock = self.lock(name)
        try:
            lock.acquire(timeout)
        except TimeoutError:
            raise
        except OSError as error:
            raise self._unwritable(name, error) from error
        try:
            yield
        finally:
            lock.release()

    def ensure(self, name: str, make: Callable[[], tuple[Arrays, Details]]) -> None:
        """Make and store a result, unless it is there or another process is first to it."""
        if not self.has(name):
            with self.holding(name):
                if not self.has(name):
                    self.for_results.write_arrays(name, *make())

    def discard_if_damaged(self, name: str) -> None:
        """Remove a damaged file of arrays, with a warning, so that it is made again.

        A shipped result is put back at once.
        """
        if self.writable and self._is_damaged(name):
            with self.holding(name):
                if self._is_damaged(name):
                    _log.warning("%s is damaged, so it is made again.", self.root / name)
                    if (shipped := Store(SHIPPED_FOLDER)).has(name):
                        self.copy_from(shipped, name)
                    else:
                        self.remove(name)

    def discard_damaged(self, *patterns: str) -> None:
        """Apply `discard_if_damaged` to every file that matches one of these globs."""
        for pattern in patterns:
            for name in self.names(pattern):
                self.discard_if_damaged(name)

    def write_arrays(self, name: str, arrays: Arrays, details: Details | None = None) -> None:
        """Write a file of arrays, with `details` and the format's version as JSON in it."""
        text = json.dumps({"format": FORMAT_VERSION, **(details or {})})
        self.write_bytes(name, encode(arrays, text))

    def read_arrays(self, name: str, *keys: str) -> Arrays:
        """Read the named arrays of a file, or all of them."""
        with self._open(name) as file:
            return {key: file.array(key) for key in keys or file.keys}

    def read_row(self, name: str, key: str, row: int) -> Array:
        """Read one row of the array `key` in a file."""
        with self._open(name) as file:
            return file.row(key, row)

    def read_details(self, name: str) -> Details:
        """Read the details that were written beside a file's arrays."""
        with self._open(name) as file:
            return self._parsed(name, file.text)

    def write_json(self, name: str, content: Details, indent: int | None = 1) -> None:
        """Write a JSON file, adding the format's version to its content."""
        text = json.dumps({"format": FORMAT_VERSION, **content}, indent=indent, ensure_ascii=False)
        self.write_bytes(name, f"{text}\n".encode())

    def read_json(self, name: str) -> Details:
        """Read a JSON file, without its format's version.

        A missing file raises FileNotFoundError, since what that means is for the caller to say.
        """
        try:
            return self._parsed(name, patiently((self.root / name).read_bytes))
        except FileNotFoundError:
            raise
        except OSError as error:
            raise self._unreadable(name, error) from error

    def format_of(self, name: str) -> object:
        """Return the format that a JSON file says it has, or None if it cannot be read."""
        with suppress(OSError, ValueError, AttributeError, RecursionError):
            return json.loads((self.root / name).read_bytes()).get("format")
        return None

    def read_optional(self, name: str, field: str, empty: Field) -> Field:
        """Read one field of a JSON file that work can go on without, or return `empty`.

        A damaged file, or a value of another type than `empty`, is passed over with a warning.
        """
        try:
            value = self.read_json(name).get(field, empty)
        except FileNotFoundError:
            return empty
        except Damaged:
            value = None
        if isinstance(value, type(empty)):
            return value
        _log.warning("%s is damaged, so it is passed over.", self.root / name)
        return empty

    def write_bytes(self, name: str, data: bytes) -> None:
        """Write a file whole, under its lock, making its folder if need be."""
        self.check_writable()
        path = self.root / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with self.lock(name):
                write_whole(path, data)
        except OSError as error:
            raise self._unwritable(name, error) from error

    def check_writable(self) -> None:
        """Raise `ReadOnly` unless the folder can be written to."""
        if not self.writable:
            raise ReadOnly(f"{self.root} is read-only; copy it to a folder that you can write to.")

    def copy_from(self, other: "Store", name: str) -> None:
        """Copy one file from another store, under the same name."""
        self.write_bytes(name, (other.root / name).read_bytes())

    def copy_results(self, other: "Store", names: Iterable[str]) -> None:
        """Copy many files of arrays from another store.

        Their checksums take the place of a flush to disk.
        """
        for name in names:
            path = self.for_results.root / name
            partial = path.with_name(f".{path.name}.copying")
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(other.root / name, partial)
                partial.replace(path)
            except OSError as error:
                raise self._unwritable(name, error) from error

    def rename(self, name: str, new_name: str) -> None:
        """Move a file, if it is there."""
        path, new_path = self.root / name, self.root / new_name
        try:
            if path.is_file():
                new_path.parent.mkdir(parents=True, exist_ok=True)
                patiently(lambda: path.replace(new_path))
        except OSError as error:
            raise self._unwritable(new_name, error) from error

    def remove(self, name: str) -> None:
        """Delete a file or a folder, if it is there."""
        path = self.for_results.root / name
        try:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path, ignore_errors=True)
            else:
                patiently(lambda: path.unlink(missing_ok=True))
        except OSError as error:
            raise UserError(
                f"Cannot delete {path} ({error.strerror}); close whatever has it open."
            ) from error

    def _path(self, name: str) -> Path:
        path = self.root / name
        return path if self.writable or path.exists() else self.for_results.root / name

    def _unwritable(self, name: str, error: OSError) -> Interrupted:
        remedy = "free some space"
        if isinstance(error, PermissionError):
            remedy = "check its permissions, close whatever has it open"
        return Interrupted(
            f"Cannot write {self.root / name} ({error.strerror}); {remedy}, or choose another "
            f"workspace with {option('-w')}."
        )

    def _unreadable(self, name: str, error: OSError) -> UserError:
        return UserError(
            f"Cannot read {self.root / name} ({error.strerror or error}); check its permissions."
        )

    def _is_damaged(self, name: str) -> bool:
        try:
            with self._open(name) as file:
                self._parsed(name, file.text)
                file.check(*file.keys)
        except UserError as error:
            return isinstance(error, Damaged)
        return False

    @contextmanager
    def _open(self, name: str) -> Iterator[ArrayFile]:
        try:
            with open_arrays(self._path(name)) as file:
                yield file
        except FileNotFoundError as error:
            raise UserError(
                f"{self.root / name} is missing; restore it, or repeat the `surf-explorer build` "
                "command that made this workspace."
            ) from error
        except OSError as error:
            raise self._unreadable(name, error) from error
        except Corrupt as error:
            raise Damaged(
                f"{self.root / name} is damaged; repeat the `surf-explorer` build or import "
                "command that made it."
            ) from error

    def _parsed(self, name: str, text: str | bytes) -> Details:
        try:
            content = dict(json.loads(text).items())
            newer = content.pop("format", FORMAT_VERSION) > FORMAT_VERSION
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            why = f" ({error})" if isinstance(error, ValueError) else ""
            raise Damaged(
                f"{self.root / name} is damaged{why}; mend it or restore it from a backup."
            ) from error
        if newer:
            raise UserError(
                f"{self.root / name} was written by a newer SURF Explorer; upgrade to open it."
            )
        return content
