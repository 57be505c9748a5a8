"""Which colour each concept wears, so that it keeps it from one K to the next."""

from collections.abc import Sequence

import numpy as np

from explorer.arrays import Array, unit_rows

COLOUR_COUNT = 9
SAME_CONCEPT_COSINE = 0.7


def assign_colours(vectors: Array, usage: Array, earlier: Sequence[tuple[Array, Array]]) -> Array:
    """A colour number for each of K concepts.

    A concept that matches one at another K takes its colour. The others take the colour that
    least often appears beside them, avoiding one that a vanished concept has just given up.

    Args:
        vectors: (K, D).
        usage: (T, K) how much each class uses each concept.
        earlier: Vectors and colours at other K, nearest K first.
    """
    colours = np.full(len(vectors), -1)
    for distance, (known, known_colours) in enumerate(earlier):
        may_repeat = distance == 0 and (usage > 0).any(axis=0).sum() > COLOUR_COUNT
        for concept, match in _matches(vectors, known):
            if colours[concept] < 0 and (may_repeat or known_colours[match] not in colours):
                colours[concept] = known_colours[match]

    shares = usage / usage.max(axis=1, keepdims=True, initial=1e-30)
    just_used = np.isin(np.arange(COLOUR_COUNT), earlier[0][1] if earlier else [])
    presence = shares @ (colours[:, None] == np.arange(COLOUR_COUNT))
    for concept in np.argsort(-shares.max(axis=0), kind="stable"):
        if colours[concept] < 0:
            colours[concept] = np.argmin(shares[:, concept] @ presence + 1e-9 * just_used)
            presence[:, colours[concept]] += shares[:, concept]
    return colours


def screen_colours(wishes: Sequence[tuple[int, int]], count: int) -> list[int | None]:
    """A different one of `count` colours for each concept on a screen, or None once they run out.

    Each bank has its own run of COLOUR_COUNT colours, so that concepts keep theirs from one K to
    the next whatever stands beside them. One whose colour is taken gets one that nobody wants.

    Args:
        wishes: The place of each concept's bank on the screen and its own colour number, from
            the most important concept down.
    """
    wanted = [bank * COLOUR_COUNT + own for bank, own in wishes[:count]]
    spare = iter(colour for colour in range(count) if colour not in wanted)
    colours: list[int | None] = []
    for colour in wanted:
        colours.append(next(spare) if colour >= count or colour in colours else colour)
    return colours + [None] * (len(wishes) - len(colours))


def _matches(vectors: Array, known: Array) -> list[tuple[int, int]]:
    """One-to-one pairs that are the same concept, closest first."""
    cosines = unit_rows(vectors) @ unit_rows(known.astype(np.float32)).T
    rows, columns = np.nonzero(cosines >= SAME_CONCEPT_COSINE)
    pairs: dict[int, int] = {}
    for best in np.argsort(-cosines[rows, columns], kind="stable"):
        if rows[best] not in pairs and columns[best] not in pairs.values():
            pairs[int(rows[best])] = int(columns[best])
    return list(pairs.items())
