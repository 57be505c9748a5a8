"""Small resumable pieces of work, each of which makes one file."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeAlias

from explorer.arrays import Arrays
from explorer.workspace.store import Details, Store

Result: TypeAlias = tuple[Arrays, Details]


@dataclass(frozen=True)
class Task:
    """Running a task makes whatever else it needs; listing those first only keeps steps short.

    Attributes:
        name: The file that it makes.
        stage: What to call it in a progress bar.
        seconds: Its rough cost on two CPU cores.
    """

    store: Store
    name: str
    stage: str
    seconds: float
    make: Callable[[], Result]

    @property
    def done(self) -> bool:
        return self.store.has(self.name)

    def run(self) -> None:
        self.store.ensure(self.name, self.make)

    def arrays(self, *keys: str) -> Arrays:
        self.run()
        return self.store.read_arrays(self.name, *keys)

    def result(self) -> Result:
        return self.arrays(), self.store.read_details(self.name)


def remaining(tasks: Iterable[Task]) -> list[Task]:
    """Those not yet done, in order and each once."""
    return [task for task in {task.name: task for task in tasks}.values() if not task.done]


def total_seconds(tasks: Iterable[Task]) -> float:
    return sum(task.seconds for task in tasks)
