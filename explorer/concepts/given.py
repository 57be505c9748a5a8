"""A bank from concepts that were made elsewhere, with errors that name the expected shape."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from explorer.arrays import Array
from explorer.concepts.bank import Bank
from explorer.concepts.matching_pursuit import Dictionary
from explorer.concepts.patches import no_patches
from explorer.concepts.projections import JumpRelu, Linear, NonNegative, Projection, Pursuit, TopK
from explorer.data.spelling import label_key
from explorer.errors import UserError

KEYS = (
    *("concept_vectors", "importances", "classes", "projection"),
    *("ridge", "encoder", "encoder_bias", "threshold", "active"),
)
MAX_NNLS_CONCEPTS = 200


def as_array(value: Any, name: str) -> Array:
    """An array, a tensor on any device, or nested lists, as a NumPy array."""
    if hasattr(value, "detach"):
        value = (value.float() if value.is_floating_point() else value).detach().cpu()
    try:
        return np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise UserError(f"{name} is not an array ({error}); give rows of one length.") from error


def checked(arrays: Mapping[str, Any], key: str, *shapes: Mapping[str, int | None]) -> Array:
    """A finite float32 array of one of these shapes, each a mapping of letters to sizes or None."""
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


def given_bank(arrays: Mapping[str, Any], classes: Sequence[str], width: int) -> Bank:
    """From the keys that `export` writes. Rows follow `arrays["classes"]`, if it is there."""
    rows, count = _rows(arrays, classes)
    vectors = checked(
        arrays, "concept_vectors", {"C": count, "K": None, "D": width}, {"M": None, "D": width}
    )
    shared, size = vectors.ndim == 2, vectors.shape[-2]
    if not size:
        raise UserError("concept_vectors holds no concept; give at least one.")
    importances = checked(arrays, "importances", {"C": count, "M" if shared else "K": size})[rows]
    vectors = vectors[None] if shared else vectors[rows]
    projection = given_projection(arrays, size, width, shared)
    usage = np.abs(importances) if shared else vectors.any(axis=2) / np.arange(1, size + 1)
    speaking = projection.active or size
    return Bank(
        projection,
        shared,
        targets=np.arange(len(classes)),
        vectors=vectors,
        importances=importances,
        usage=usage.astype(np.float32),
        patches=np.stack([no_patches(size)] * len(vectors)),
        directions=np.ones(vectors.shape[:2], dtype=np.int32),
        spans=np.minimum((usage > 0).sum(axis=1), speaking),
    )


def given_projection(arrays: Mapping[str, Any], size: int, width: int, shared: bool) -> Projection:
    name = str(np.asarray(arrays.get("projection", "")).astype(str)).strip().lower()
    if name == Linear.name:
        return Linear()
    if name == NonNegative.name:
        ridge = np.asarray(arrays.get("ridge", 0))
        if checked({"ridge": ridge}, "ridge", {}) < 0 or size > MAX_NNLS_CONCEPTS:
            raise UserError(
                f"nnls takes a ridge of 0 or more, and {MAX_NNLS_CONCEPTS} concepts at most."
            )
        return NonNegative(float(ridge))
    if name in (TopK.name, Pursuit.name) and shared:
        active = int(checked(arrays, "active", {}))
        most = size if name == TopK.name else min(size, MAX_NNLS_CONCEPTS)
        if not 1 <= active <= most:
            raise UserError(f"active is {active}; give a number from 1 to {most}.")
        if name == Pursuit.name:
            vectors = checked(arrays, "concept_vectors", {"M": size, "D": width})
            return Pursuit(Dictionary(vectors), active)
        encoder = checked(arrays, "encoder", {"M": size, "D": width})
        return TopK(encoder, checked(arrays, "encoder_bias", {"M": size}), active)
    if name == JumpRelu.name and shared:
        encoder = checked(arrays, "encoder", {"M": size, "D": width})
        bias, threshold = (
            checked(arrays, key, {"M": size}) for key in ("encoder_bias", "threshold")
        )
        return JumpRelu(encoder, bias, threshold)
    raise UserError(
        f"The projection is {name or 'missing'}; choose linear, nnls or, for shared concepts, "
        "topk, jumprelu or pursuit."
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
