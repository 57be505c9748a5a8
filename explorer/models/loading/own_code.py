"""A function of the user's that returns their model, and the error that asks for one."""

import hashlib
import re
import sys
import traceback
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, Self

from explorer.errors import UserError
from explorer.option_names import option, surface
from explorer.paths import expanded

_SPEC = re.compile(r"(.+\.py)(?::(.*))?", re.IGNORECASE)
_TEMPLATE = """
    def load():
        model = ...  # built as for training, with your weights loaded
        transform = ...  # the one that you evaluate with
        class_names = ["heron", "egret"]  # in the order of the outputs
        return model, transform, class_names
"""


class Returned(NamedTuple):
    module: Any
    transform: Callable[..., Any] | None
    class_names: Any = ()


class NeedsCode(UserError):
    """Only the user's own code can build this model. `otherwise` is another way out."""

    def __init__(self, cause: str, otherwise: str = "") -> None:
        other = otherwise and f", or {otherwise}"
        remedy = f"give {option('--model mine.py:load')}"
        if surface() == "form":
            super().__init__(
                f"{cause}; write a function that returns the model and {remedy}{other}."
            )
        else:
            super().__init__(
                f"This model needs your own code. Write mine.py:\n{_TEMPLATE}\n"
                f"{cause}; write that file and {remedy}{other}."
            )


@dataclass(frozen=True)
class OwnCode:
    """A `function` in the `file`, as that was when it held `source`. It runs in `folder`."""

    file: Path
    function: str
    source: bytes
    folder: Path

    @classmethod
    def named(cls, spec: str) -> Self | None:
        """The code that "FILE.py:FUNCTION" names, or None for any other kind of model."""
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
        return f"{self.file}:{self.function}"

    @property
    def title(self) -> str:
        return f"{self.file.name}:{self.function}"

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.source).hexdigest()

    def run(self) -> Returned:
        """What the function returns. The bytes that were hashed are the ones that run."""
        module = ModuleType(f"surf_own_{self.digest[:12]}")
        module.__file__, sys.modules[module.__name__] = str(self.file), module
        if str(self.file.parent) not in sys.path:
            sys.path.insert(0, str(self.file.parent))
        try:
            with chdir(self.folder):
                exec(compile(self.source, self.file, "exec"), vars(module))
                function = getattr(module, self.function, None)
                returned = function() if callable(function) else None
        except (Exception, SystemExit) as error:  # the user's own code may raise anything
            raise UserError(f"{self._place_of(error)} raised {_in_a_line(error)}.") from error
        if not callable(function):
            raise UserError(f"{self.file} has no function {self.function}; check the name.")
        if not isinstance(returned, tuple | list) or len(returned) not in (2, 3):
            raise UserError(
                f"{self.title} must return (module, transform) or (module, transform, class_names)."
            )
        return Returned(*returned)

    def _place_of(self, error: BaseException) -> str:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(self.file)]
        return f"Line {lines[-1]} of {self.file}" if lines else str(self.file)


def _in_a_line(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300].rstrip('.')}"
