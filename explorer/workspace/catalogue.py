"""The methods that one workspace knows: built in, installed, registered and imported."""

import hashlib
import zipfile
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import IO

import numpy as np

from explorer.arrays import Arrays
from explorer.concepts.bank import Bank
from explorer.concepts.given import KEYS, given_bank
from explorer.errors import UserError
from explorer.methods.base import Method, Source
from explorer.methods.plugins import REGISTERED, check_method_name, installed_methods, plugin_method
from explorer.methods.registry import METHODS, method_named
from explorer.storage.store import Store, make_key
from explorer.workspace import kinds

MAX_IMPORT_GIGABYTES = 2


class Catalogue:
    def __init__(self, store: Store, classes: Sequence[str] = ()) -> None:
        self._store, self._classes = store, classes
        self._stored = lru_cache(64)(self._read)

    def all(self) -> list[Method]:
        """Without the controls."""
        paths = sorted(self._store.root.glob(kinds.IMPORT.file("[!.]*")))
        stored = [self._stored(path.stem, path.stat().st_mtime_ns) for path in paths]
        every = (*METHODS, *stored, *installed_methods(), *REGISTERED.values())
        return list({method.name: method for method in every}.values())

    def named(self, name: str) -> Method:
        return method_named(name, self.all())

    def import_concepts(self, name: str, arrays: Arrays, width: int) -> Method:
        """Keep concepts that were made elsewhere. Importing a name again replaces them."""
        check_method_name(name)
        bank = given_bank(arrays, self._classes, width)
        kept = bank.projection.parameters() | {
            "concept_vectors": bank.vectors[0] if bank.shared else bank.vectors,
            "importances": bank.importances,
        }
        digests = {key: hashlib.sha256(array.tobytes()).hexdigest() for key, array in kept.items()}
        details = {
            "revision": make_key(digests, bank.projection.name),
            "k": max(1, int(bank.spans.max())) if bank.shared else bank.vectors.shape[1],
            "shared": bank.shared,
            "projection": bank.projection.name,
            "classes": self._classes,
        }
        self._store.write_arrays(kinds.IMPORT.file(name), kept, details)
        return self.named(name)

    def announce(self, method: Method) -> None:
        """Let other processes, such as the app, find what a registered method has fitted here."""
        if REGISTERED.get(method.name) is not method:
            return
        if self._store.has(
            file := kinds.IMPORT.file(method.name)
        ) and "k" in self._store.read_details(file):
            raise UserError(f"Imported concepts are called {method.name!r}; register another name.")
        self._store.write_arrays(file, {}, {"revision": method.revision})

    def _read(self, name: str, written: int) -> Method:
        details = self._store.read_details(kinds.IMPORT.file(name))
        if "k" not in details:
            return plugin_method(name, details["revision"], None, "registered from Python")

        def fit(source: Source, prepared: Arrays, k: int) -> Bank:
            arrays = details | self._store.read_arrays(kinds.IMPORT.file(name))
            return given_bank(arrays, self._classes, source.layer.width)

        return Method(
            name,
            title=name,
            summary="Your own concepts, imported from a file.",
            revision=details["revision"],
            scope="shared" if details["shared"] else "class",
            fit=fit,
            fixed_k=details["k"],
            imported=True,
        )


def read_concepts(file: Path | IO[bytes], projection: str | None = None) -> Arrays:
    """The arrays of an .npz file that describe concepts. `projection` overrides the file's."""
    name = getattr(file, "name", "The file")
    try:
        with zipfile.ZipFile(file) as archive:
            members = {m.filename.removesuffix(".npy").lower(): m for m in archive.infolist()}
            wanted = {key: members[key] for key in KEYS if key in members}
            if sum(member.file_size for member in wanted.values()) > MAX_IMPORT_GIGABYTES * 2**30:
                raise UserError(
                    f"{name} holds over {MAX_IMPORT_GIGABYTES} GB of concepts; give fewer."
                )
            arrays = {
                key: np.lib.format.read_array(archive.open(member), allow_pickle=False)
                for key, member in wanted.items()
            }
    except OSError as error:
        raise UserError(f"Cannot read {file} ({error.strerror}); check the path.") from error
    except (zipfile.BadZipFile, ValueError, EOFError, MemoryError) as error:
        raise UserError(
            f"{name} is not an .npz file of plain arrays ({error}); save it with numpy.savez, "
            "without Python objects."
        ) from error
    return arrays | ({"projection": np.array(projection)} if projection else {})
