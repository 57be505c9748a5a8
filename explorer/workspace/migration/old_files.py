"""Format 1's other files, brought up to date in place. Every step can be repeated."""

import json
from contextlib import suppress
from pathlib import PurePosixPath

from safetensors import SafetensorError, safe_open

from explorer.data.labels.listing import folded
from explorer.data.labels.spelling import label_key
from explorer.errors import UserError
from explorer.storage.array_file import CHECKSUMS, TEXT
from explorer.storage.kinds import all_kinds
from explorer.storage.progress import Track
from explorer.storage.store import Store
from explorer.workspace import kinds

OUTDATED = (
    "scores",
    "layers/cells",
    "atlas",
    "mistakes",
    "training",
    "jobs",
    "checks/sanity-*",
    "checks/paper-*",
)


def drop_outdated(store: Store) -> None:
    """Delete the old scores, which lack some of what is read now, and what goes with them."""
    for pattern in OUTDATED:
        for name in store.names(pattern):
            store.remove(name)


def add_checksums(store: Store, track: Track) -> None:
    """Write every array file again, with checksums.

    A file that cannot be read is left as it is, and counts as damaged when it is needed.
    """
    patterns = (kind.pattern for kind in all_kinds() if kind.path.endswith(".safetensors"))
    for name in track([n for each in patterns for n in store.names(each)], "Updating files"):
        with suppress(SafetensorError, KeyError, ValueError):
            with safe_open(store.root / name, framework="numpy") as file:
                if CHECKSUMS in (metadata := file.metadata() or {}):
                    continue
                arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
            store.write_arrays(name, arrays, json.loads(metadata[TEXT]))


def complete_names(store: Store, classes: list[str], network: str) -> None:
    """Note in each names file which classes and network its concepts were those of."""
    for name in store.names(kinds.NAMES.pattern):
        with suppress(UserError, KeyError, TypeError):
            content = store.read_json(name)
            targets = {
                owner: classes.index(owner) for owner in content["names"] if owner in classes
            }
            completed = content | {
                "variant": content.get("variant", {}),
                "network": content.get("network") or network,
                "targets": targets | content.get("targets", {}),
            }
            if completed != content:
                store.write_json(name, completed)


def complete_registered(store: Store) -> None:
    """Give the file of each method that was registered from Python its `traits`."""
    for name in store.names(kinds.IMPORT.pattern):
        with suppress(UserError):
            if not {"k", "traits"} & (details := store.read_details(name)).keys():
                store.write_arrays(name, {}, details | {"traits": {}})


def widen_imports(store: Store, classes: list[str]) -> list[str]:
    """Give imports a row for each class that used to be read as part of another, and say so."""
    lines = []
    for name in store.names(kinds.IMPORT.pattern):
        with suppress(UserError, KeyError):
            arrays, details = store.read_arrays(name), store.read_details(name)
            given = details["classes"]
            merged, known = list(map(folded, given)), set(map(label_key, given))
            added = [c for c in classes if label_key(c) not in known and folded(c) in merged]
            if not added:
                continue
            rows = [*range(len(given)), *(merged.index(folded(each)) for each in added)]
            by_class = ["importances"] if details["shared"] else ["importances", "concept_vectors"]
            arrays |= {key: arrays[key][rows] for key in by_class}
            store.write_arrays(name, arrays, details | {"classes": [*given, *added]})
            lines.append(
                f"The import {PurePosixPath(name).stem!r} gives {', '.join(map(repr, added))} the "
                "concepts of the class that it was part of."
            )
    return lines
