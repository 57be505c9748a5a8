"""The registry of the kinds of stored result. The packages that make results fill it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Kind:
    """One family of files in a workspace.

    Attributes:
        path: Its files' names, with {} for the part that tells them apart.
        remade: The workspace can compute it again unaided, so a damaged one is thrown away.
        found_at: The workspace's attribute that turns an address's arguments back into a task.
    """

    name: str
    path: str
    remade: bool = True
    found_at: str = ""

    @property
    def folder(self) -> str:
        return self.path.partition("/")[0]

    @property
    def pattern(self) -> str:
        """A glob for all of its files."""
        return self.file(*["*"] * self.path.count("{}"))

    def file(self, *parts: object) -> str:
        return self.path.format(*parts)

    def address(self, *arguments: Any) -> tuple[Any, ...]:
        """What another machine needs to find the same task."""
        return (self.name, *arguments)


# In order of registration. A task needs only results of the kinds before its own.
KINDS: dict[str, Kind] = {}


def register(kind: Kind) -> Kind:
    if KINDS.setdefault(kind.name, kind) != kind:
        raise ValueError(f"Two kinds of stored result are called {kind.name!r}.")
    return kind


def kind_named(name: str) -> Kind:
    if name not in KINDS:
        raise LookupError(f"No kind of stored result is called {name!r}: {', '.join(KINDS)}.")
    return KINDS[name]


def rank(name: str) -> int:
    """This kind's place in the order of work."""
    return list(KINDS.values()).index(kind_named(name))
