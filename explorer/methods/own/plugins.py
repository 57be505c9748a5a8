"""Methods from outside the package: functions that find a class's concepts, or a dictionary."""

import hashlib
import re
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from explorer.arrays import Array, Arrays
from explorer.concepts.bank import Bank
from explorer.concepts.given import checked_array, given_bank, given_projection
from explorer.concepts.patches import peak_patches
from explorer.concepts.projections import JumpRelu, Linear
from explorer.errors import UserError
from explorer.methods.base import Method, Source, empty_bank
from explorer.methods.own.adapters import autoencoder_concepts, finder_for, is_autoencoder
from explorer.methods.own.own_method import ClassData, Concepts, Finder, TrainingData
from explorer.methods.registry import CONTROLS, METHODS
from explorer.methods.shared_bank import illustrated

ENTRY_POINT_GROUP = "surf_explorer.methods"
REGISTERED: dict[str, Method] = {}


def check_method_name(name: str) -> None:
    """Refuse a name for a user's method that is taken, or is not short and in lower case."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,29}", name):
        raise UserError(f"{name!r} can't name a method; use up to 30 of a-z, 0-9, - and _.")
    if name in ("all", "none", *(method.name for method in (*METHODS, *CONTROLS))):
        raise UserError(f"The name {name!r} is taken; choose another.")


def plugin_method(
    name: str,
    revision: str,
    find: Finder | None,
    origin: str,
    *,
    title: str | None = None,
    shared: bool = False,
    fixed_k: int | None = None,
) -> Method:
    """Return the `Method` that fits a bank by calling a user's `find`.

    Without `find`, it stands for a method whose code is in another process.
    """
    elsewhere = (
        f"{name} was registered in a Python session, so other K must be fitted there; an entry "
        "point would let the app fit them."
    )
    return Method(
        name,
        title=title or name,
        summary=f"Your own method, {origin}.",
        revision=revision,
        scope="shared" if shared else "class",
        fit=partial(_fit_dictionary if shared else _fit_class, name, find),
        fit_seconds=lambda k: 0.2,
        fixed_k=fixed_k,
        obstacle="" if find else elsewhere,
    )


def _fit_class(name: str, find: Finder | None, source: Source, prepared: Arrays, k: int) -> Bank:
    group, readout = source.group, source.readout
    if not find or not len(group.images):
        return empty_bank(source, k, Linear())
    cells, width = group.cells(), source.layer.width
    weight, bias = readout.weight[group.target], float(readout.bias[group.target])
    found = find(ClassData(cells.copy(), group.pooled(), weight.copy(), bias, source.seed), k)
    vectors = _vectors(name, found, "K", width)
    if len(vectors) > k:
        raise UserError(f"{name} returned {len(vectors)} concepts; return at most K = {k}.")
    if not (count := len(vectors)):
        return empty_bank(source, k, given_projection(vars(found), k, width, shared=False))
    given = vars(found) | {"concept_vectors": vectors[None]}
    if found.importances is not None:
        given["importances"] = checked_array(given, "importances", {"K": count})[None]
    own = given_bank(given, ["its class"], weight[None])
    patches = peak_patches(group.images, own.heatmaps(cells, 0))
    bank = Bank.for_class(
        group.target, k, own.projection, own.vectors[0], own.importances[0], patches
    )
    return replace(bank, offset=own.offset)


def _fit_dictionary(
    name: str, find: Finder | None, source: Source, prepared: Arrays, k: int
) -> Bank:
    weight, width = source.readout.weight, source.layer.width
    groups = [group for group in source.groups if len(group.images)]
    data = TrainingData(weight.copy(), source.readout.bias.copy(), source.seed, groups)
    found = find and find(data, k)
    if is_autoencoder(found):
        found = autoencoder_concepts(found, data.embeddings)
    vectors = _vectors(name, found, "M", width)
    if not (size := len(vectors)):
        raise UserError(f"{name} returned no concept; return at least one.")
    given = vars(found) | {"concept_vectors": vectors}
    given["active"] = min(k, size) if given["active"] is None else given["active"]
    own = given_bank(given, list(map(str, range(len(weight)))), weight)
    projection = own.projection
    spoken = [(own.set_scores(group.pooled(), 0) != 0).sum(axis=1) for group in groups]
    active = float(np.concatenate(spoken).mean())
    speaking = round(active) if isinstance(projection, JumpRelu) else projection.active or size
    facts = {"dictionary": float(size)} | ({} if speaking == k else {"active_concepts": active})
    spans = np.minimum(np.count_nonzero(own.importances, axis=1), speaking)
    return replace(illustrated(source, own), spans=spans, facts=facts)


def _vectors(name: str, found: Any, letter: str, width: int) -> Array:
    if not isinstance(found, Concepts):
        raise UserError(f"{name} returned {type(found).__name__}; return explorer.Concepts.")
    return checked_array(vars(found), "vectors", {letter: None, "D": width})


@cache
def installed_methods() -> tuple[Method, ...]:
    """Return the methods that installed packages offer as entry points.

    Their modules are imported only when they have to fit something.
    """
    return tuple(map(_installed, entry_points(group=ENTRY_POINT_GROUP)))


def _installed(point: EntryPoint) -> Method:
    check_method_name(point.name)
    # The module's text counts too, since its version stands still while it is being edited.
    spec = find_spec(point.module)
    source = Path(spec.origin).read_bytes() if spec and spec.origin else b""
    version = f"{point.dist.version if point.dist else ''} {point.value}"
    revision = hashlib.sha256(version.encode() + source).hexdigest()[:12]

    def find(data: ClassData, k: int) -> Any:
        return finder_for(point.load())(data, k)

    return plugin_method(point.name, revision, find, "from an entry point")
