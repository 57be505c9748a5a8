"""The methods that one workspace knows: built in, installed, registered and imported."""

import hashlib
import re
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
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
from explorer.storage.store import Damaged, Store, make_key
from explorer.workspace import kinds

MAX_IMPORT_GIGABYTES = 2


class Catalogue:
    """Given only the store, it knows names, but not whether an import still fits."""

    def __init__(
        self, store: Store, classes: Sequence[str] = (), width: Callable[[], int] | None = None
    ) -> None:
        self._store, self._classes, self._width = store, classes, width
        self._read_version = lru_cache(64)(self._read)

    def all(self) -> list[Method]:
        """Without the controls, and without imports that cannot be used."""
        stored = [each for each in self._stored().values() if isinstance(each, Method)]
        every = (*METHODS, *stored, *installed_methods(), *REGISTERED.values())
        return list({method.name: method for method in every}.values())

    def named(self, name: str) -> Method:
        key = name.strip().lower()
        if key not in REGISTERED and (problem := self.problems().get(key)):
            raise UserError(problem)
        return method_named(name, self.all())

    def stored_names(self) -> list[str]:
        """Of what was imported or registered here, usable or not."""
        return list(self._stored())

    def problems(self) -> dict[str, str]:
        """Why each stale or damaged import is left out, by name."""
        return {name: why for name, why in self._stored().items() if isinstance(why, str)}

    def remove(self, name: str) -> None:
        """Delete a user's method and all that was computed for it. Names wait for its return."""
        name, installed = name.strip().lower(), [each.name for each in installed_methods()]
        if name not in (own := [*self.stored_names(), *REGISTERED, *installed]):
            choices = f"choose from {', '.join(dict.fromkeys(own))}" if own else "there are none"
            raise UserError(f"{name!r} is not one of your own methods here; {choices}.")
        self._store.check_writable()
        REGISTERED.pop(name, None)
        self._store.remove(kinds.IMPORT.file(name))
        for family, k in ((kinds.OF_A_BANK, r"-\d+"), (kinds.OF_A_METHOD, "")):
            for kind in family:
                start = re.escape(kind.path.partition("{}")[0] + name)
                for file in self._store.names(kind.pattern):
                    if re.match(rf"{start}{k}-[0-9a-f]{{12}}\b", file):
                        self._store.remove(file)

    def import_concepts(self, name: str, arrays: Arrays, width: int, replace: bool) -> Method:
        """Keep concepts that were made elsewhere. Others of that name go only with `replace`."""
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
        if not replace and self._holds_other(name, details["revision"]):
            raise UserError(
                f"This workspace already has other concepts called {name!r}; choose another name, "
                "or add --replace (in Python, replace=True) to overwrite them."
            )
        self._store.write_arrays(kinds.IMPORT.file(name), kept, details)
        return self.named(name)

    def announce(self, method: Method) -> None:
        """Let other processes, such as the app, find what a registered method has fitted here."""
        if REGISTERED.get(method.name) is not method or not self._store.writable:
            return
        file = kinds.IMPORT.file(method.name)
        with suppress(Damaged):
            if self._store.has(file) and "k" in self._store.read_details(file):
                raise UserError(
                    f"Imported concepts are called {method.name!r}; register another name."
                )
        traits = {
            "title": method.title,
            "shared": method.scope == "shared",
            "fixed_k": method.fixed_k,
        }
        self._store.write_arrays(file, {}, {"revision": method.revision, "traits": traits})

    def _holds_other(self, name: str, revision: object) -> bool:
        """A damaged file holds nothing that could be lost."""
        with suppress(Damaged):
            file = kinds.IMPORT.file(name)
            return self._store.has(file) and self._store.read_details(file)["revision"] != revision
        return False

    def _stored(self) -> dict[str, Method | str]:
        """Each file's method, or why it cannot be used."""
        found = {}
        for file in self._store.names(kinds.IMPORT.file("[!.]*")):
            path = self._store.root / file
            with suppress(FileNotFoundError):
                found[path.stem] = self._read_version(path.stem, path.stat().st_mtime_ns)
        return found

    def _read(self, name: str, written: int) -> Method | str:
        file, width = kinds.IMPORT.file(name), self._width and self._width()
        try:
            method = self._method(name)
            if method.imported and width:
                self._bank(name, width)
        except (Damaged, KeyError):
            why = f"{self._store.root / file} is damaged"
        except UserError as error:
            why = f"they do not fit this workspace any more ({str(error).partition(';')[0]})"
        else:
            return method
        remedy = "Import them again, with --replace."
        return f"The concepts imported as {name!r} are left out: {why}. {remedy}"

    def _bank(self, name: str, width: int) -> Bank:
        file = kinds.IMPORT.file(name)
        arrays = self._store.read_details(file) | self._store.read_arrays(file)
        return given_bank(arrays, self._classes, width)

    def _method(self, name: str) -> Method:
        details = self._store.read_details(kinds.IMPORT.file(name))
        if "k" not in details:
            origin, traits = "registered from Python", details["traits"]
            return plugin_method(name, details["revision"], None, origin, **traits)

        def fit(source: Source, prepared: Arrays, k: int) -> Bank:
            return self._bank(name, source.layer.width)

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
    except UserError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise UserError(f"Cannot read {file} ({error.strerror}); check the path.") from error
    except Exception as error:  # zipfile, its decompressors and NumPy each fail in their own ways
        raise UserError(
            f"{name} is damaged, or is not an .npz file of plain arrays ({error}); save it with "
            "numpy.savez, without Python objects."
        ) from error
    return arrays | ({"projection": np.array(projection)} if projection else {})
