"""Small resumable pieces of work, each of which makes one file."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias, TypeVar

from explorer.arrays import Array, Arrays
from explorer.storage.store import Damaged, Details, Store


def one_blas_thread() -> AbstractContextManager[object]:
    """The limit is the whole process's, so hold it around any threads that take it themselves."""
    return _libraries().limit(limits=1, user_api="blas")


@cache
def _libraries() -> Any:
    # SciPy brings a BLAS of its own, which can be limited only once it is loaded.
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


Result: TypeAlias = tuple[Arrays, Details]
Read = TypeVar("Read")


@dataclass(frozen=True)
class Task:
    """Running a task makes whatever else it needs; listing those first only keeps steps short.

    Reading one runs it if need be, and again if its file turns out to be damaged.

    Attributes:
        name: The file that it makes.
        stage: What to call it in a progress bar.
        seconds: Its rough cost on two CPU cores.
        size: Roughly how many bytes it writes.
        address: Its kind and arguments, from which another machine finds the same task.
        one_core: It gains more from running beside others of its kind than from many threads.
            It gets one thread even when alone: more would round differently, and an iterative
            fit would then stop at another pass.
    """

    store: Store
    name: str
    stage: str
    seconds: float
    make: Callable[[], Result]
    size: int = 0
    address: tuple[Any, ...] = ()
    one_core: bool = False

    @property
    def done(self) -> bool:
        return self.store.has(self.name)

    def run(self) -> None:
        self.store.ensure(self.name, self._make_on_one_core if self.one_core else self.make)

    def arrays(self, *keys: str) -> Arrays:
        return self._read(lambda: self.store.read_arrays(self.name, *keys))

    def row(self, key: str, row: int) -> Array:
        return self._read(lambda: self.store.read_row(self.name, key, row))

    def details(self) -> Details:
        return self._read(lambda: self.store.read_details(self.name))

    def result(self) -> Result:
        return self.arrays(), self.details()

    def _make_on_one_core(self) -> Result:
        with one_blas_thread():
            return self.make()

    def _read(self, read: Callable[[], Read]) -> Read:
        self.run()
        try:
            return read()
        except Damaged:
            self.store.discard_if_damaged(self.name)
            self.run()
            return read()


def remaining(tasks: Iterable[Task]) -> list[Task]:
    """Those not yet done, in order and each once."""
    return [task for task in {task.name: task for task in tasks}.values() if not task.done]


def total_seconds(tasks: Iterable[Task]) -> float:
    return sum(task.seconds for task in tasks)
