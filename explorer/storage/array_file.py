"""Safetensors files with a checksum for each array, and one for the text beside them."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from explorer.arrays import Array, Arrays
from explorer.storage.files import patiently

TEXT, CHECKSUMS = "surf", "surf-checksums"
_VERSIONS_REMEMBERED = 100_000
# The arrays that this process has found sound, each with its file's version.
_verified: set[tuple[object, ...]] = set()


class Corrupt(Exception):
    """The error for a file that is not as it was written."""


def encode(arrays: Arrays, text: str) -> bytes:
    """Return the bytes of a safetensors file of these arrays and text, with their checksums."""
    contiguous = {key: np.asarray(array, order="C") for key, array in arrays.items()}
    checksums = {
        "text": zlib.crc32(text.encode()),
        "arrays": {key: _checksum(array) for key, array in contiguous.items()},
    }
    return save(contiguous, {TEXT: text, CHECKSUMS: json.dumps(checksums)})


@contextmanager
def open_arrays(path: Path) -> Iterator["ArrayFile"]:
    """Open a file that `encode` made, and raise `Corrupt` if it is not as it was written."""
    status = path.stat()
    version = (path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    try:
        with patiently(lambda: safe_open(path, framework="numpy")) as file:
            yield ArrayFile(file, version)
    except SafetensorError as error:
        raise Corrupt from error


class ArrayFile:
    """An open file of arrays, with their `keys` and the `text` beside them.

    An array is checked when it is first read, so that one can be had without the others.
    """

    def __init__(self, file: Any, version: tuple[object, ...]) -> None:
        self._file, self._version = file, version
        self.keys: list[str] = file.keys()
        metadata = file.metadata() or {}
        try:
            self.text: str = metadata[TEXT]
            checksums = json.loads(metadata[CHECKSUMS])
            self._checksums: dict[str, int] = checksums["arrays"]
            text_is_sound = checksums["text"] == zlib.crc32(self.text.encode())
            if not text_is_sound or set(self._checksums) != set(self.keys):
                raise Corrupt
        except (KeyError, RecursionError, ValueError) as error:
            raise Corrupt from error

    def array(self, key: str) -> Array:
        """Read one array, and raise `Corrupt` if its checksum is wrong."""
        array: Array = self._file.get_tensor(key)
        if (self._version, key) not in _verified:
            if self._checksums[key] != _checksum(array):
                raise Corrupt
            if len(_verified) > _VERSIONS_REMEMBERED:
                _verified.clear()
            _verified.add((self._version, key))
        return array

    def row(self, key: str, row: int) -> Array:
        """Read one row of an array. Only the first reading loads it all, to check it."""
        self.check(key)
        return self._file.get_slice(key)[row : row + 1][0]

    def check(self, *keys: str) -> None:
        """Raise `Corrupt` unless these arrays are sound. Each is checked once a process."""
        for key in keys:
            if (self._version, key) not in _verified:
                self.array(key)


def _checksum(array: Array) -> int:
    return zlib.crc32(array.reshape(-1).data, zlib.crc32(f"{array.dtype}{array.shape}".encode()))
