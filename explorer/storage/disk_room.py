"""Whether a piece of work fits on the disk."""

import shutil
from collections.abc import Sequence

from explorer.errors import UserError
from explorer.option_names import option
from explorer.storage.tasks import Task

# Left free, so that a build never takes the room that names and answers need.
_SPARE_BYTES = 50 * 10**6


def disk_space(size: int) -> str:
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
