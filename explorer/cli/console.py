"""Results go to standard output; messages and progress go to standard error."""

import sys
from collections.abc import Iterator, Sequence
from typing import TypeVar

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table

from explorer.workspace.tasks import Task

Step = TypeVar("Step")


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], note: str) -> None:
    """A result, so to standard output. All columns but the first hold figures."""
    table = Table(header[0], box=box.SIMPLE_HEAD, show_edge=False)
    for title in header[1:]:
        table.add_column(title, justify="right")
    for row in rows:
        table.add_row(*row)
    console = Console(highlight=False, markup=False, width=max(Console().width, 130))
    console.print(table, f"\n{note}\n")


def track(steps: Sequence[Step], description: str) -> Iterator[Step]:
    """A progress bar on a terminal, and one line elsewhere. Tasks count by their cost."""
    if not steps:
        return
    console = Console(stderr=True)
    if not console.is_terminal:
        tell(f"{description}…")
        yield from steps
        return
    costs = [step.seconds if isinstance(step, Task) else 1 for step in steps]
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
    )
    with Progress(*columns, console=console, speed_estimate_period=300) as progress:
        bar = progress.add_task(description, total=sum(costs))
        for step, cost in zip(steps, costs, strict=True):
            yield step
            progress.advance(bar, cost)
