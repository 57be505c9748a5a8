"""Putting a bank's concepts in order: by reliance, by words, or by likeness to a photo."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from explorer.arrays import Array, unit_rows
from explorer.atlas.atlas import Atlas

ORDERS = {"reliance": "Reliance", "name": "Name", "id": "ID"}
MAX_SEARCH_LENGTH = 200


@dataclass(frozen=True, kw_only=True)
class Search:
    """A request for concepts, of one `target` class or of all.

    `words` or a (D,) `like` embedding, if given, take the place of the `order`.
    """

    target: int | None = None
    words: str = ""
    like: Array | None = None
    order: str = "reliance"


def tidy_words(text: str) -> str:
    """Return a search's text in lower case, with single spaces, cut to the longest allowed."""
    return " ".join(text[:MAX_SEARCH_LENGTH].casefold().split())


def reliance_of(atlas: Atlas, target: int | None) -> Array:
    """Return a class's (M,) reliance on each concept, or with None the highest of any class."""
    return atlas.reliance.max(axis=0) if target is None else atlas.reliance[target]


def found_concepts(atlas: Atlas, search: Search, by_looks: bool) -> list[int]:
    """Return the concepts that a search finds, best first.

    Words find names and IDs and then, `by_looks`, whatever looks like them.
    """
    kept = np.arange(len(atlas))
    if search.target is not None and not atlas.bank.shared:
        kept = kept[atlas.places[:, 0] == search.target]
    ranked = _highest_first(kept, reliance_of(atlas, search.target))
    if search.like is not None:
        return _highest_first(kept, atlas.directions @ unit_rows(search.like))
    if search.words:
        return _by_words(atlas, ranked, search.words, by_looks)
    if search.order == "name":
        names = [name.text.casefold() for name in atlas.names(range(len(atlas)))]
        return sorted(ranked, key=lambda concept: (not names[concept], names[concept]))
    return kept.tolist() if search.order == "id" else ranked


def concept_records(atlas: Atlas, concepts: list[int], target: int | None) -> list[dict[str, Any]]:
    """Return the rows of `concepts --json`. `class` is the one whose `reliance` is given."""
    workspace, reliance = atlas.workspace, reliance_of(atlas, target)
    return [
        {
            "id": atlas.ids[concept],
            "name": name.text or None,
            "name_origin": name.origin,
            "class": workspace.images.classes[most_reliant_class(atlas, concept, target)],
            "reliance": float(reliance[concept]),
            "patches": [workspace.photos.patch_record(patch) for patch in atlas.patches(concept)],
        }
        for concept, name in zip(concepts, atlas.names(concepts), strict=True)
    ]


def most_reliant_class(atlas: Atlas, concept: int, target: int | None = None) -> int:
    """Return the class asked about, or else the concept's own, or the one most reliant on it."""
    if target is not None:
        return target
    if atlas.bank.shared:
        return int(atlas.reliance[:, concept].argmax())
    return int(atlas.places[concept, 0])


def _by_words(atlas: Atlas, ranked: list[int], words: str, by_looks: bool) -> list[int]:
    if by_looks:
        likeness = atlas.workspace.proposals.likeness(atlas.spec, words)[*atlas.places.T]
        ranked = _highest_first(np.array(ranked, dtype=int), likeness)
    alike = [concept for concept in ranked if likeness[concept] >= 0] if by_looks else []
    start = re.compile(rf"(?<!\w){re.escape(words)}")
    by_people: list[int] = []
    by_model: list[int] = []
    for concept, name in zip(ranked, atlas.names(ranked), strict=True):
        if words == atlas.ids[concept].casefold():
            by_people.insert(0, concept)
        elif start.search(name.text.casefold()):
            (by_people if name.origin == "person" else by_model).append(concept)
    return list(dict.fromkeys([*by_people, *by_model, *alike]))


def _highest_first(concepts: Array, values: Array) -> list[int]:
    return concepts[np.argsort(-values[concepts], kind="stable")].tolist()
