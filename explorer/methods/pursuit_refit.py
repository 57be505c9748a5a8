"""Refitting Pursuit's dictionary to whole images, and finding each concept's examples again."""

import math

import numpy as np

from explorer.arrays import Array, Arrays, softmax
from explorer.concepts.bank import PATCH_COUNT, to_half_precision
from explorer.concepts.likeness import is_copy, layout, likeness, usual_likeness
from explorer.concepts.patches import no_patches, peaks
from explorer.concepts.projections import NonNegative
from explorer.concepts.solvers.matching_pursuit import Dictionary, SparseCodes
from explorer.concepts.solvers.refitting import discriminant_metric, refit
from explorer.methods.base import Group, Source

_FITTED_K = 5
# How firmly concepts are held near their start, in the plain fit and in the centred one.
_PLAIN_HOLD, _CENTRED_HOLD = 0.3, 0.1
# The plain fit has to lower the validation error by this share, on at least this many images.
_WORTHWHILE, _FEWEST_VALIDATION_IMAGES = 0.1, 100
_LEAST_FROM_BARS_ALONE = 0.8
# Images × concepts × width. Past it, refitting would take many minutes, so it takes a sample.
_MOST_WORK = 1e11


def refitted(source: Source, start: Arrays) -> Arrays:
    """Return the `vectors`, `patches` and `example_likeness`, with any `centre` and `metric`.

    The fit is centred, unless the plain one clearly does better on the validation images. The
    option "centred", 1 or 0, settles it instead.
    """
    rows, labels = source.embeddings()
    step = math.ceil(len(rows) * start["vectors"].size / _MOST_WORK)
    rows, labels, asked = rows[::step], labels[::step], source.options.get("centred")
    if asked == 0:
        return with_examples(source, plain_fit(start["vectors"], rows), start["patches"])
    fit = centred_fit(start["vectors"], rows, labels if source.outputs.exclusive else None)
    validation = source.validation() if source.validation and asked is None else rows[:0]
    if len(validation) >= _FEWEST_VALIDATION_IMAGES:
        plain = plain_fit(start["vectors"], rows)
        fit = plain if clearly_wins(source, plain, fit, validation) else fit
    return with_examples(source, fit, start["patches"])


def plain_fit(start: Array, rows: Array) -> Arrays:
    """Return the (M, D) `vectors` that rebuild the (N, D) embeddings as they are."""
    return {"vectors": to_half_precision(refit(start, rows, _FITTED_K, _PLAIN_HOLD))}


def centred_fit(start: Array, rows: Array, labels: Array | None) -> Arrays:
    """Return the `centre` of (N, D) embeddings, and (M, D) `vectors` that rebuild the rest.

    With (N,) predicted classes, a `metric` weighs the directions that tell them apart more.
    """
    fit = {"centre": rows.mean(axis=0)}
    rows = rows - fit["centre"]
    if labels is not None and len(np.unique(labels)) > 1:
        fit["metric"] = discriminant_metric(rows, labels)
    vectors = refit(start, rows, _FITTED_K, _CENTRED_HOLD, fit.get("metric"))
    return fit | {"vectors": to_half_precision(vectors)}


def clearly_wins(source: Source, fit: Arrays, rival: Arrays, rows: Array) -> bool:
    """Return whether a fit has clearly less EMD or, without classes, MAE, on (V, D) embeddings.

    The gain must pass two standard errors, and its bars alone must mostly give the model's answer.
    """
    weight, exclusive = source.readout.weight, source.outputs.exclusive
    model = rows @ weight.T + source.readout.bias

    def measured(each: Arrays) -> tuple[Array, Array]:
        codes = _codes(each, Dictionary(each["vectors"], each.get("metric")), rows)
        bars = codes.rebuilt(each["vectors"]) @ weight.T
        total = bars + source.readout.bias + (weight @ each["centre"] if "centre" in each else 0)
        gaps = softmax(model) - softmax(total) if exclusive else model - total
        return bars, np.abs(gaps).sum(axis=1)

    (bars, errors), (_, rival_errors) = measured(fit), measured(rival)
    if exclusive and (bars.argmax(axis=1) == model.argmax(axis=1)).mean() < _LEAST_FROM_BARS_ALONE:
        return False
    gains = rival_errors - errors
    chance = 2 * gains.std() / np.sqrt(len(gains))
    return bool(gains.mean() > max(_WORTHWHILE * rival_errors.mean(), chance))


def with_examples(source: Source, fit: Arrays, earlier: Array) -> Arrays:
    """Return the fit with its `patches` (M, PATCH_COUNT, 4) and their `example_likeness` (M,).

    An example is a photo whose code uses the concept, cut at the cell that reaches furthest along
    it. The best are those in which that cell holds most of it, when the cell is shared among the
    photo's concepts. A concept that no photo uses keeps its `earlier` photos.
    """
    dictionary = Dictionary(fit["vectors"], fit.get("metric"))
    offered = np.concatenate(source.each_group(lambda g: _offers(g, fit, dictionary, earlier)))
    offered = offered[np.lexsort((-offered[:, 2], -offered[:, 1], offered[:, 0]))]
    patches, usual = no_patches(len(earlier)), np.zeros(len(earlier), np.float32)
    for rows in np.split(offered, np.flatnonzero(np.diff(offered[:, 0])) + 1):
        if not len(rows):
            continue
        rows = rows[rows[:, 1] > 0] if rows[0, 1] > 0 else rows
        _, first_in_image = np.unique(rows[:, 3], return_index=True)
        best, concept = rows[np.sort(first_in_image)[:PATCH_COUNT]], int(rows[0, 0])
        patches[concept, : len(best)] = best[:, 3:]
        usual[concept] = np.nan_to_num(usual_likeness(best[:, 2]))
    return fit | {"patches": patches, "example_likeness": usual}


def _codes(fit: Arrays, dictionary: Dictionary, rows: Array) -> SparseCodes:
    return dictionary.pursue(rows - fit.get("centre", 0), _FITTED_K)


def _offers(group: Group, fit: Arrays, dictionary: Dictionary, earlier: Array) -> Array:
    """Return (n, 7) rows of a concept, its merit as an example, its likeness, and the patch."""
    scores = _codes(fit, dictionary, group.pooled()).dense(len(earlier))
    found = [np.empty((0, 7))]
    layouts: list[Array] = []
    for image, grid, amounts in zip(group.images, group.cells(), scores, strict=True):
        if is_copy(new := layout(grid), layouts):
            continue
        layouts.append(new)
        concepts = np.flatnonzero((amounts > 0) | (earlier[..., 0] == image).any(axis=1))
        cells, vectors = grid - fit.get("centre", 0), fit["vectors"][concepts]
        maps, used = cells @ vectors.T, amounts[concepts] > 0
        flat, merits = cells.reshape(-1, cells.shape[-1]), np.zeros(len(concepts))
        if used.any():
            highest = flat[maps.reshape(len(flat), -1)[:, used].argmax(axis=0)]
            shares = NonNegative().scores(highest.astype(np.float64), vectors[None, used])
            merits[used] = np.diag(shares[:, 0])
        alike, (boxes,) = likeness(cells, vectors), peaks(maps[None])[0]
        columns = [concepts, merits, alike, np.full(len(concepts), image), boxes]
        found.append(np.column_stack(columns)[alike > 0])
    return np.concatenate(found)
