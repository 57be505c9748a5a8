"""Hashing a user's images and finding the broken ones. Only files that changed are read again."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from explorer.data.decoding.copies import REVISION, find_originals
from explorer.data.decoding.photo_files import check_file_size, read_image
from explorer.data.decoding.traits import Traits, read_traits
from explorer.data.image_set import file_digest
from explorer.data.labels.listing import Listing
from explorer.errors import UserError
from explorer.storage.progress import Track
from explorer.storage.store import Store, make_key

SCAN = "scan.json"
_FILES_A_STEP = 32


class Scan:
    """What is known of a user's files. `traits` are by the hash of a file's contents."""

    def __init__(self, store: Store, track: Track) -> None:
        self.store, self._track = store, track
        self._stored: dict[str, Any] = {"files": {}}
        with suppress(FileNotFoundError, UserError):
            self._stored |= store.read_json(SCAN)
        self._files: dict[str, list[Any]] = {}
        self._copies = self._stored.get("copies", {})
        self.traits = {
            key: Traits(*each)
            for key, each in self._stored.get("traits", {}).items()
            if len(each) == len(Traits._fields)
        }

    def digests(self, listing: Listing) -> dict[str, str]:
        """Return each readable image's hash, and move the others to the listing's `skipped`."""
        known = self._stored["files"] | self._files
        changed = []
        for name in (entry.name for entry in listing.entries):
            stamp, digest = known.get(name, (None, ""))
            if digest in self.traits and stamp == _stamp(listing.root / name):
                self._files[name] = known[name]
            else:
                changed.append(name)
        with ThreadPoolExecutor(4) as threads:
            for start in self._track(range(0, len(changed), _FILES_A_STEP), "Checking images"):
                step = changed[start : start + _FILES_A_STEP]
                list(threads.map(partial(self._check, listing), step))
        listing.entries = [entry for entry in listing.entries if entry.name in self._files]
        return {entry.name: self._files[entry.name][1] for entry in listing.entries}

    def originals(self, root: Path, digests: Mapping[str, str]) -> dict[str, str]:
        """Return, for the hash of each resized or re-saved copy, that of its original."""
        names = {digest: name for name, digest in digests.items()}
        if self._copies.get("key") != (key := make_key(sorted(names), REVISION)):
            sketches = {digest: self.traits[digest].sketch for digest in names}
            found = find_originals(sketches, lambda digest: read_image(root / names[digest]))
            self._copies = {"key": key, "originals": found}
        return self._copies["originals"]

    def save(self, skipped: Mapping[str, str]) -> None:
        """Store what is known, with the reason why each of these was skipped."""
        reasons = {_printable(name): _printable(why) for name, why in sorted(skipped.items())}
        traits = {digest: list(self.traits[digest]) for _, digest in self._files.values()}
        content = {
            "files": self._files,
            "skipped": reasons,
            "traits": traits,
            "copies": self._copies,
        }
        if content != self._stored and self.store.writable:
            self.store.write_json(SCAN, content, indent=None)
            self._stored = content

    def _check(self, listing: Listing, name: str) -> None:
        path = listing.root / name
        try:
            if name != _printable(name):
                raise UserError("Its name is not valid UTF-8; rename it.")
            check_file_size(path)
            stamp, digest = _stamp(path), file_digest(path)
            if digest not in self.traits:
                self.traits[digest] = read_traits(path)
            self._files[name] = [stamp, digest]
        except UserError as error:
            listing.skipped[name] = str(error)
        except OSError as error:
            listing.skipped[name] = f"It cannot be read ({error.strerror})."


def skipped_files(store: Store) -> dict[str, str]:
    """Return why each file or row was left out when the workspace was last built."""
    return store.read_optional(SCAN, "skipped", {})


def _stamp(path: Path) -> list[int]:
    with suppress(OSError, ValueError):
        status = path.stat()
        return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return []


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()
