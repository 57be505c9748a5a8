"""What a piece of work will take, said before it starts."""

import shutil
from collections.abc import Sequence

from explorer.errors import UserError
from explorer.workspace.tasks import Task, total_seconds

LONG_SECONDS = 60
# Left free, so that a build never takes the room that names and answers need.
_SPARE_BYTES = 50 * 10**6


def duration(seconds: float) -> str:
    if seconds < 55:
        return f"{max(5, round(seconds / 5) * 5)} seconds"
    minutes = round(seconds / 60)
    if minutes >= 120:
        return f"{round(minutes / 60)} hours"
    return "a minute" if minutes == 1 else f"{minutes} minutes"


def disk_space(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{-(-size // 10**6)} MB"


def estimate(tasks: Sequence[Task]) -> str:
    size = sum(task.size for task in tasks)
    space = f", and {disk_space(size)} of disk" if size else ""
    return f"about {duration(total_seconds(tasks))} on two CPU cores{space}"


def check_room(tasks: Sequence[Task]) -> None:
    """Refuse work that would not fit on the disk."""
    if size := sum(task.size for task in tasks):
        folder = tasks[0].store.root
        if (free := shutil.disk_usage(folder).free) < size + _SPARE_BYTES:
            raise UserError(
                f"This needs about {disk_space(size + _SPARE_BYTES)} in {folder}, and "
                f"{disk_space(free)} is free; free some space or choose another workspace with -w."
            )
