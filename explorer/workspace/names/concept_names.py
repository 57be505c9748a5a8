"""The names of one class's concepts, which follow them when their bank is fitted anew."""

from dataclasses import dataclass
from typing import NamedTuple

from explorer.methods.spec import BankSpec
from explorer.workspace.names.earlier_banks import looks_of, same_concepts, stored_looks
from explorer.workspace.names.names_file import EVERY_CLASS, NamesFile
from explorer.workspace.workspace import Workspace

_LOCK = "names"


class EarlierName(NamedTuple):
    """A name given in an earlier bank. `match` is the concept that it belongs to now, if any."""

    file: NamesFile
    concept: int
    name: str
    match: int | None


@dataclass(frozen=True)
class ConceptNames:
    """The names that people gave to one class's concepts, in this bank or an earlier one.

    A name without a match stays in its earlier file, and is tried again on each later bank.
    """

    workspace: Workspace
    spec: BankSpec
    target: int

    def current(self) -> dict[int, str]:
        """Return the names by concept, with those that are carried over. Nothing is written."""
        carried = {each.match: each.name for each in self.earlier() if each.match is not None}
        return carried | self._file().names.get(self._owner, {})

    def earlier(self) -> list[EarlierName]:
        """Return the names from earlier banks of this method and K, once this one is fitted."""
        files = [file for file in self._earlier_files() if file.names.get(self._owner)]
        if not files or not self.workspace.banks.has(self.spec, [self.target]):
            return []
        taken, found = dict(self._file().names.get(self._owner, {})), []
        for file in files:
            matches = self._matches(file)
            for concept, name in file.names[self._owner].items():
                match = matches.get(concept)
                if match is not None and taken.setdefault(match, name) != name:
                    match = None
                found.append(EarlierName(file, concept, name, match))
        return found

    def save(self, changes: dict[int, str]) -> None:
        """Store these names, and move those that are carried over into this bank's file."""
        with self.workspace.store.holding(_LOCK):
            file, moved = self._file(), [e for e in self.earlier() if e.match is not None]
            file.names[self._owner] = self.current() | changes
            file.targets[self._owner] = self.target
            file.variant, file.network = self.spec.variant, self.workspace.manifest.model.network
            file.write()
            for each in moved:
                del each.file.names[self._owner][each.concept]
            for earlier in {each.file.stem: each.file for each in moved}.values():
                earlier.write()

    @property
    def _owner(self) -> str:
        if self.spec.method.scope == "shared":
            return EVERY_CLASS
        return self.workspace.images.classes[self.target]

    def _file(self) -> NamesFile:
        return NamesFile.read(self.workspace.store, self.workspace.banks.stem(self.spec))

    def _earlier_files(self) -> list[NamesFile]:
        method, stem = self.spec.method, self.workspace.banks.stem(self.spec)
        return [
            file
            for file in NamesFile.read_all(self.workspace.store, f"{method.name}-")
            if (file.method, file.variant) == (method.name, self.spec.variant)
            and (file.k == self.spec.k or method.fixed_k)
            and file.stem != stem
        ]

    def _matches(self, file: NamesFile) -> dict[int, int]:
        """For each concept of that file's bank that is still there, its number in this one."""
        bank = self.workspace.banks.get(self.spec, [self.target])
        now = looks_of(bank)[bank.set_of(self.target)]
        sets = stored_looks(self.workspace.store, file.stem)
        sets = {t: vectors for t, vectors in sets.items() if vectors.shape[1] == now.shape[1]}
        if file.network != self.workspace.manifest.model.network:
            return {}
        target = 0 if bank.shared else file.targets.get(self._owner)
        return (
            same_concepts(sets[target], now, file.names[self._owner])
            if target is not None and target in sets
            else {}
        )
