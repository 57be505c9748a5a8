"""Methods from outside the package: a function that finds one class's concepts."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeAlias

from explorer.arrays import Array, Arrays
from explorer.concepts.bank import Bank
from explorer.concepts.given import checked, given_projection
from explorer.concepts.patches import peak_patches
from explorer.concepts.projections import Linear
from explorer.errors import UserError
from explorer.methods.base import Method, Source
from explorer.methods.empty import empty_bank
from explorer.methods.registry import CONTROLS, METHODS

ENTRY_POINT_GROUP = "surf_explorer.methods"
REGISTERED: dict[str, Method] = {}


@dataclass(frozen=True)
class ClassData:
    """The training images that the model predicts as one class, and that class's part of the head.

    Attributes:
        cells: (n, G, G, D) local embeddings.
        embeddings: (n, D) inputs of the head.
        weight: (D,), so that the class's logit is embeddings @ weight + bias.
    """

    cells: Array
    embeddings: Array
    weight: Array
    bias: float


@dataclass(frozen=True)
class Concepts:
    """Up to K `vectors` (K, D) and their `importances` (K,), scored by "linear" or "nnls"."""

    vectors: Array
    importances: Array
    projection: str = "linear"
    ridge: float = 0.0


Finder: TypeAlias = Callable[[ClassData, int], Concepts]


def check_method_name(name: str) -> None:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,29}", name):
        raise UserError(f"{name!r} can't name a method; use up to 30 of a-z, 0-9, - and _.")
    if name in ("all", "none", *(method.name for method in (*METHODS, *CONTROLS))):
        raise UserError(f"The name {name!r} is taken; choose another.")


def plugin_method(name: str, revision: str, find: Finder | None, origin: str) -> Method:
    """Without `find`, it stands for a method whose code is in another process."""

    def fit(source: Source, prepared: Arrays, k: int) -> Bank:
        group, readout = source.group, source.readout
        if not find or not len(group.images):
            return empty_bank(source, k, Linear())
        cells, width = group.cells(), source.layer.width
        weight, bias = readout.weight[group.target].copy(), float(readout.bias[group.target])
        found: Any = find(ClassData(cells.copy(), group.pooled(), weight, bias), k)
        if not isinstance(found, Concepts):
            raise UserError(f"{name} returned {type(found).__name__}; return explorer.Concepts.")
        vectors = checked(vars(found), "vectors", {"K": None, "D": width})
        importances = checked(vars(found), "importances", {"K": len(vectors)})
        if len(vectors) > k:
            raise UserError(f"{name} returned {len(vectors)} concepts; return at most K = {k}.")
        projection = given_projection(vars(found), k, width, shared=False)
        if not len(vectors):
            return empty_bank(source, k, projection)
        maps = projection.activations(cells.reshape(-1, width), vectors[None])
        patches = peak_patches(group.images, maps.reshape(*cells.shape[:3], -1))
        return Bank.for_class(group.target, k, projection, vectors, importances, patches)

    elsewhere = (
        f"{name} was registered in a Python session, so other K must be fitted there; an entry "
        "point would let the app fit them."
    )
    return Method(
        name,
        title=name,
        summary=f"Your own method, {origin}.",
        revision=revision,
        scope="class",
        fit=fit,
        fit_seconds=lambda k: 0.2,
        obstacle="" if find else elsewhere,
    )


@cache
def installed_methods() -> tuple[Method, ...]:
    """Their modules are imported only when they have to fit something."""
    return tuple(map(_installed, entry_points(group=ENTRY_POINT_GROUP)))


def _installed(point: EntryPoint) -> Method:
    check_method_name(point.name)
    # The module's text counts too, since its version stands still while it is being edited.
    spec = find_spec(point.module)
    source = Path(spec.origin).read_bytes() if spec and spec.origin else b""
    version = f"{point.dist.version if point.dist else ''} {point.value}"
    revision = hashlib.sha256(version.encode() + source).hexdigest()[:12]
    return plugin_method(point.name, revision, lambda *a: point.load()(*a), "from an entry point")
