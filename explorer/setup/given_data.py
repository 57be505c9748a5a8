"""Where a request's images are. What came in no folder of its own is kept in the workspace."""

from dataclasses import replace
from pathlib import Path

from explorer.data.labels.embedded_photos import parquet_with_photos, unpack
from explorer.paths import expanded
from explorer.setup.request import Request
from explorer.storage.store import Store, make_key
from explorer.workspace.manifest import Labelling

GIVEN = "given"
_UNPACKED_TABLE = "labels.csv"


def place_of_data(
    store: Store, request: Request, place: str, labelling: Labelling
) -> tuple[str, Labelling]:
    """The images' folder and how to read it: these, with whatever the request changes."""
    if request.data:
        place, table = _taken_in(store, expanded(request.data).resolve(), request.frame)
        kept = bool(request.frame)
        # A data frame's labels go with its photos when those are moved.
        if table != labelling.table and (table or not labelling.kept):
            fresh = Labelling(table, kept=kept, never_held_out=labelling.never_held_out)
            labelling = replace(fresh, titles=labelling.titles, prompts=labelling.prompts)
    if request.task or request.columns:
        labelling = replace(labelling, task=request.task, columns=list(request.columns))
    return place, replace(labelling, group=request.group or labelling.group)


def _taken_in(store: Store, data: Path, frame: str) -> tuple[str, str]:
    if frame:
        table = f"{GIVEN}/{make_key(frame)}.csv"
        store.check_writable()
        (store.root / GIVEN).mkdir(exist_ok=True)
        (store.root / table).write_text(frame, "utf-8")
        return str(data), table
    if files := parquet_with_photos(data):
        stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        place = f"{GIVEN}/{make_key(stamps)}"
        if not store.has(f"{place}/{_UNPACKED_TABLE}"):
            store.check_writable()
            unpack(files, store.root / place, _UNPACKED_TABLE)
        return place, _UNPACKED_TABLE
    return (str(data), "") if data.is_dir() else (str(data.parent), data.name)
