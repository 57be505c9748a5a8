"""What a bank's concepts are called."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from explorer.errors import UserError
from explorer.methods.spec import BankSpec
from explorer.workspace.names.concept_names import ConceptNames
from explorer.workspace.names.proposals import Proposal
from explorer.workspace.names.vocabulary import MAX_NAME_LENGTH
from explorer.workspace.workspace import Workspace


@dataclass(frozen=True)
class ConceptLabels:
    """The names of the concepts that one class uses. Shared concepts share them."""

    workspace: Workspace
    spec: BankSpec
    target: int

    def names(self) -> dict[int, str]:
        """Return the names that users gave, by concept."""
        return self._names.current()

    def proposals(self) -> dict[int, Proposal]:
        """Return what a model would call them, by concept."""
        return self.workspace.proposals.of_set(self.spec, self.target)

    def shown_names(self) -> dict[int, str]:
        """Return people's names, or else sure proposals, which end in a question mark."""
        sure = {c: f"{each.name}?" for c, each in self.proposals().items() if each.sure}
        return sure | self.names()

    def identifier(self, concept: int) -> str:
        """Return a concept's ID: "286", or "minaret:4" where each class has its own."""
        if self.spec.method.scope == "shared":
            return str(concept + 1)
        return f"{self.workspace.images.classes[self.target]}:{concept + 1}"

    def unmatched_names(self) -> list[str]:
        """Return names from before the bank was fitted anew that match none of its concepts."""
        return [each.name for each in self._names.earlier() if each.match is None]

    def titles(self, concepts: Iterable[int], with_names: bool = True) -> list[str]:
        """Return each concept's title, such as "Concept 2", or "2 · rotor" once it has a name."""
        names = self.names() if with_names else {}
        return [f"{c + 1} · {names[c]}" if c in names else f"Concept {c + 1}" for c in concepts]

    def rename(self, concept: int, name: str) -> None:
        """Store a person's name for a concept. An empty name removes the one before."""
        name = " ".join(name.split())
        if len(name) > MAX_NAME_LENGTH:
            raise UserError(f"A name may have {MAX_NAME_LENGTH} characters; shorten it.")
        if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
            raise UserError("A name may not hold control characters; type it again.")
        self._names.save({concept: name})

    @property
    def _names(self) -> ConceptNames:
        return ConceptNames(self.workspace, self.spec, self.target)
