"""What a piece of work will take, said before it starts."""

from collections.abc import Sequence

from explorer.storage.disk_room import disk_space
from explorer.storage.tasks import Task, total_seconds

LONG_SECONDS = 60


def duration(seconds: float) -> str:
    if seconds < 55:
        return f"{max(5, round(seconds / 5) * 5)} seconds"
    minutes = round(seconds / 60)
    if minutes >= 120:
        return f"{round(minutes / 60)} hours"
    return "a minute" if minutes == 1 else f"{minutes} minutes"


def estimate(tasks: Sequence[Task]) -> str:
    size = sum(task.size for task in tasks)
    space = f", and {disk_space(size)} of disk" if size else ""
    return f"about {duration(total_seconds(tasks))} on two CPU cores{space}"
