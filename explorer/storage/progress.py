"""How long work reports its progress, without knowing who is watching."""

from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

Step = TypeVar("Step")


class Track(Protocol):
    """A function that passes on the steps of some work, and may show how far it has come."""

    def __call__(self, steps: Sequence[Step], description: str) -> Iterable[Step]: ...


def silently(steps: Sequence[Step], description: str) -> Iterable[Step]:
    """Pass on the steps and show nothing. This is the `Track` for when nobody watches."""
    return steps
