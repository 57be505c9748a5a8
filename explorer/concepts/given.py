"""A bank from concepts that were made elsewhere, with errors that name the expected shape."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from explorer.arrays import Array
from explorer.concepts.bank import Bank, Offset, check_size
from explorer.concepts.patches import no_patches
from explorer.concepts.projections import (
    Greedy,
    JumpRelu,
    LayerNormed,
    Linear,
    NonNegative,
    Projection,
    Pursuit,
    TopK,
)
from explorer.concepts.solvers.matching_pursuit import Dictionary
from explorer.data.labels.spelling import label_key
from explorer.errors import UserError

_NORMALISATION = {"input_mean": 0.0, "input_scale": 1.0, "decoder_bias": 0.0}
KEYS = (
    *("concept_vectors", "importances", "classes", "projection"),
    *("ridge", "encoder", "encoder_bias", "threshold", "active", "signed"),
    *("metric", "example_likeness"),
    *_NORMALISATION,
)
MAX_NNLS_CONCEPTS = 200


def as_array(value: Any, name: str) -> Array:
    """Convert an array, a tensor on any device, or nested lists, to a NumPy array."""
    if hasattr(value, "detach"):
        value = (value.float() if value.is_floating_point() else value).detach().cpu()
    try:
        return np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise UserError(f"{name} is not an array ({error}); give rows of one length.") from error


def checked_array(arrays: Mapping[str, Any], key: str, *shapes: Mapping[str, int | None]) -> Array:
    """Return `arrays[key]` in float32, refusing it unless it is finite and has one of `shapes`.

    A shape maps each axis's letter to its size, or to None for any.
    """
    wanted = " or ".join(
        " × ".join(f"{axis}" if size is None else f"{axis}={size}" for axis, size in shape.items())
        or "a single number"
        for shape in shapes
    )
    if arrays.get(key) is None:
        raise UserError(f"{key} is missing; give it as {wanted}.")
    array = as_array(arrays[key], key)
    if not any(
        array.ndim == len(shape)
        and all(
            size in (None, found) for size, found in zip(shape.values(), array.shape, strict=True)
        )
        for shape in shapes
    ):
        raise UserError(f"{key} has shape {array.shape}; expected {wanted}.")
    if array.dtype.kind not in "biuf" or not np.isfinite(array := array.astype(np.float32)).all():
        raise UserError(f"{key} holds values that are not finite numbers; replace them.")
    return array


def given_bank(arrays: Mapping[str, Any], classes: Sequence[str], weight: Array) -> Bank:
    """Return the bank that arrays describe, under the keys that `export` writes.

    Rows follow `arrays["classes"]`, if it is there. `weight` (C, D) is the head's, which gives the
    importances where the arrays do not.
    """
    (rows, count), width = _rows(arrays, classes), weight.shape[1]
    vectors = checked_array(
        arrays, "concept_vectors", {"C": count, "K": None, "D": width}, {"M": None, "D": width}
    )
    shared, size = vectors.ndim == 2, vectors.shape[-2]
    check_size(len(classes), size)
    if not size:
        raise UserError("concept_vectors holds no concept; give at least one.")
    vectors = vectors[None] if shared else vectors[rows]

    def each_sets(key: str, usual: float) -> Array:
        """(B, D)."""
        shapes: list[dict[str, int | None]] = [{}, {"1": 1}, {"D": width}, {"1": 1, "D": width}]
        shapes += [] if shared else [{"C": count, "D": width}]
        given = (
            np.float32(usual) if arrays.get(key) is None else checked_array(arrays, key, *shapes)
        )
        return np.broadcast_to(given, (count, width))[rows[:1] if shared else rows]

    mean, scale, bias = (each_sets(key, usual) for key, usual in _NORMALISATION.items())
    if scale.min() <= 0:
        raise UserError("input_scale holds a number that is not above zero; replace it.")
    directions, offsets = vectors * scale[:, None], bias * scale + mean
    projection, vectors = _in_units_of_h(
        given_projection(arrays, size, width, shared), vectors, scale
    )
    # An encoder or a dot product sees z itself. Any other code is of what the bias leaves of it.
    centres = offsets if isinstance(projection, NonNegative | Pursuit | Greedy) else mean
    if arrays.get("importances") is None:
        importances = (
            weight @ directions[0].T if shared else np.einsum("cd,ckd->ck", weight, directions)
        )
    else:
        shape = {"C": count, "M" if shared else "K": size}
        importances = checked_array(arrays, "importances", shape)[rows]
    usage = np.abs(importances) if shared else vectors.any(axis=2) / np.arange(1, size + 1)
    return Bank(
        projection,
        shared,
        targets=np.arange(len(classes)),
        vectors=vectors,
        importances=importances.astype(np.float32),
        usage=usage.astype(np.float32),
        patches=np.stack([no_patches(size)] * len(vectors)),
        directions=np.ones(vectors.shape[:2], dtype=np.int32),
        spans=np.minimum((usage > 0).sum(axis=1), projection.active or size),
        offset=Offset.of(offsets, centres, weight) if offsets.any() or centres.any() else None,
    )


def _in_units_of_h(
    projection: Projection, vectors: Array, scale: Array
) -> tuple[Projection, Array]:
    """The projection and (B, K, D) vectors that give h the scores that these give h / `scale`."""
    if isinstance(projection, Linear):
        return projection, vectors / scale[:, None]
    scaled = vectors * scale[:, None]
    if isinstance(projection, TopK | JumpRelu):
        return replace(projection, encoder=projection.encoder / scale), scaled
    if isinstance(projection, Greedy | LayerNormed):
        if (scale != 1).any():
            raise UserError(f"{projection.name} takes no input_scale; leave it out.")
        return projection, vectors
    if np.ptp(scale):
        raise UserError(
            f"With {projection.name}, input_scale must be one number; give an encoder, and the "
            "projection topk or jumprelu."
        )
    if isinstance(projection, NonNegative):
        return NonNegative(projection.ridge * float(scale.max()) ** 2), scaled
    return replace(
        projection, dictionary=Dictionary(scaled[0], projection.dictionary.metric)
    ), scaled


def given_projection(arrays: Mapping[str, Any], size: int, width: int, shared: bool) -> Projection:
    """Return the projection that the arrays name, for `size` concepts of this `width`."""
    name = str(np.asarray(arrays.get("projection", "")).astype(str)).strip().lower()
    if name == Linear.name:
        return Linear()
    if name == NonNegative.name:
        ridge = np.asarray(arrays.get("ridge", 0))
        if checked_array({"ridge": ridge}, "ridge", {}) < 0 or size > MAX_NNLS_CONCEPTS:
            raise UserError(
                f"nnls takes a ridge of 0 or more, and {MAX_NNLS_CONCEPTS} concepts at most."
            )
        return NonNegative(float(ridge))
    if name == LayerNormed.name and shared:
        kind = TopK if arrays.get("threshold") is None else JumpRelu
        inner = given_projection({**arrays, "projection": kind.name}, size - 2, width, shared)
        assert isinstance(inner, TopK | JumpRelu)
        return LayerNormed(inner)
    if name in (TopK.name, Pursuit.name, Greedy.name) and shared:
        active = int(checked_array(arrays, "active", {}))
        most = size if name == TopK.name else min(size, MAX_NNLS_CONCEPTS)
        if not 1 <= active <= most:
            raise UserError(f"active is {active}; give a number from 1 to {most}.")
        if name == Pursuit.name:
            vectors = checked_array(arrays, "concept_vectors", {"M": size, "D": width})
            has_metric = arrays.get("metric") is not None
            metric = (
                checked_array(arrays, "metric", {"R": None, "D": width}) if has_metric else None
            )
            reads_cells = arrays.get("example_likeness") is not None
            usual = checked_array(arrays, "example_likeness", {"M": size}) if reads_cells else None
            return Pursuit(Dictionary(vectors, metric), active, usual)
        if name == Greedy.name:
            return Greedy(active)
        encoder = checked_array(arrays, "encoder", {"M": size, "D": width})
        signed = arrays.get("signed") is not None and bool(checked_array(arrays, "signed", {}))
        return TopK(encoder, checked_array(arrays, "encoder_bias", {"M": size}), active, signed)
    if name == JumpRelu.name and shared:
        encoder = checked_array(arrays, "encoder", {"M": size, "D": width})
        bias, threshold = (
            checked_array(arrays, key, {"M": size}) for key in ("encoder_bias", "threshold")
        )
        return JumpRelu(encoder, bias, threshold)
    raise UserError(
        f"The projection is {name or 'missing'}; choose linear, nnls or, for shared concepts, "
        "topk, jumprelu, greedy or pursuit."
    )


def _rows(arrays: Mapping[str, Any], classes: Sequence[str]) -> tuple[list[int], int]:
    """The row of each of our classes, and how many rows there are."""
    if arrays.get("classes") is None:
        return list(range(len(classes))), len(classes)
    given = [label_key(name) for name in np.asarray(arrays["classes"]).astype(str).ravel()]
    for name in classes:
        if given.count(label_key(name)) != 1:
            raise UserError(f"classes must name {name!r} once; name every class of the workspace.")
    return [given.index(label_key(name)) for name in classes], len(given)
