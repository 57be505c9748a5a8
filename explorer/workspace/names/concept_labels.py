"""What a bank's concepts are called, and which colours they wear."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from explorer.arrays import Array, compact
from explorer.concepts.colouring import assign_colours
from explorer.errors import UserError
from explorer.methods.spec import DEFAULT_K, BankSpec
from explorer.storage.tasks import Result, Task
from explorer.workspace import kinds
from explorer.workspace.names.concept_names import ConceptNames
from explorer.workspace.names.proposals import Proposal
from explorer.workspace.names.vocabulary import MAX_NAME_LENGTH
from explorer.workspace.workspace import Workspace


@dataclass(frozen=True)
class ConceptLabels:
    """Names and colours for the concepts that one class uses. Shared concepts share them."""

    workspace: Workspace
    spec: BankSpec
    target: int

    def names(self) -> dict[int, str]:
        """The names that users gave, by concept."""
        return self._names.current()

    def proposals(self) -> dict[int, Proposal]:
        """What a model would call them, by concept."""
        return self.workspace.proposals.of_set(self.spec, self.target)

    def shown_names(self) -> dict[int, str]:
        """People's names, or else sure proposals, which end in a question mark."""
        sure = {c: f"{each.name}?" for c, each in self.proposals().items() if each.sure}
        return sure | self.names()

    def identifier(self, concept: int) -> str:
        """The number that a card shows: "286", or "minaret:4" where each class has its own."""
        if self.spec.method.scope == "shared":
            return str(concept + 1)
        return f"{self.workspace.images.classes[self.target]}:{concept + 1}"

    def unmatched_names(self) -> list[str]:
        """Names from before the bank was fitted anew, which match none of its concepts."""
        return [each.name for each in self._names.earlier() if each.match is None]

    def titles(self, concepts: Iterable[int], with_names: bool = True) -> list[str]:
        """Such as "Concept 2", or "2 · rotor" once it has a name."""
        names = self.names() if with_names else {}
        return [f"{c + 1} · {names[c]}" if c in names else f"Concept {c + 1}" for c in concepts]

    def rename(self, concept: int, name: str) -> None:
        """An empty name removes the one before."""
        name = " ".join(name.split())
        if len(name) > MAX_NAME_LENGTH:
            raise UserError(f"A name may have {MAX_NAME_LENGTH} characters; shorten it.")
        if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
            raise UserError("A name may not hold control characters; type it again.")
        self._names.save({concept: name})

    def colours(self) -> Array:
        """(K,) colour numbers: those that were kept, or else those that would be."""
        task = self._colouring
        return (task.arrays("colours") if task.done else self._choose_colours()[0])["colours"]

    def keep_colours(self) -> None:
        """Store the colours, so that they never change and other K can inherit them."""
        if not self._colouring.done:
            if default := self._at_default_k():
                default.keep_colours()
            self._colouring.run()

    @property
    def _colouring(self) -> Task:
        name = self._colours_file(self.spec.stored.k)
        return Task(self.workspace.store, name, "Colouring", 0, self._choose_colours)

    def _colours_file(self, k: int | str) -> str:
        method, key = self.spec.method, self.workspace.banks.key(self.spec)
        owner = "shared" if method.scope == "shared" else self.target
        return kinds.COLOURS.file(f"{method.name}-{key}", owner, k)

    def _at_default_k(self) -> "ConceptLabels | None":
        """The default bank is coloured first, so that it looks the same in every workspace."""
        default = self.spec.at(DEFAULT_K)
        if default != self.spec.stored and self.workspace.banks.has(default, [self.target]):
            return replace(self, spec=default)
        return None

    def _choose_colours(self) -> Result:
        store, pattern = self.workspace.store, self._colours_file("*")
        store.discard_damaged(pattern)
        known = {int(PurePosixPath(n).stem): store.read_arrays(n) for n in store.names(pattern)}
        if (default := self._at_default_k()) and default.spec.k not in known:
            known[default.spec.k] = default._choose_colours()[0]
        earlier = [known[k] for k in sorted(known, key=lambda k: abs(k - self.spec.k))]
        bank = self.workspace.banks.get(self.spec, [self.target])
        vectors = bank.vectors[bank.set_of(self.target)]
        usage = bank.usage if bank.shared else bank.usage[[bank.row(self.target)]]
        colours = assign_colours(vectors, usage, [(e["vectors"], e["colours"]) for e in earlier])
        return {"vectors": compact(vectors), "colours": colours}, {}

    @property
    def _names(self) -> ConceptNames:
        return ConceptNames(self.workspace, self.spec, self.target)
