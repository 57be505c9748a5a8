"""Running a list of tasks to the end, on this machine's cores or on a cluster."""

import math
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from itertools import groupby
from operator import methodcaller
from typing import TypeAlias

from explorer.errors import UserError
from explorer.option_names import option
from explorer.processors import in_threads
from explorer.storage.kinds import kind_named
from explorer.storage.progress import Track
from explorer.storage.tasks import Task, one_blas_thread, remaining

# Left free, so that a build never takes the room that names and answers need.
_SPARE_BYTES = 50 * 10**6
# Runs tasks that do not need each other, and yields once for each as it is finished.
Runner: TypeAlias = Callable[[Sequence[Task]], Iterator[None]]
CLUSTER: ContextVar[Runner | None] = ContextVar("cluster", default=None)


def run_tasks(tasks: Sequence[Task], description: str, track: Track) -> None:
    """Run tasks to the end, each kind after those that it needs, if they fit on the disk."""
    check_room(tasks)
    ordered = sorted(tasks, key=_wave)
    finished = (done for _, wave in groupby(ordered, _wave) for done in _run_wave(list(wave)))
    try:
        for _ in zip(track(ordered, description), finished, strict=True):
            pass
    finally:
        finished.close()


def run_plan(plan: Mapping[str, Sequence[Task]], track: Track) -> None:
    """Do what is left of a plan, once it is known to fit on the disk."""
    check_room(all_tasks(plan))
    for description, tasks in plan.items():
        run_tasks(remaining(tasks), description, track)


def all_tasks(plan: Mapping[str, Sequence[Task]]) -> list[Task]:
    """Return a plan's tasks that are not yet done, each once."""
    return remaining(task for tasks in plan.values() for task in tasks)


def disk_space(size: int) -> str:
    """Format a number of bytes as "1.5 GB", or below that in megabytes, rounded up."""
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{-(-size // 10**6)} MB"


def check_room(tasks: Sequence[Task]) -> None:
    """Refuse work that would not fit on the disk."""
    if size := sum(task.size for task in tasks):
        folder = tasks[0].store.for_results.root
        if (free := shutil.disk_usage(folder).free) < size + _SPARE_BYTES:
            raise UserError(
                f"This needs about {disk_space(size + _SPARE_BYTES)} in {folder}, and "
                f"{disk_space(free)} is free; free some space or choose another workspace with "
                f"{option('-w')}."
            )


def _wave(task: Task) -> tuple[float, str]:
    """Each kind runs after those that it needs. Tasks with no address come last, as listed."""
    if not task.address:
        return math.inf, ""
    kind = kind_named(task.address[0])
    return kind.depth, kind.name


def _run_wave(tasks: Sequence[Task]) -> Iterator[None]:
    if tasks[0].address and (cluster := CLUSTER.get()):
        return cluster(tasks)
    if len(tasks) > 1 and all(task.one_core for task in tasks):
        return _side_by_side(tasks)
    return map(methodcaller("run"), tasks)


def _side_by_side(tasks: Sequence[Task]) -> Iterator[None]:
    with one_blas_thread():
        yield from in_threads(Task.run, tasks)
