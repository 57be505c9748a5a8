"""Checking what a Python program passes, so that every mistake raises `UserError`."""

import os
from collections.abc import Iterable, Mapping, Sized
from numbers import Integral
from pathlib import Path
from typing import Any

from explorer.errors import UserError
from explorer.storage.files import write_whole


def write_file(path: Path, data: bytes) -> None:
    """Write a file whole, so that an earlier one of that name survives a failed write."""
    try:
        write_whole(path, data)
    except OSError as error:
        raise UserError(f"Cannot write {path} ({error.strerror}); choose another place.") from error


def described(value: object) -> str:
    """Return a value's repr for an error message, or only its type if the repr is long."""
    text = repr(value)
    return text if len(text) <= 40 else f"a {type(value).__name__}"


def whole_number(value: Any, name: str) -> int:
    """Return the argument called `name` as an int, refusing floats and booleans."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise UserError(f"{name} is {described(value)}; give one whole number.")
    return int(value)


def one_k(k: Any) -> int:
    """Return K as an int, and point whoever gave several to `benchmark`."""
    if isinstance(k, list | tuple | range):
        raise UserError(f"k is {described(k)}; give one K here, or give the list to `benchmark`.")
    return whole_number(k, "k")


def several(values: Any, name: str) -> list[Any]:
    """Return one value, or a collection of them, as a list that is not empty."""
    single = isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable)
    listed = [values] if single else list(values)
    if not listed:
        raise UserError(f"{name} is empty; give at least one, or leave it out.")
    return listed


def text(value: Any, name: str) -> str:
    """Return the argument called `name`, which must be a string."""
    if not isinstance(value, str):
        raise UserError(f"{name} is {described(value)}; give one name, as a string.")
    return value


def texts(values: Any, name: str, may_be_empty: bool = False) -> list[str]:
    """Return one string, or a collection of them, as a list.

    With `may_be_empty`, None or an empty collection gives an empty list instead of an error.
    """
    if may_be_empty and (values is None or (isinstance(values, Sized) and not len(values))):
        return []
    return [text(value, f"One of {name}") for value in several(values, name)]


def path(value: Any, name: str) -> Path:
    """Return the argument called `name` as a `Path`, refusing what is not a string or path."""
    if not isinstance(value, str | os.PathLike):
        raise UserError(f"{name} is {described(value)}; give a path.")
    return Path(value)
