"""The ways of refitting Pursuit's dictionary to whole images, and the choice among them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from explorer.arrays import Array, Arrays, softmax
from explorer.concepts.bank import PATCH_COUNT, to_half_precision
from explorer.concepts.patches import peaks
from explorer.concepts.solvers.matching_pursuit import Dictionary, SparseCodes
from explorer.concepts.solvers.refitting import discriminant_metric, refit
from explorer.methods.base import Group, Source

_FITTED_K = 5
# A later variant has to lower the validation error by this share, and by more than chance would.
_WORTHWHILE = 0.1
# Images × concepts × width. Past it, refitting would take many minutes.
_MOST_WORK = 1e11


class Variant(NamedTuple):
    """`hold` keeps concepts near their start, or None leaves them there.

    A `centred` one takes the mean embedding out as an offset. A `discriminant` one also weighs the
    residual along the directions that tell the model's predicted classes apart.
    """

    name: str
    hold: float | None
    centred: bool = False
    discriminant: bool = False


# From the plainest to the one that leans most on the model's answers.
VARIANTS = (
    Variant("as found", None),
    Variant("refitted", 0.3),
    Variant("centred", 0.3, centred=True),
    Variant("discriminant", 0.3, discriminant=True),
    Variant("centred discriminant", 0.3, centred=True, discriminant=True),
)


def refitted(source: Source, start: Arrays) -> Arrays:
    """The `vectors`, `patches` and number of the chosen `variant`, and any `centre` and
    `metric`."""
    groups = [group for group in source.groups if len(group.images)]
    work = sum(len(group.images) for group in groups) * start["vectors"].size
    asked = [variant for variant in VARIANTS if variant.name == source.options.get("variant")]
    if not asked and (source.validation is None or work > _MOST_WORK):
        return start
    rows, labels = source.embeddings()
    has_rivals = source.outputs.exclusive and len(groups) > 1
    variants = asked or [each for each in VARIANTS if has_rivals or not each.discriminant]
    fits = [_fitted(each, start["vectors"], rows, labels) for each in variants]
    best = fits[0] if asked else _chosen(source, fits)
    if not best["variant"]:
        return start
    return best | {"patches": _patches_again(groups, best, start)}


def _fitted(variant: Variant, start: Array, rows: Array, labels: Array) -> Arrays:
    fit = {"vectors": start, "variant": np.array(VARIANTS.index(variant))}
    if variant.centred:
        fit["centre"] = rows.mean(axis=0)
        rows = rows - fit["centre"]
    if variant.discriminant:
        fit["metric"] = discriminant_metric(rows, labels)
    if variant.hold is not None:
        vectors = refit(start, rows, _FITTED_K, variant.hold, fit.get("metric"))
        fit["vectors"] = to_half_precision(vectors)
    return fit


def _codes(fit: Arrays, dictionary: Dictionary, rows: Array) -> SparseCodes:
    return dictionary.pursue(rows - fit.get("centre", 0), _FITTED_K)


def _chosen(source: Source, fits: Sequence[Arrays]) -> Arrays:
    """Each in turn replaces the one before only if it clearly has less EMD or, without classes,
    MAE."""
    assert source.validation is not None
    rows, (weight, bias) = source.validation(), (source.readout.weight, source.readout.bias)

    def outputs(embeddings: Array) -> Array:
        logits = embeddings @ weight.T + bias
        return softmax(logits) if source.outputs.exclusive else logits

    def errors(fit: Arrays) -> Array:
        codes = _codes(fit, Dictionary(fit["vectors"], fit.get("metric")), rows)
        rebuilt = codes.rebuilt(fit["vectors"]) + fit.get("centre", 0)
        return np.abs(outputs(rows) - outputs(rebuilt)).sum(axis=1)

    best, lowest = fits[0], errors(fits[0])
    for fit in fits[1:]:
        gains = lowest - (found := errors(fit))
        if gains.mean() > max(_WORTHWHILE * lowest.mean(), gains.std() / np.sqrt(len(gains))):
            best, lowest = fit, found
    return best


def _patches_again(groups: Sequence[Group], fit: Arrays, start: Arrays) -> Array:
    """(M, PATCH_COUNT, 4): where each concept peaks highest, in the images whose bars it is among.

    One that no image uses has not moved, and keeps the patches that it had.
    """
    dictionary = Dictionary(fit["vectors"], fit.get("metric"))
    found = []
    for group in groups:
        codes, grids = _codes(fit, dictionary, group.pooled()), group.cells()
        for image, grid, concepts, amounts in zip(group.images, grids, *codes, strict=True):
            if len(used := concepts[amounts > 0]):
                cells = grid.reshape(-1, grid.shape[-1]) - fit.get("centre", 0)
                maps = dictionary.shares(cells, used).reshape(1, *grid.shape[:2], -1)
                (boxes,), (heights,) = peaks(maps)
                found.append(np.column_stack([used, heights, [image] * len(used), boxes]))
    offered, patches = np.concatenate(found), start["patches"].copy()
    offered = offered[np.lexsort((-offered[:, 1], offered[:, 0]))]
    for rows in np.split(offered, np.flatnonzero(np.diff(offered[:, 0])) + 1):
        _, first_in_image = np.unique(rows[:, 2], return_index=True)
        best, concept = rows[np.sort(first_in_image)[:PATCH_COUNT], 2:], int(rows[0, 0])
        patches[concept] = -1
        patches[concept, : len(best)] = best
    return patches
