"""How long work reports its progress, without knowing who is watching."""

from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

Step = TypeVar("Step")


class Track(Protocol):
    def __call__(self, steps: Sequence[Step], description: str) -> Iterable[Step]: ...


def silently(steps: Sequence[Step], description: str) -> Iterable[Step]:
    return steps
