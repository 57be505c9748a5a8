"""All of one bank's concepts, in a list and on a map, and the classes that rely on each."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from explorer.arrays import Array, Arrays, unit_rows
from explorer.atlas.concept_amounts import AMOUNTS, ConceptAmounts
from explorer.cards.concept import fallback_name
from explorer.concepts.bank import Bank, Patch
from explorer.concepts.presence import parts_of, unit_effects
from explorer.data.labels.class_titles import find_class
from explorer.errors import UserError
from explorer.figures.wording import signed
from explorer.methods.spec import BankSpec
from explorer.storage.kinds import Kind
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace.kinds import BANK
from explorer.workspace.names.concept_labels import ConceptLabels
from explorer.workspace.names.proposals import Proposal
from explorer.workspace.workspace import Workspace

_ASPECT = 1.6
_FEWEST_FOR_TSNE = 12
MAP = Kind(name="map", path="atlas/map-{}.safetensors", needs=(BANK, AMOUNTS), revision=2)
# Of the amount on the training images that hold the most of it.
PRESENT_SHARE = 0.25
MOST_MAPPED = 600


class Name(NamedTuple):
    """A concept's name, whose `origin` is "person" or "model". An unnamed one has neither."""

    text: str = ""
    origin: str | None = None

    @property
    def shown(self) -> str:
        """Return the name as pages show it, with a question mark if a model proposed it."""
        return f"{self.text}?" if self.origin == "model" else self.text


class Atlas:
    """All the concepts of one bank, with their names, amounts and effects on each class.

    Its M concepts are numbered from 0, in the bank's order. People use their `ids`. An ID is the
    number that a card shows: "286" in a shared dictionary, and "minaret:4" where each class has its
    own concepts.
    """

    def __init__(self, workspace: Workspace, spec: BankSpec) -> None:
        if spec.method.scope == "control":
            raise UserError(
                f"{spec.method.title} is a control, with no concepts to look at or remove; choose "
                "a method, such as pursuit."
            )
        self.workspace, self.spec = workspace, spec.stored
        self.measured = ConceptAmounts(workspace, self.spec)

    def plan(self) -> list[Task]:
        """Return the work that is left before the list, its reliance and the map can be read."""
        fitting = self.workspace.banks.plan(self.spec)
        return remaining([*fitting, *self.measured.summary_plan(), self.map_task()])

    def amounts_plan(self, whole: bool = False) -> list[Task]:
        """Return the work left before `amounts` on the held-out images, or the `whole` set."""
        return remaining([*self.workspace.banks.plan(self.spec), *self.measured.table_plan(whole)])

    def map_task(self) -> Task:
        """Return the task that lays out the most relied-on concepts on the map."""

        def make() -> Result:
            mapped = np.sort(np.argsort(-self.reliance.max(axis=0), kind="stable")[:MOST_MAPPED])
            grid = grid_of_neighbours(self.directions[mapped])
            return {"grid": np.where(grid < 0, -1, mapped[grid])}, {}

        name = self.workspace.file_of(MAP, self.spec)
        return Task(self.workspace.store, name, "Laying out the map", 4, make)

    @cached_property
    def grid(self) -> Array:
        """Return the map: (columns, rows) of concepts, alike ones together, and -1 for none."""
        return self.map_task().arrays()["grid"]

    @cached_property
    def bank(self) -> Bank:
        """Return the bank that holds the concepts, fitting it if need be."""
        return self.workspace.banks.get(self.spec)

    @cached_property
    def places(self) -> Array:
        """Return (M, 2): each concept's set in the bank, and its place in that set."""
        return np.argwhere(self.bank.vectors.any(axis=2))

    def __len__(self) -> int:
        return len(self.places)

    @cached_property
    def ids(self) -> list[str]:
        """Return the ID that people use for each of the M concepts."""
        sets = {
            owner: ConceptLabels(self.workspace, self.spec, owner)
            for owner in range(len(self.bank.vectors))
        }
        return [sets[owner].identifier(place) for owner, place in self.places.tolist()]

    def find(self, given: object) -> int:
        """Return the concept with this ID. Its class may be spelt as anywhere else."""
        owner, _, number = str(given).strip().rpartition(":")
        if owner and not self.bank.shared:
            classes = self.workspace.images.classes
            owner = classes[find_class(classes, owner)]
        if (wanted := f"{owner}:{number}" if owner else number) not in self._by_id:
            known = (
                f"its IDs run from {self.ids[0]} to {self.ids[-1]}" if self.ids else "it has none"
            )
            raise UserError(f"{self.spec.title} has no concept {str(given)!r}; {known}.")
        return self._by_id[wanted]

    def find_all(self, given: str | int | Iterable[object]) -> list[int]:
        """Return the concepts with these IDs, each once. A text may list several, by commas."""
        if isinstance(given, str):
            # A class's name may hold a comma, but an ID ends in a number.
            is_named = ":" in given
            items = re.split(r"(?<=\d)\s*,", given) if is_named else given.split(",")
            given = [item for item in items if item.strip()]
        each = given if isinstance(given, Iterable) else [given]
        return list(dict.fromkeys(map(self.find, each)))

    def labels(self, concept: int) -> tuple[ConceptLabels, int]:
        """Return where a concept's name is kept, and its number there."""
        owner, place = self.places[concept].tolist()
        return ConceptLabels(self.workspace, self.spec, owner), place

    def name(self, concept: int) -> Name:
        """Return one concept's name, as `names` does."""
        return self.names([concept])[0]

    def names(self, concepts: Iterable[int]) -> list[Name]:
        """Return each concept's name: a person's, or else a sure proposal, or an empty one."""

        @cache
        def given(owner: int) -> tuple[dict[int, str], dict[int, Proposal]]:
            labels = ConceptLabels(self.workspace, self.spec, owner)
            return labels.names(), labels.proposals()

        names = []
        for owner, place in self.places[list(concepts)].tolist():
            by_people, by_model = given(owner)
            if place in by_people:
                names.append(Name(by_people[place], "person"))
            elif place in by_model and by_model[place].sure:
                names.append(Name(by_model[place].name, "model"))
            else:
                names.append(Name())
        return names

    def title(self, concept: int) -> str:
        """Return its name as it is shown, or else the class that it is typical of, if any."""
        if name := self.name(concept).shown:
            return name
        owner, place = self.places[concept].tolist()
        return fallback_name(self.workspace, self.spec, owner, place)

    def patches(self, concept: int) -> list[Patch]:
        """Return the patches of training images that illustrate a concept."""
        return self.workspace.banks.examples(self.spec, *self.places[concept].tolist())

    @cached_property
    def directions(self) -> Array:
        """Return the (M, D) unit vectors of what each concept's patches show."""
        looks = self.bank.vectors if self.bank.pictured is None else self.bank.pictured
        return unit_rows(looks[*self.places.T])

    @cached_property
    def effects(self) -> Array:
        """Return the (C, M) effect of one unit of each concept on each output."""
        bank, weight, reads_head = (
            self.bank,
            self.workspace.head.weight,
            self.spec.method.reads_head,
        )
        sets = range(len(bank.vectors))
        parts = np.array(
            [parts_of(bank, each, weight[each] if reads_head else None) for each in sets]
        )
        return unit_effects(parts[*self.places.T], weight, self.workspace.images.outputs.exclusive)

    @cached_property
    def reliance(self) -> Array:
        """Return (C, M): what each concept adds to a class on its photos, beyond other photos.

        That is its mean amount on the class's fitting images, less its `usual_amounts`, times its
        effect. A concept that the class has no more of than usual gets zero. A class's own concept
        speaks for that class alone.
        """
        means = self._summary["means"][:, *self.places.T]
        surplus = means - self.usual_amounts
        reliance = np.where(surplus * means > 0, surplus, 0) * self.effects
        if self.bank.shared:
            return reliance
        return reliance * (self.bank.targets[:, None] == self.places[:, 0])

    @cached_property
    def usual_amounts(self) -> Array:
        """Return (C, M): each concept's mean amount on the photos of the other classes.

        It is zero for attributes and numbers, whose outputs do not divide the photos among them.
        """
        means = self._summary["means"][:, *self.places.T]
        others = np.count_nonzero(means.any(axis=1)) - 1
        if not self.workspace.images.outputs.exclusive or others < 1:
            return np.zeros_like(means)
        return (means.sum(axis=0) - means) / others

    def constant_note(self, target: int) -> str:
        """Return a sentence if the constant gives a class more than all its concepts do."""
        if not self.workspace.images.outputs.exclusive:
            return ""
        constants = self.bank.constants(self.workspace.head.bias)
        lead, relied = constants[target] - constants.mean(), self.reliance[target].sum()
        if lead <= max(0, relied):
            return ""
        return (
            f"{self.workspace.titles[target]} starts {lead:.2f} ahead of the average class on "
            f"{'a typical' if self.bank.is_centred else 'every'} photo. That counts for more than "
            f"its reliance on all these concepts together, {signed(float(relied))}."
        )

    def amounts(self, images: Array, concept: int) -> Array:
        """Return how much of a concept each of (N,) images holds, embedding any that need it."""
        return self.measured.of(images, *self.places[concept].tolist())

    def threshold(self, concept: int) -> float:
        """Return the amount above which a concept counts as present."""
        return max(0.0, PRESENT_SHARE * float(self._summary["strong"][*self.places[concept]]))

    def maps(self, cells: Array, concepts: Sequence[int]) -> Array:
        """Return n concepts' (..., G, G, n) amounts in each of the (..., G, G, D) cells."""
        return self.measured.maps(cells, self.places[list(concepts)])

    @cached_property
    def _by_id(self) -> dict[str, int]:
        return {each: concept for concept, each in enumerate(self.ids)}

    @cached_property
    def _summary(self) -> Arrays:
        return self.measured.summary_task().arrays()


@lru_cache(maxsize=4)
def atlas_of(workspace: Workspace, spec: BankSpec) -> Atlas:
    """Return a bank's atlas, as the same object each time, with what it has worked out."""
    return Atlas(workspace, spec)


def grid_of_neighbours(directions: Array) -> Array:
    """Lay out (M, D) unit vectors on a grid, so that alike ones are neighbours.

    The (columns, rows) result holds their numbers, with -1 in the empty places. t-SNE puts them on
    a plane. They then take the places that are nearest overall, which costs M³.
    """
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    count = len(directions)
    rows = max(1, round(math.sqrt(count / _ASPECT)))
    grid = np.full((math.ceil(count / rows), rows), -1)
    points = _on_plane(directions)
    places = np.array(list(np.ndindex(grid.shape)))
    ranks = points.argsort(axis=0).argsort(axis=0) / max(1, count - 1)
    costs = cdist(ranks * (np.array(grid.shape) - 1), places[:count], "sqeuclidean")
    grid.flat[linear_sum_assignment(costs)[1]] = np.arange(count)
    return grid


def _on_plane(directions: Array) -> Array:
    from sklearn.manifold import TSNE

    if len(directions) < _FEWEST_FOR_TSNE:
        return np.column_stack([np.arange(len(directions)), np.arange(len(directions)) % 2])
    perplexity = min(20, len(directions) / 4)
    return TSNE(perplexity=perplexity, max_iter=500, random_state=0).fit_transform(directions)
