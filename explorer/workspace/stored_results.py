"""Naming a bank's results, and finding the files that go with a method or outlast an edit."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePosixPath

from explorer.methods.spec import BankSpec
from explorer.storage.kinds import Kind, all_kinds
from explorer.storage.store import Store
from explorer.workspace.banks.banks import Banks
from explorer.workspace.embedded_set import EmbeddedSet
from explorer.workspace.kinds import BANK, PART, Input
from explorer.workspace.names.names_file import NamesFile

_KEY = r"-[0-9a-f]{12}\b"


def bank_result(
    kind: Kind, embedded: EmbeddedSet, banks: Banks, spec: BankSpec, *particulars: object
) -> str:
    """Return the name of the file of this kind that is made from one bank."""
    key = kind.key(embedded.inputs | {BANK: banks.key(spec)}, *particulars)
    return kind.file(f"{spec.name}-{spec.k}-{key}")


def bank_stem(kind: Kind, file: str) -> str:
    """Return the stem of the bank behind a file whose kind outlives its bank, or else ""."""
    found = re.match(rf".+?-\d+{_KEY}", file.removeprefix(kind.prefix))
    return found[0] if found else ""


def results_of_method(store: Store, method: str) -> list[str]:
    """Return all that was computed for a method, but for the banks that people's names are of."""
    kept, found = set(named_banks(store)), []
    for kind in all_kinds():
        if kind.remade and kind.depends_on(Input.METHOD):
            k = r"-\d+" if kind.depends_on(Input.K) else ""
            start = re.compile(re.escape(kind.prefix + method) + "(-through-model)?" + k + _KEY)
            found += [n for n in store.names(kind.pattern) if start.match(n) and n not in kept]
    return found


def named_banks(store: Store) -> list[str]:
    """Return the files of the banks through which names find their concepts again."""
    files = NamesFile.read_all(store)
    return _bank_files(store, (f.stem for f in files if f.problem or any(f.names.values())))


def kept_by_an_edit(store: Store) -> list[str]:
    """Return the files that serve a model which differs from this one only in its head."""
    kept: list[str] = []
    for kind in all_kinds():
        if kind.outlives_bank:
            files = store.names(kind.pattern)
            kept += files + _bank_files(store, (bank_stem(kind, file) for file in files))
        elif not kind.depends_on(Input.HEAD):
            kept += store.names(kind.pattern)
    return list(dict.fromkeys(kept))


def erase(store: Store, file: str) -> None:
    """Delete a file with its lock, any half-written copy, and the folders that it leaves empty."""
    path = PurePosixPath(file)
    for each in (file, path.with_name(f".{path.name}.partial"), store.lock(file).lock_file):
        store.remove(str(each))
    with suppress(OSError):
        for folder in path.parents[:-1]:
            (store.root / folder).rmdir()


def _bank_files(store: Store, stems: Iterable[str]) -> list[str]:
    files = []
    for stem in filter(None, stems):
        files += store.names(BANK.file(stem)) + store.names(PART.file(stem, "*"))
    return files
