"""A function of the user's that returns their model, and the error that asks for one."""

import hashlib
import importlib
import os
import re
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, chdir, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent
from types import ModuleType
from typing import Any, NamedTuple, Self

from explorer.errors import UserError
from explorer.models.loading.read_files import Stamp, is_local, watching
from explorer.option_names import option, surface
from explorer.paths import expanded

_SPEC = re.compile(r"(.+\.py)(?::(.*))?", re.IGNORECASE)
_OWN = "surf_own_"
_TEMPLATE = """
def load():
    model = ...  # built as for training, with your weights loaded
    transform = ...  # the one that you evaluate with
    class_names = ["heron", "egret"]  # in the order of the outputs
    return model, transform, class_names
"""
# Running changes the process's folder, arguments and path, so runs take turns.
_RUNNING = threading.RLock()
# What the last run added. The next one starts without them, and so sees its files as they are now.
_added_modules: list[str] = []
_added_folders: list[str] = []


class Returned(NamedTuple):
    """What a user's function returned, and the local `files` that were read on the way."""

    module: Any
    transform: Callable[..., Any] | None
    class_names: Any
    files: Sequence[Stamp]


class NeedsCode(UserError):
    """The error for a model that only the user's code can build. `otherwise` is another remedy."""

    def __init__(self, cause: str, otherwise: str = "", template: str = _TEMPLATE) -> None:
        other = otherwise and f", or {otherwise}"
        remedy = f"give {option('--model mine.py:load')}"
        if surface() == "form":
            super().__init__(
                f"{cause}; write a function that returns the model and {remedy}{other}."
            )
        else:
            super().__init__(
                f"This model needs your own code. Write mine.py:\n{indent(template, '    ')}\n"
                f"{cause}; write that file and {remedy}{other}."
            )


@dataclass(frozen=True)
class OwnCode:
    """A user's `function`, its `file`, that file's `source`, and the `folder` that it runs in."""

    file: Path
    function: str
    source: bytes
    folder: Path

    @classmethod
    def named(cls, spec: str) -> Self | None:
        """Return the code that "FILE.py:FUNCTION" names, or None for any other kind of model."""
        if not (found := _SPEC.fullmatch(spec)):
            return None
        if not (found[2] or "").isidentifier():
            raise UserError(f"Name the function that returns the model, as in {found[1]}:load.")
        file = expanded(found[1]).resolve()
        try:
            return cls(file, found[2], file.read_bytes(), Path.cwd())
        except OSError as error:
            raise UserError(f"Cannot read {file} ({error.strerror}); check the path.") from error

    @property
    def spec(self) -> str:
        """Return "FILE.py:FUNCTION", with the whole path."""
        return f"{self.file}:{self.function}"

    @property
    def title(self) -> str:
        """Return "FILE.py:FUNCTION", without the folder."""
        return f"{self.file.name}:{self.function}"

    @property
    def digest(self) -> str:
        """Return a hash of the source."""
        return hashlib.sha256(self.source).hexdigest()

    def run(self) -> Returned:
        """Run the file as `python -m` would, except that it is not named __main__, and call the
        function. The bytes that were hashed are the ones that run."""
        try:
            with _RUNNING, self._as_a_program() as module, watching() as reads:
                known = set(sys.modules)
                try:
                    if module.__package__ and self.file.with_name("__init__.py").is_file():
                        importlib.import_module(module.__package__)
                    exec(compile(self.source, self.file, "exec"), vars(module))
                    function = getattr(module, self.function, None)
                    returned = function() if callable(function) else None
                finally:
                    imported = _local_modules(self.file, known)
                    _added_modules.extend(imported.keys() - known)
        except (Exception, SystemExit) as error:  # the user's own code may raise anything
            raise UserError(f"{self._place_of(error)} raised {_in_a_line(error)}.") from error
        if not callable(function):
            raise UserError(f"{self.file} has no function {self.function}; check the name.")
        if not isinstance(returned, tuple | list) or len(returned) not in (2, 3):
            raise UserError(
                f"{self.title} must return (module, transform) or (module, transform, class_names)."
            )
        reads.read |= {self.file, *imported.values()}
        names = returned[2] if len(returned) == 3 else ()
        return Returned(returned[0], returned[1], names, reads.stamps(self.file))

    def _package(self) -> tuple[str, list[Path]]:
        """Return the file's package, or "", and the folders to import from, in order."""
        here = root = self.file.parent
        while (root / "__init__.py").is_file() and root.name.isidentifier():
            root = root.parent
        # A package's files must not hide libraries of the same names, so its folder comes last.
        folders = [here, self.folder] if root == here else [self.folder, root]
        if here.is_relative_to(self.folder) and self.folder in (root, *root.parents):
            parts = here.relative_to(self.folder).parts
            if root == here and all(map(str.isidentifier, parts)):
                root = self.folder
        return ".".join(here.relative_to(root).parts), folders

    @contextmanager
    def _as_a_program(self) -> Iterator[ModuleType]:
        """Give an empty module for the file, with the process set up as if it had just started."""
        for name in _added_modules:
            sys.modules.pop(name, None)
        package, first = self._package()
        usual = [folder for folder in sys.path if folder not in _added_folders]
        module = ModuleType(f"{_OWN}{self.digest[:12]}")
        module.__file__, module.__package__ = str(self.file), package
        before = sys.argv, sys.dont_write_bytecode, sys.modules["__main__"]
        _added_modules.clear()
        # A model that this file once pickled looks for its classes in __main__.
        sys.modules[module.__name__] = sys.modules["__main__"] = module
        # Python would trust bytecode over an edit made within the same second.
        sys.argv, sys.dont_write_bytecode = [str(self.file)], True
        sys.path[:] = [*map(str, first), *usual, str(self.file.parent)]
        importlib.invalidate_caches()
        try:
            with chdir(self.folder), printing_to_stderr(), _descriptor_to_stderr():
                yield module
        finally:
            sys.argv, sys.dont_write_bytecode, sys.modules["__main__"] = before
            # The model may import more as it runs, but from now on our own imports come first.
            added = (str(self.folder / folder) for folder in sys.path if folder not in usual)
            _added_folders[:] = [folder for folder in dict.fromkeys(added) if folder not in usual]
            sys.path[:] = [*usual, *_added_folders]

    def _place_of(self, error: BaseException) -> str:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(self.file)]
        return f"Line {lines[-1]} of {self.file}" if lines else str(self.file)


def _in_a_line(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300].rstrip('.')}"


def _local_modules(code: Path, known: set[str]) -> dict[str, Path]:
    """Return the user's modules that are newly imported, or that lie beside the code's file."""
    found = {}
    for name, module in list(sys.modules.items()):
        values = getattr(module, "__dict__", {})
        # A folder without an __init__.py has no file.
        place = values.get("__file__") or (values.get("__spec__") and values.get("__path__"))
        with suppress(TypeError, KeyError, StopIteration):
            path = Path(place if isinstance(place, str) else next(iter(place)))  # type: ignore[arg-type]
            is_its = name not in known or (path.parent == code.parent and _OWN not in name)
            if is_its and path.is_absolute() and is_local(path, code):
                found[name] = path
    return found


class _Redirection:
    """How many threads are printing to stderr, and the stdout to go back to."""

    lock, users, stdout = threading.Lock(), 0, sys.stdout


@contextmanager
def printing_to_stderr() -> Iterator[None]:
    """Send what a user's code prints to stderr, which keeps it out of our JSON and CSV.

    Unlike with `redirect_stdout`, threads may enter and leave in any order.
    """
    with _Redirection.lock:
        if not _Redirection.users:
            _Redirection.stdout, sys.stdout = sys.stdout, sys.stderr
        _Redirection.users += 1
    try:
        yield
    finally:
        with _Redirection.lock:
            _Redirection.users -= 1
            if not _Redirection.users:
                sys.stdout = _Redirection.stdout


@contextmanager
def _descriptor_to_stderr() -> Iterator[None]:
    """Do the same for child processes and compiled libraries, which bypass `sys.stdout`."""
    with ExitStack() as undo:
        with suppress(OSError, AttributeError, ValueError):  # a process may have no stdout
            sys.__stdout__.flush()  # type: ignore[union-attr]
            undo.callback(os.close, saved := os.dup(1))
            undo.callback(os.dup2, saved, 1)
            undo.callback(sys.__stdout__.flush)  # type: ignore[union-attr]
            os.dup2(2, 1)
        yield
