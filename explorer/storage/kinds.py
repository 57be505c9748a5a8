"""The kinds of stored result: where their files lie, and what they are made from."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cache, cached_property
from importlib import import_module
from typing import Any, TypeAlias

from explorer.paths import PACKAGE
from explorer.storage.store import make_key

# Another kind, or one of the things that a workspace is built from.
Need: TypeAlias = "Kind | Enum"

_DECLARATION = re.compile(rb"^\w+ = Kind\(", re.MULTILINE)
KINDS: dict[str, "Kind"] = {}


@dataclass(frozen=True, kw_only=True, eq=False)
class Kind:
    """One family of files in a workspace. Declare it as a constant beside the code that makes it.

    Its key, its place in the order of work, and what forgetting a method, editing a model and
    deleting a workspace do with it all follow from this record.

    Attributes:
        path: Its files' names, with {} for the part that tells them apart.
        needs: All that it is made from. What those need in turn can be left out.
        revision: Raise it whenever the same needs would give another result.
        remade: The workspace can compute it again unaided, so a damaged one is thrown away.
        made_by_people: What to call it in a warning, if it holds somebody's own work.
        outlives_bank: It passes to the matching concepts of a later bank, so its name starts with
            its own bank's, and that bank is kept for as long as it is.
        found_at: The workspace's attribute that turns an address's arguments back into a task.
    """

    name: str
    path: str
    needs: tuple[Need, ...] = ()
    revision: int = 0
    remade: bool = True
    made_by_people: str = ""
    outlives_bank: bool = False
    found_at: str = ""

    def __post_init__(self) -> None:
        if KINDS.setdefault(self.name, self) is not self:
            raise ValueError(f"Two kinds of stored result are called {self.name!r}.")

    @property
    def folder(self) -> str:
        """Return the workspace's folder that holds its files."""
        return self.path.partition("/")[0]

    @property
    def prefix(self) -> str:
        """Return what the names of all its files start with."""
        return self.path.partition("{}")[0]

    @property
    def pattern(self) -> str:
        """Return a glob for all of its files."""
        return self.file(*["*"] * self.path.count("{}"))

    @cached_property
    def depth(self) -> int:
        """Return the length of the longest chain of kinds that must be made before it."""
        return max((need.depth + 1 for need in self.needs if isinstance(need, Kind)), default=0)

    def depends_on(self, need: Need) -> bool:
        """Return whether it is made from this, directly or through other kinds."""
        return any(
            each is need or (isinstance(each, Kind) and each.depends_on(need))
            for each in self.needs
        )

    def key(self, known: Mapping[Any, object], *particulars: object) -> str:
        """Return a short text that changes with its needs, its revision and the `particulars`.

        `known` gives each need's value, except for kinds whose own key follows from it. A need
        whose value is empty is left out, so a new option orphans no result that does not use it.
        """
        values = (
            need.key(known) if isinstance(need, Kind) and need not in known else known[need]
            for need in self.needs
        )
        parts = [*filter(None, (*values, self.revision)), *particulars]
        is_short = len(parts) == 1 and isinstance(parts[0], str | int)
        return str(parts[0]) if is_short else make_key(*parts)

    def file(self, *parts: object) -> str:
        """Return the name of one of its files, from what fills each {} of its `path`."""
        return self.path.format(*parts)

    def address(self, *arguments: Any) -> tuple[Any, ...]:
        """Return what another machine needs to find the same task."""
        return (self.name, *arguments)


def all_kinds() -> list[Kind]:
    """Return every kind, whether or not its module was imported, each after those that it needs."""
    _import_declarations()
    return sorted(KINDS.values(), key=lambda kind: (kind.depth, kind.name))


def kind_named(name: str) -> Kind:
    """Return the kind with this name, or raise LookupError."""
    if name not in KINDS:
        _import_declarations()
    if name not in KINDS:
        raise LookupError(f"No kind of stored result is called {name!r}: {', '.join(KINDS)}.")
    return KINDS[name]


@cache
def _import_declarations() -> None:
    # The source is searched, since importing every module would load torch and Streamlit.
    for path in sorted(PACKAGE.rglob("*.py")):
        if _DECLARATION.search(path.read_bytes()):
            import_module(".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts))
