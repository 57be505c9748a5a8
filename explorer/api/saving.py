"""Writing a file that someone asked for."""

from pathlib import Path

from explorer.errors import UserError


def write_file(path: Path, data: bytes) -> None:
    """An earlier file of that name survives a failed write."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as error:
        if partial.is_file():
            partial.unlink()
        raise UserError(f"Cannot write {path} ({error.strerror}); choose another place.") from error
