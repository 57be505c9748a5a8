"""All of one bank's concepts in one list: their IDs, names, patches, and who relies on them."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

import numpy as np

from explorer.arrays import Array, Arrays
from explorer.concepts.bank import Bank, Patch
from explorer.concepts.presence import unit_effects
from explorer.concepts.subspaces import unit_rows
from explorer.data.class_titles import find_class
from explorer.errors import UserError
from explorer.methods.spec import BankSpec
from explorer.storage.tasks import Task, remaining
from explorer.workspace.concept_amounts import ConceptAmounts
from explorer.workspace.concept_labels import ConceptLabels
from explorer.workspace.workspace import Workspace

# Of the amount on the training images that hold the most of it.
PRESENT_SHARE = 0.25


class Atlas:
    """Its M concepts are numbered from 0, in the bank's order. People use their `ids`.

    An ID is the number that a card shows: "286" in a shared dictionary, and "minaret:4" where
    each class has its own concepts.
    """

    def __init__(self, workspace: Workspace, spec: BankSpec) -> None:
        if spec.method.scope == "control":
            raise UserError(
                f"{spec.method.title} is a control, with no concepts to look at or remove; choose "
                "a method, such as pursuit."
            )
        self.workspace, self.spec = workspace, spec.stored
        self._amounts = ConceptAmounts(workspace, self.spec)

    def plan(self) -> list[Task]:
        """The work that stands before the list and its reliance."""
        return remaining([*self.workspace.banks.plan(self.spec), *self._amounts.summary_plan()])

    @cached_property
    def bank(self) -> Bank:
        return self.workspace.banks.get(self.spec)

    @cached_property
    def places(self) -> Array:
        """(M, 2) each concept's set in the bank, and its place in that set."""
        return np.argwhere(self.bank.vectors.any(axis=2))

    def __len__(self) -> int:
        return len(self.places)

    @cached_property
    def ids(self) -> list[str]:
        classes = self.workspace.images.classes
        return [
            f"{place + 1}" if self.bank.shared else f"{classes[owner]}:{place + 1}"
            for owner, place in self.places.tolist()
        ]

    def find(self, given: object) -> int:
        """The concept with this ID. Its class may be spelt as anywhere else."""
        owner, _, number = str(given).strip().rpartition(":")
        if owner and not self.bank.shared:
            classes = self.workspace.images.classes
            owner = classes[find_class(classes, owner)]
        if (wanted := f"{owner}:{number}" if owner else number) not in self._by_id:
            known = f"its IDs run from {self.ids[0]} to {self.ids[-1]}" if self.ids else "it has none"
            raise UserError(f"{self.spec.title} has no concept {str(given)!r}; {known}.")
        return self._by_id[wanted]

    def find_all(self, given: str | int | Iterable[object]) -> list[int]:
        """The concepts with these IDs, each once. One text may hold several, between commas."""
        if isinstance(given, str):
            # A class's name may hold a comma, but an ID ends in a number.
            is_named = ":" in given
            items = re.split(r"(?<=\d)\s*,", given) if is_named else given.split(",")
            given = [item for item in items if item.strip()]
        items = list(given) if isinstance(given, Iterable) else [given]
        return list(dict.fromkeys(map(self.find, items)))

    def labels(self, concept: int) -> tuple[ConceptLabels, int]:
        """Where its name is kept, and its number there."""
        owner, place = self.places[concept].tolist()
        return ConceptLabels(self.workspace, self.spec, owner), place

    def patches(self, concept: int) -> list[Patch]:
        owner, place = self.places[concept].tolist()
        if self.spec.method.needs_images:
            return self.bank.patches_of(owner, place)
        user = int(self.reliance[:, concept].argmax()) if self.bank.shared else owner
        return self.workspace.banks.patches(self.spec, user, place)

    @cached_property
    def directions(self) -> Array:
        """(M, D) unit vectors: what each concept's patches show."""
        looks = self.bank.vectors if self.bank.pictured is None else self.bank.pictured
        return unit_rows(looks[*self.places.T])

    @cached_property
    def effects(self) -> Array:
        """(C, M), by `unit_effects`."""
        bank, workspace = self.bank, self.workspace
        vectors, outputs = bank.vectors[*self.places.T], workspace.images.outputs
        return unit_effects(bank.projection, vectors, workspace.head.weight, outputs.exclusive)

    @cached_property
    def reliance(self) -> Array:
        """(C, M): a concept's mean contribution to a class, less its mean over all outputs.

        That is its mean amount, on the training images that the class's concepts were fitted on,
        times its effect. A class's own concept speaks for that class alone.
        """
        reliance = self._summary["means"][:, *self.places.T] * self.effects
        if self.bank.shared:
            return reliance
        return reliance * (self.bank.targets[:, None] == self.places[:, 0])

    def amounts(self, images: Array, concept: int) -> Array:
        """(N,) how much of the concept each image holds, embedding any that need it."""
        return self._amounts.of(images, *self.places[concept].tolist())

    def threshold(self, concept: int) -> float:
        """The amount above which the concept counts as present."""
        return max(0.0, PRESENT_SHARE * float(self._summary["strong"][*self.places[concept]]))

    def maps(self, cells: Array, concepts: Sequence[int]) -> Array:
        """(..., G, G, n) these concepts' amounts in each of the (..., G, G, D) cells."""
        return self._amounts.maps(cells, self.places[list(concepts)])

    @cached_property
    def _by_id(self) -> dict[str, int]:
        return {each: concept for concept, each in enumerate(self.ids)}

    @cached_property
    def _summary(self) -> Arrays:
        return self._amounts.summary_task().arrays()


@lru_cache(maxsize=4)
def atlas_of(workspace: Workspace, spec: BankSpec) -> Atlas:
    """The same object each time, with what it has worked out."""
    return Atlas(workspace, spec)
