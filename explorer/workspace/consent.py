"""Which code this user has named on this machine. It is kept outside every workspace."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from explorer.errors import UserError
from explorer.models.loading.own_code import OwnCode
from explorer.paths import data_folder
from explorer.storage.store import Store

_FILE = "named-code.json"


def record_consent(code: OwnCode) -> None:
    store = Store(data_folder())
    with store.holding(_FILE):
        entry = {"sha256": code.digest, "folder": str(code.folder)}
        store.write_json(_FILE, {"code": _entries() | {code.spec: entry}})


def consented(spec: str) -> OwnCode | None:
    """The code of this "FILE.py:FUNCTION", if the user has named it and it is unchanged since."""
    with suppress(UserError, KeyError):
        entry = _entries()[spec]
        if (code := OwnCode.named(spec)) and code.digest == entry["sha256"]:
            folder = Path(entry["folder"])
            return replace(code, folder=folder if folder.is_dir() else code.file.parent)
    return None


def _entries() -> dict[str, dict[str, str]]:
    return Store(data_folder()).read_optional(_FILE, "code", {})
