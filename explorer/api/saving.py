"""Writing a file that someone asked for."""

from pathlib import Path

from explorer.errors import UserError
from explorer.storage.files import write_whole


def write_file(path: Path, data: bytes) -> None:
    """An earlier file of that name survives a failed write."""
    try:
        write_whole(path, data)
    except OSError as error:
        raise UserError(f"Cannot write {path} ({error.strerror}); choose another place.") from error
