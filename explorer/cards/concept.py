"""A concept as a reader sees it: a name, a region on this photo, and examples marked alike."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from explorer.cards.regions import Region, region_of
from explorer.concepts.bank import Patch
from explorer.methods.spec import BankSpec
from explorer.workspace.banks.examples import examples_of
from explorer.workspace.names.concept_labels import ConceptLabels
from explorer.workspace.workspace import Workspace

EXAMPLES_SHOWN = 4
# Caltech-101's folders of portraits.
_FACES = ("Faces", "Faces_easy")


class Owner(NamedTuple):
    """The set that a concept is numbered within. A shared dictionary's `target` is None."""

    method: str
    k: int
    target: int | None


class Example(NamedTuple):
    """A training photo with the concept's `region` on it or, without one, a plain square of it.

    `of_class` is the photo's class, where that need not be the card's own.
    """

    patch: Patch
    region: Region = ()
    of_class: str = ""


@dataclass(frozen=True, kw_only=True)
class Likeness:
    """A `region` of the explained photo, and the `examples` that it is like.

    Attributes:
        relation: The words between them, which are "loosely like" or "unlike" if "like" is untrue.
    """

    region: Region = ()
    examples: Sequence[Example]
    relation: str = "like"


@dataclass(frozen=True, kw_only=True)
class Concept(Likeness):
    """What stands behind a concept's bar.

    Attributes:
        index: Its place in the bank.
        name: The one it was given, or with a question mark the one proposed for it, or else its
            `fallback_name`, or nothing.
    """

    owner: Owner
    index: int
    name: str


def concepts_of(
    workspace: Workspace,
    spec: BankSpec,
    target: int,
    indices: Iterable[int],
    withheld: Set[int] = frozenset(),
    *,
    names: bool = True,
    origins: bool = True,
) -> list[Concept]:
    """Return some of a class's concepts, each with its name and examples but as yet no region.

    Without `origins`, a concept that nobody has named is not called after its examples' class.
    Without `names`, nothing about it names a class at all.
    """
    shared = spec.method.scope == "shared"
    given = ConceptLabels(workspace, spec, target).shown_names() if names else {}
    owner, concepts = Owner(spec.method.name, spec.k, None if shared else target), []
    for index in indices:
        examples = shown_examples(workspace, spec, target, index, withheld, EXAMPLES_SHOWN)
        name = given.get(index, "")
        if not names:
            examples = [example._replace(of_class="") for example in examples]
        elif shared and origins and not name:
            name = fallback_name(workspace, spec, target, index)
        concepts.append(Concept(owner=owner, index=index, name=name, examples=examples))
    return concepts


def shown_examples(
    workspace: Workspace,
    spec: BankSpec,
    target: int,
    index: int,
    withheld: Set[int] = frozenset(),
    count: int | None = None,
) -> list[Example]:
    """Return a concept's examples, best first, without copies or photos of `withheld` classes.

    A method that finds its concepts in crops or segments shows those, unmarked. So does any other
    where the example's map is not known.
    """
    images = workspace.images
    classed = spec.method.scope == "shared" and images.has_true_classes
    found = examples_of(workspace).of(spec, target, index, None if withheld else count)
    allowed = [each for each in found if images.labels[each.patch.image] not in withheld]
    return [
        Example(
            patch,
            () if heatmap is None or spec.method.pieces else region_of(heatmap),
            workspace.titles[images.labels[patch.image]] if classed else "",
        )
        for patch, heatmap, _ in allowed[:count]
    ]


def fallback_name(workspace: Workspace, spec: BankSpec, target: int, index: int) -> str:
    """Return a name such as "typical of Beaver" for a concept that nobody has named, or nothing.

    The class is the one that the concept speaks for the most, and three quarters of its examples
    must be of that class too. Otherwise the name would point one way and the bar another.
    """
    images, patches = (
        workspace.images,
        workspace.banks.patches(spec, target, index)[:EXAMPLES_SHOWN],
    )
    if not (patches and images.has_true_classes):
        return ""
    bank = workspace.banks.get(spec, [target])
    favoured = int(bank.importances[:, index].argmax()) if bank.shared else target
    share = np.mean([images.labels[patch.image] == favoured for patch in patches])
    speaks_for = bank.importances[bank.row(favoured), index] > 0
    return f"typical of {workspace.titles[favoured]}" if speaks_for and share >= 0.75 else ""


def withheld_classes(classes: Sequence[str], shown: int | None = None) -> frozenset[int]:
    """Return the classes whose photos stay out of whatever is made to be passed on: faces.

    There are none if the photo being explained is itself labelled as a face, since somebody has
    then chosen to show one. `shown` is that photo's class.
    """
    faces = frozenset(classes.index(name) for name in _FACES if name in classes)
    return frozenset() if shown in faces else faces
