"""Small resumable pieces of work, each of which makes one file."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias, TypeVar

from explorer.arrays import Array, Arrays
from explorer.storage.store import Damaged, Details, Store

Result: TypeAlias = tuple[Arrays, Details]
Read = TypeVar("Read")


@dataclass(frozen=True)
class Task:
    """A resumable piece of work that makes one file of a store.

    Running a task makes whatever else it needs; listing those first only keeps steps short.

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
        """Return whether its file is there."""
        return self.store.has(self.name)

    def run(self) -> None:
        """Make and store its file, unless that is already there."""
        self.store.ensure(self.name, self._make_on_one_core if self.one_core else self.make)

    def arrays(self, *keys: str) -> Arrays:
        """Return the named arrays of its result, or all of them."""
        return self._read(lambda: self.store.read_arrays(self.name, *keys))

    def row(self, key: str, row: int) -> Array:
        """Return one row of the array `key` in its result."""
        return self._read(lambda: self.store.read_row(self.name, key, row))

    def details(self) -> Details:
        """Return the details that are stored beside its arrays."""
        return self._read(lambda: self.store.read_details(self.name))

    def result(self) -> Result:
        """Return all its arrays, and their details."""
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
    """Return the tasks that are not yet done, in order and each once."""
    return [task for task in {task.name: task for task in tasks}.values() if not task.done]


def total_seconds(tasks: Iterable[Task]) -> float:
    """Return about how long these tasks take on two CPU cores."""
    return sum(task.seconds for task in tasks)


def one_blas_thread() -> AbstractContextManager[object]:
    """Return a context in which NumPy's and SciPy's linear algebra uses one thread.

    The limit is the whole process's, so hold it around any threads that take it themselves.
    """
    return _thread_controller().limit(limits=1, user_api="blas")


@cache
def _thread_controller() -> Any:
    # SciPy brings a BLAS of its own, which can be limited only once it is loaded.
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
