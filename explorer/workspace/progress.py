"""How long work reports its progress, without knowing who is watching."""

from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

from explorer.workspace.tasks import Task

Step = TypeVar("Step")


class Track(Protocol):
    def __call__(self, steps: Sequence[Step], description: str) -> Iterable[Step]: ...


def silently(steps: Sequence[Step], description: str) -> Iterable[Step]:
    return steps


def run_tasks(tasks: Sequence[Task], description: str, track: Track) -> None:
    for task in track(tasks, description):
        task.run()
