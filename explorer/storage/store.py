"""A folder of JSON and safetensors files that several processes can share."""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from filelock import FileLock
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from explorer.arrays import Array, Arrays
from explorer.errors import UserError
from explorer.paths import SHIPPED_FOLDER

FORMAT_VERSION = 1

Details: TypeAlias = dict[str, Any]


class Damaged(UserError):
    """A file of arrays that is cut short, or is not one."""


def make_key(*parts: object) -> str:
    """A short hash of everything that a stored result depends on."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Store:
    """Files are named relative to `root`. A reader sees all of a file or none of it."""

    root: Path

    def has(self, name: str) -> bool:
        return (self.root / name).is_file()

    def names(self, pattern: str) -> list[str]:
        return sorted(path.relative_to(self.root).as_posix() for path in self.root.glob(pattern))

    def lock(self, name: str) -> FileLock:
        """Held by whoever makes or changes `name`. The system releases it if they are killed."""
        return FileLock(self.root / "locks" / f"{make_key(name)}.lock", is_singleton=True)

    @contextmanager
    def holding(self, name: str) -> Iterator[None]:
        """`lock`, with a message if not even its empty file can be made."""
        lock = self.lock(name)
        try:
            lock.acquire()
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
                    self.write_arrays(name, *make())

    def discard_if_damaged(self, name: str) -> None:
        """Say so and clear the way for a new one. A shipped result is put back at once."""
        if self._is_damaged(name):
            with self.holding(name):
                if self._is_damaged(name):
                    log = logging.getLogger(__name__)
                    log.warning("%s is damaged, so it is made again.", self.root / name)
                    shipped = Store(SHIPPED_FOLDER)
                    self.copy_from(shipped, name) if shipped.has(name) else self.remove(name)

    def discard_damaged(self, *patterns: str) -> None:
        for pattern in patterns:
            for name in self.names(pattern):
                self.discard_if_damaged(name)

    def write_arrays(self, name: str, arrays: Arrays, details: Details | None = None) -> None:
        header = {"surf": json.dumps({"format": FORMAT_VERSION, **(details or {})})}
        contiguous = {key: np.asarray(array, order="C") for key, array in arrays.items()}
        self.write_bytes(name, save(contiguous, header))

    def read_arrays(self, name: str, *keys: str) -> Arrays:
        """The named arrays of a file, or all of them."""
        with self._open(name) as file:
            return {key: file.get_tensor(key) for key in keys or file.keys()}

    def read_row(self, name: str, key: str, row: int) -> Array:
        with self._open(name) as file:
            return file.get_slice(key)[row : row + 1][0]

    def read_details(self, name: str) -> Details:
        with self._open(name) as file:
            return self._without_version(name, json.loads(file.metadata()["surf"]))

    def write_json(self, name: str, content: Details, indent: int | None = 1) -> None:
        text = json.dumps({"format": FORMAT_VERSION, **content}, indent=indent, ensure_ascii=False)
        self.write_bytes(name, f"{text}\n".encode())

    def read_json(self, name: str) -> Details:
        try:
            content = json.loads((self.root / name).read_bytes())
        except ValueError as error:
            raise UserError(
                f"{self.root / name} is damaged ({error}); mend it or restore it from a backup."
            ) from error
        return self._without_version(name, content)

    def write_bytes(self, name: str, data: bytes) -> None:
        path = self.root / name
        # One temporary name a file, so that what a killed writer left is overwritten.
        partial = path.with_name(f".{path.name}.partial")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with self.lock(name):
                with partial.open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                partial.replace(path)
        except OSError as error:
            if partial.is_file():
                partial.unlink(missing_ok=True)
            raise self._unwritable(name, error) from error

    def copy_from(self, other: "Store", name: str) -> None:
        self.write_bytes(name, (other.root / name).read_bytes())

    def remove(self, name: str) -> None:
        """Delete a file or a folder, if it is there."""
        path = self.root / name
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)

    def _unwritable(self, name: str, error: OSError) -> UserError:
        return UserError(
            f"Cannot write {self.root / name} ({error.strerror}); free some space or choose "
            "another workspace with -w."
        )

    def _is_damaged(self, name: str) -> bool:
        try:
            with self._open(name):
                return False
        except UserError as error:
            return isinstance(error, Damaged)

    @contextmanager
    def _open(self, name: str) -> Iterator[Any]:
        try:
            with safe_open(self.root / name, framework="numpy") as file:
                yield file
        except FileNotFoundError as error:
            raise UserError(
                f"{self.root / name} is missing; restore it, or repeat the `surf-explorer build` "
                "command that made this workspace."
            ) from error
        except SafetensorError as error:
            raise Damaged(
                f"{self.root / name} is damaged; repeat the `surf-explorer` build or import "
                "command that made it."
            ) from error

    def _without_version(self, name: str, content: Details) -> Details:
        if content.pop("format", FORMAT_VERSION) > FORMAT_VERSION:
            raise UserError(
                f"{self.root / name} was written by a newer SURF Explorer; upgrade to open it."
            )
        return content
