"""The methods that one workspace knows: built in, installed, registered and imported."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

import numpy as np

from explorer.arrays import Array, Arrays
from explorer.concepts.bank import Bank
from explorer.concepts.given import KEYS, given_bank
from explorer.errors import UserError
from explorer.methods.base import Method, Source
from explorer.methods.own.plugins import (
    REGISTERED,
    installed_methods,
    plugin_method,
)
from explorer.methods.registry import METHODS, method_named
from explorer.methods.shared_bank import illustrated
from explorer.models.head import Head
from explorer.models.layers import LAST_LAYER
from explorer.option_names import option
from explorer.storage.store import Damaged, Store, make_key
from explorer.workspace import kinds
from explorer.workspace.stored_results import erase, results_of_method


class Catalogue:
    """The methods that one workspace knows, and the store of its imported concepts.

    Given only the store, it knows names, but not whether an import still fits.
    """

    def __init__(
        self, store: Store, classes: Sequence[str] = (), head: Callable[[], Head] | None = None
    ) -> None:
        self._store, self._classes, self._head = store, classes, head
        self._read_version = lru_cache(64)(self._read)

    def all(self) -> list[Method]:
        """Return the last layer's methods, without controls or imports that cannot be used."""
        stored = [each for each in self.imported() if each.layer == LAST_LAYER]
        every = (*METHODS, *stored, *installed_methods(), *REGISTERED.values())
        return list({method.name: method for method in every}.values())

    def named(self, name: str) -> Method:
        """Return the method or control of this name, or refuse, saying why."""
        key = name.strip().lower()
        if key not in REGISTERED and (problem := self.problems().get(key)):
            raise UserError(problem)
        return method_named(name, [*self.imported(), *self.all()])

    def imported(self) -> list[Method]:
        """Return what was imported or registered here and can be used, at any layer."""
        return [each for each in self._stored().values() if isinstance(each, Method)]

    def stored_names(self) -> list[str]:
        """Return the names of what was imported or registered here, usable or not."""
        return list(self._stored())

    def problems(self) -> dict[str, str]:
        """Return why each stale or damaged import is left out, by name."""
        return {name: why for name, why in self._stored().items() if isinstance(why, str)}

    def remove(self, name: str) -> None:
        """Delete a user's method and all that was computed for it. Names wait for its return."""
        name, installed = name.strip().lower(), [each.name for each in installed_methods()]
        if name not in (own := [*self.stored_names(), *REGISTERED, *installed]):
            choices = f"choose from {', '.join(dict.fromkeys(own))}" if own else "there are none"
            raise UserError(f"{name!r} is not one of your own methods here; {choices}.")
        self._store.check_writable()
        REGISTERED.pop(name, None)
        # The import goes last, so that a `forget` that was cut short can be repeated.
        for file in (*results_of_method(self._store, name), kinds.IMPORT.file(name)):
            erase(self._store, file)

    def import_concepts(
        self, name: str, arrays: Arrays, bank: Bank, overwrite: bool, layer: str = LAST_LAYER
    ) -> Method:
        """Keep concepts that were made elsewhere. Others of that name go only with `overwrite`."""
        numbers = (key for key in KEYS if key in arrays and key not in ("classes", "projection"))
        kept = {key: arrays[key].astype(np.float32) for key in numbers}
        classes = np.asarray(arrays.get("classes", self._classes)).astype(str).ravel().tolist()
        digests = {key: hashlib.sha256(array.tobytes()).hexdigest() for key, array in kept.items()}
        details = {
            "revision": make_key(digests, bank.projection.name, classes),
            "k": max(1, int(bank.spans.max())) if bank.shared else bank.vectors.shape[1],
            "shared": bank.shared,
            "projection": bank.projection.name,
            "classes": classes,
        }
        if layer != LAST_LAYER:
            details |= {"layer": layer, "revision": make_key(details["revision"], layer)}
            details["k"] = bank.projection.active or bank.vectors.shape[1]
        if bank.tokens != "all":
            revision = make_key(details["revision"], bank.tokens)
            details |= {"tokens": bank.tokens, "revision": revision}
        if not overwrite and self._holds_other(name, details["revision"]):
            raise UserError(
                f"This workspace already has other concepts called {name!r}; choose another name, "
                f"or add {option('--replace')} to overwrite them."
            )
        self._store.write_arrays(kinds.IMPORT.file(name), kept, details)
        return self.named(name)

    def copy_imports(self, store: Store) -> None:
        """Copy the imported concepts to the store of a model with another head.

        Importances that were this head's then follow that one.
        """
        assert self._head is not None
        for name, method in self._stored().items():
            file = kinds.IMPORT.file(name)
            if isinstance(method, str) or method.layer != LAST_LAYER:
                store.copy_from(self._store, file)
            elif method.imported:
                arrays, details = self._store.read_arrays(file), self._store.read_details(file)
                bare = {key: array for key, array in arrays.items() if key != "importances"}
                given, following = (
                    given_bank(details | each, self._classes, self._head().weight).importances
                    for each in (arrays, bare)
                )
                follows = np.abs(given - following).max() <= 1e-3 * np.abs(given).max()
                store.write_arrays(file, bare if follows else arrays, details)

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
        file, head = kinds.IMPORT.file(name), self._head and self._head()
        try:
            method = self._method(name)
            if method.imported and head and method.layer == LAST_LAYER:
                self._bank(name, head.weight)
        except (Damaged, KeyError):
            why = f"{self._store.root / file} is damaged"
        except UserError as error:
            why = f"they do not fit this workspace any more ({str(error).partition(';')[0]})"
        else:
            return method
        remedy = "Import them again, with --replace."
        return f"The concepts imported as {name!r} are left out: {why}. {remedy}"

    def _bank(self, name: str, weight: Array) -> Bank:
        file = kinds.IMPORT.file(name)
        arrays = self._store.read_details(file) | self._store.read_arrays(file)
        return given_bank(arrays, self._classes, weight)

    def _method(self, name: str) -> Method:
        details = self._store.read_details(kinds.IMPORT.file(name))
        if "k" not in details:
            origin, traits = "registered from Python", details["traits"]
            return plugin_method(name, details["revision"], None, origin, **traits)

        tokens = details.get("tokens", "all")

        def fit(source: Source, prepared: Arrays, k: int) -> Bank:
            bank = replace(self._bank(name, source.readout.weight), tokens=tokens)
            return illustrated(source, bank) if bank.shared and "layer" not in details else bank

        return Method(
            name,
            title=name,
            summary="Your own concepts, imported from a file.",
            revision=f"{details['revision']}+patches" if details["shared"] else details["revision"],
            layer=details.get("layer", LAST_LAYER),
            scope="shared" if details["shared"] else "class",
            fit=fit,
            fixed_k=details["k"],
            imported=True,
            tokens=tokens,
        )
