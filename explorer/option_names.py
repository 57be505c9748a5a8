"""What an option is called where it was given: in a command, in Python, or in the app's form."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal, TypeAlias

Surface: TypeAlias = Literal["command", "python", "form"]

FIELDS = {
    "--data": "Images",
    "--model": "Model",
    "-w": "Workspace name",
    "--arch": "Architecture",
    "--class-names": "Class names",
    "--task": "Task",
    "--columns": "Label columns",
    "--head": "Head",
    "--preprocessing": "Preprocessing",
    "--labels": "Classes from",
    "--group": "Keep together by",
    "--masks": "Masks",
    "--mask-value": "Mask value",
    "--zero-shot": "Zero-shot",
    "--prompt": "Prompts",
}
_KEYWORDS = {
    "-w": "folder",
    "--arch": "architecture",
    "--prompt": "prompts",
    "--caltech101": "SURF_CALTECH101",
}
_SWITCHES = (
    "--retrain",
    "--finetune",
    "--sample",
    "--only-classes",
    "--replace",
    "--zero-shot",
    "--upright",
    "--dry-run",
)
_surface: ContextVar[Surface] = ContextVar("surface", default="command")


def option(typed: str) -> str:
    """Return an option of a command, such as "--head new", in the words of whoever asked."""
    flag, _, value = typed.partition(" ")
    if _surface.get() == "python":
        given = "True" if flag in _SWITCHES else value and repr(value)
        return f"{_KEYWORDS.get(flag, flag[2:].replace('-', '_'))}={given}"
    if _surface.get() == "form":
        if flag not in FIELDS:
            return f"{typed} (in a terminal)"
        return f"“{FIELDS[flag]}: {value}”" if value else f"“{FIELDS[flag]}”"
    return typed


def surface() -> Surface:
    """Return where the present options were given."""
    return _surface.get()


@contextmanager
def asked_from(where: Surface) -> Iterator[None]:
    """Word the messages of this block, or of the function that it decorates, for that front."""
    token = _surface.set(where)
    try:
        yield
    finally:
        _surface.reset(token)
