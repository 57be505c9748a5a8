"""Writing a command's files, without overwriting any that somebody else made."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from explorer.api.arguments import write_file
from explorer.errors import UserError
from explorer.jobs.console import tell
from explorer.paths import data_folder
from explorer.storage.store import Store

_LIST = "outputs.json"
_REMEMBERED = 2000


@dataclass(frozen=True)
class OutputFiles:
    """The files that one `command` writes.

    It overwrites only what it wrote itself, unchanged, unless told to `replace`.
    """

    command: str
    replace: bool

    def check(self, path: Path, *suffixes: str, option: str = "--out") -> None:
        """Refuse before the work, not after it."""
        try:
            if path.suffix.lower() not in suffixes or path.is_dir():
                endings = " or ".join(suffixes)
                raise UserError(f"{option} is {path}; give a file name that ends in {endings}.")
            if not path.parent.is_dir():
                raise UserError(
                    f"The folder {path.parent} does not exist; create it or choose another."
                )
            if path.exists() and not self.replace and self._entry(path) not in _written():
                raise UserError(
                    f"{path} exists, and is not an earlier output of `{self.command}`; add "
                    "--replace to overwrite it, or choose another name."
                )
        except OSError as error:
            raise UserError(
                f"Cannot write {path} ({error.strerror}); choose another place."
            ) from error

    def write(self, path: Path, data: bytes) -> None:
        """Write a file, say so, and remember it as this command's own."""
        write_file(path, data)
        tell(f"Wrote {path}")
        store = Store(data_folder())
        # Without the list, overwriting this file only takes --replace.
        with suppress(UserError, OSError), store.holding(_LIST):
            entries = [*_written(), self._entry(path)][-_REMEMBERED:]
            store.write_json(_LIST, {"written": entries})

    def _entry(self, path: Path) -> str:
        with path.open("rb") as file:
            return f"{self.command} {hashlib.file_digest(file, 'sha256').hexdigest()}"


def _written() -> list[str]:
    return Store(data_folder()).read_optional(_LIST, "written", [])
