"""Hashing a user's images and finding the broken ones. Only files that changed are read again."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from explorer.data.image_set import file_digest
from explorer.data.images import check_file_size, read_image
from explorer.data.listing import Listing
from explorer.errors import UserError
from explorer.storage.progress import Track
from explorer.storage.store import Store

SCAN = "scan.json"
_FILES_A_STEP = 32


def scan(store: Store, listing: Listing, track: Track) -> dict[str, str]:
    """Each readable image's hash. The others move from the listing's entries to its `skipped`."""
    before: dict[str, Any] = {"files": {}}
    with suppress(FileNotFoundError, UserError):
        before = store.read_json(SCAN)
    readable = {digest for _, digest in before["files"].values()}
    files, changed = {}, []
    for name in (entry.name for entry in listing.entries):
        if name in before["files"] and before["files"][name][0] == _stamp(listing.root / name):
            files[name] = before["files"][name]
        else:
            changed.append(name)

    def check(name: str) -> None:
        path = listing.root / name
        try:
            if name != _printable(name):
                raise UserError("Its name is not valid UTF-8; rename it.")
            check_file_size(path)
            stamp, digest = _stamp(path), file_digest(path)
            if digest not in readable:
                read_image(path)
            files[name] = [stamp, digest]
        except UserError as error:
            listing.skipped[name] = str(error)
        except OSError as error:
            listing.skipped[name] = f"It cannot be read ({error.strerror})."

    with ThreadPoolExecutor(4) as threads:
        for start in track(range(0, len(changed), _FILES_A_STEP), "Checking images"):
            list(threads.map(check, changed[start : start + _FILES_A_STEP]))
    listing.entries = [entry for entry in listing.entries if entry.name in files]
    skipped = {_printable(name): _printable(why) for name, why in sorted(listing.skipped.items())}
    if (content := {"files": files, "skipped": skipped}) != before:
        store.write_json(SCAN, content, indent=None)
    return {name: digest for name, (_, digest) in files.items()}


def skipped_files(store: Store) -> dict[str, str]:
    return store.read_json(SCAN)["skipped"] if store.has(SCAN) else {}


def _stamp(path: Path) -> list[int]:
    with suppress(OSError, ValueError):
        status = path.stat()
        return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return []


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()
