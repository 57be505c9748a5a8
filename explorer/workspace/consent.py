"""Which code this user has named on this machine, and which files it read when it ran.

Both are kept outside every workspace, so a workspace from someone else can neither run code here
nor have files looked at.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from explorer.data.labels.spelling import some
from explorer.errors import UserError
from explorer.models.loading.own_code import OwnCode
from explorer.models.loading.read_files import Stamp, changes
from explorer.option_names import option
from explorer.paths import data_folder
from explorer.storage.store import Store, make_key
from explorer.workspace.manifest import Backbone

_FILE = "named-code.json"


class CodeRun(NamedTuple):
    """The run of a user's code that gave a model.

    Attributes:
        folder: Where it ran.
        files: What it read, imported or listed, including the code's own file.
        class_names: The names that the user gave in place of the code's, if any.
    """

    folder: Path
    files: Sequence[Stamp]
    class_names: Sequence[str] = ()


def record_consent(code: OwnCode) -> None:
    """Remember that the user has named this code, as it is now."""
    _record("code", code.spec, {"sha256": code.digest, "folder": str(code.folder)})


def record_run(backbone: Backbone, run: CodeRun) -> None:
    """Remember what the backbone's code read when it gave that backbone."""
    entry = {"folder": str(run.folder), "files": run.files, "class_names": run.class_names}
    _record("runs", _run_key(backbone), entry)


def recorded_run(backbone: Backbone) -> CodeRun | None:
    """Return the run that gave this backbone, if it took place on this machine."""
    if not backbone.code or not (entry := _entries("runs").get(_run_key(backbone))):
        return None
    files = [Stamp(*each) for each in entry["files"]]
    return CodeRun(Path(entry["folder"]), files, entry["class_names"])


def consented(backbone: Backbone) -> OwnCode | None:
    """Return the backbone's code, if the user has named it and its file is unchanged since."""
    with suppress(UserError, KeyError):
        entry = _entries("code")[backbone.code]
        if (code := OwnCode.named(backbone.code)) and code.digest == entry["sha256"]:
            folder = run.folder if (run := recorded_run(backbone)) else Path(entry["folder"])
            return replace(code, folder=folder if folder.is_dir() else code.file.parent)
    return None


def code_change(backbone: Backbone) -> str:
    """Return a sentence on what the backbone's code reads that has changed, or else "".

    No code is run, and only files whose size or time has changed are read.
    """
    if run := recorded_run(backbone):
        changed = changes(run.files)
    else:
        file = backbone.code.rpartition(":")[0]
        is_edited = backbone.code in _entries("code") and not consented(backbone)
        changed = [file] if is_edited and Path(file).is_file() else []
    if not changed:
        return ""
    return (
        f"{some(changed)} {'has' if len(changed) == 1 else 'have'} changed since this workspace "
        f"was built from {backbone.title}, so its results may be those of an earlier model."
    )


def remedy_for_change(backbone: Backbone) -> str:
    """Return a sentence on how to bring a workspace up to date with its code."""
    if consented(backbone):
        return "Run `surf-explorer build` on it to take that in."
    named = option(f"--model {backbone.code}")
    return f"To take that in, run `surf-explorer build` on it with {named}, if you trust it."


def _run_key(backbone: Backbone) -> str:
    return make_key(backbone.code, backbone.key, backbone.names_key)


def _record(part: str, key: str, entry: dict[str, Any]) -> None:
    store = Store(data_folder())
    with store.holding(_FILE):
        content = {each: _entries(each) for each in ("code", "runs")}
        content[part][key] = entry
        store.write_json(_FILE, content, indent=None)


def _entries(part: str) -> dict[str, Any]:
    store = Store(data_folder())
    with suppress(FileNotFoundError, UserError):
        if isinstance(entries := store.read_json(_FILE).get(part), dict):
            return entries
    return {}
