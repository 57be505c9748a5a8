"""Results go to standard output; messages and progress go to standard error."""

import sys
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

from explorer.storage.task_runner import disk_space
from explorer.storage.tasks import Task, total_seconds

LONG_SECONDS = 60
Step = TypeVar("Step")
_SECONDS_BETWEEN_LINES = 10


def tell(message: str) -> None:
    """Print a message to standard error at once."""
    print(message, file=sys.stderr, flush=True)


def tell_estimate(tasks: Sequence[Task]) -> None:
    """Tell the user how long these tasks take in all, if that is over a minute."""
    if total_seconds(tasks) > LONG_SECONDS:
        tell(f"In all, what is left takes {estimate(tasks)}.")


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], note: str) -> None:
    """Print a table and its note to standard output. All columns but the first hold figures."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(header[0], box=box.SIMPLE_HEAD, show_edge=False)
    for title in header[1:]:
        table.add_column(title, justify="right")
    for row in rows:
        table.add_row(*row)
    console = Console(highlight=False, markup=False, width=max(Console().width, 150))
    console.print(table, f"\n{note}\n")


def track(steps: Sequence[Step], description: str) -> Iterator[Step]:
    """Yield the steps, showing a progress bar on a terminal or else an occasional line.

    In the bar, tasks count by their cost.
    """
    if not steps:
        return
    from rich.console import Console

    tasks = [step for step in steps if isinstance(step, Task)]
    if total_seconds(tasks) > LONG_SECONDS:
        tell(f"{description} takes {estimate(tasks)}.")
    console = Console(stderr=True)
    if not (console.is_terminal or console.is_jupyter):
        tell(f"{description}…")
        told = time.monotonic()
        for done, step in enumerate(steps):
            if time.monotonic() - told > _SECONDS_BETWEEN_LINES:
                tell(f"{description}: {done / len(steps):.0%}")
                told = time.monotonic()
            yield step
        return
    from rich import progress as bars

    costs = [step.seconds if isinstance(step, Task) else 1 for step in steps]
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
    )
    with bars.Progress(*columns, console=console, speed_estimate_period=300) as progress:
        bar = progress.add_task(description, total=sum(costs))
        for step, cost in zip(steps, costs, strict=True):
            yield step
            progress.advance(bar, cost)


def duration(seconds: float) -> str:
    """Format a time in round words, such as "15 seconds", "a minute" or "3 hours"."""
    if seconds < 55:
        return f"{max(5, round(seconds / 5) * 5)} seconds"
    minutes = round(seconds / 60)
    if minutes >= 120:
        return f"{round(minutes / 60)} hours"
    return "a minute" if minutes == 1 else f"{minutes} minutes"


def estimate(tasks: Sequence[Task]) -> str:
    """Say about how long these tasks take, and how much disk they need."""
    size = sum(task.size for task in tasks)
    space = f", and {disk_space(size)} of disk" if size else ""
    return f"about {duration(total_seconds(tasks))} on two CPU cores{space}"
