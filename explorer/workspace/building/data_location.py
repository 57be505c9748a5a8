"""Where a build's photos are, and how they are to be read.

What came in no folder of its own, as a data frame or a Parquet file does, is kept in the workspace.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from explorer.data.labels.embedded_photos import parquet_with_photos, unpack
from explorer.data.labels.photo_table import photos_folder
from explorer.errors import Interrupted, UserError
from explorer.option_names import option
from explorer.paths import expanded
from explorer.storage.progress import Track
from explorer.storage.store import Store, make_key
from explorer.workspace.building.options import BuildOptions
from explorer.workspace.building.presets import PRESETS, Preset
from explorer.workspace.manifest import Manifest, StoredOptions

GIVEN = "given"
_UNPACKED_TABLE = "labels.csv"


def locate_photos(
    store: Store, existing: Manifest | None, options: BuildOptions, track: Track
) -> tuple[str, StoredOptions]:
    """Return the photos' folder, as the manifest will hold it, and how they are to be read.

    Whatever the `options` leave unsaid stays as the `existing` workspace has it.
    """
    stored = (existing and existing.labelling) or StoredOptions()
    if preset := PRESETS.get(existing.source if existing else options.source):
        stored = _for_preset(preset, existing, options)
        return preset.locate(store, existing, options, track), stored

    place = existing.photos if existing else ""
    if options.data:
        place, stored = _with_new_data(store, place, stored, options.data, options.frame)
    if options.task or options.columns:
        stored = replace(stored, task=options.task, columns=list(options.columns), labels="")
    elif options.labels:
        stored = replace(stored, task=None, columns=[])
    asked: dict[str, Any] = {
        "labels": options.labels,
        "group": options.group,
        "masks": options.masks and str(expanded(options.masks).resolve()),
        "mask_value": options.mask_value,
    }
    return place, replace(stored, **{name: value for name, value in asked.items() if value})


def is_copied_in(options: BuildOptions) -> bool:
    """Return whether `locate_photos` would write this data into the workspace."""
    return bool(options.frame or (options.data and parquet_with_photos(expanded(options.data))))


def _for_preset(preset: Preset, existing: Manifest | None, options: BuildOptions) -> StoredOptions:
    known = existing.labelling if existing else None
    task = options.task or (known and known.task) or "classes"
    for flag in options.reading_flags:
        raise UserError(f"{option(flag)} is for your own images; give it with {option('--data')}.")
    if task != "classes" and task not in preset.tables:
        raise UserError(
            f"Caltech-101 has only classes; use {option('--task')} with {option('--sample')} or "
            f"{option('--data')}."
        )
    if existing and task != ((known and known.task) or "classes"):
        raise UserError(
            f"This workspace is for another task; choose another folder with {option('-w')}."
        )
    return known or StoredOptions(preset.tables.get(task, ""), task)


def _with_new_data(
    store: Store, old_place: str, stored: StoredOptions, data: Path, frame: str
) -> tuple[str, StoredOptions]:
    """Another table forgets what was said of the old one's columns, and nothing else."""
    data = expanded(data).resolve()
    if frame:
        place, table = str(data), f"{GIVEN}/{make_key(frame)}.csv"
        store.write_bytes(table, frame.encode())
    elif files := parquet_with_photos(data):
        place, table = _unpacked(store, files), _UNPACKED_TABLE
    elif data.is_dir():
        # A data frame's labels go with its photos when those are moved.
        place, table = str(data), stored.table if stored.kept else ""
    elif folder := photos_folder(data):
        # In a table that we wrote, the photos keep their names wherever it was saved.
        is_within = old_place and folder.is_relative_to((store.root / old_place).resolve())
        place, table = old_place if is_within else str(folder), str(data)
    else:
        place, table = str(data.parent), data.name
    if table == stored.table:
        return place, stored
    masks = stored.masks if place == old_place else ""
    return place, replace(
        stored,
        table=table,
        kept=bool(frame),
        task=None,
        columns=[],
        labels="",
        group="",
        masks=masks,
    )


def _unpacked(store: Store, files: list[Path]) -> str:
    stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    place = f"{GIVEN}/{make_key(stamps)}"
    if not store.has(f"{place}/{_UNPACKED_TABLE}"):
        store.check_writable()
        try:
            unpack(files, store.root / place, _UNPACKED_TABLE)
        except OSError as error:
            raise Interrupted(
                f"Cannot copy the photos of {files[0]} to {store.root / place} "
                f"({error.strerror or error}); free some space, and repeat this."
            ) from error
    return place


def check_kept_table(store: Store, stored: StoredOptions) -> None:
    """Refuse a data frame's table that was cut short. It is named after its contents."""
    if not stored.kept:
        return
    table = stored.table
    text = (store.root / table).read_bytes().decode(errors="replace") if store.has(table) else ""
    # Windows may have doubled the carriage returns.
    if Path(table).stem not in (make_key(text), make_key(text.replace("\r\n", "\n"))):
        raise UserError(
            f"{store.root / table}, which holds the data frame's labels, is missing or damaged; "
            "give the data frame to build_workspace again."
        )
