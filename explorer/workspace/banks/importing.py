"""Adding concepts from a file as a method, once they are seen to fit this model."""

import math
from collections.abc import Callable

import numpy as np

from explorer.arrays import Array
from explorer.concepts.given import given_bank
from explorer.errors import UserError
from explorer.measures.bank_checks import rebuilding
from explorer.methods.base import Method
from explorer.methods.own.plugins import check_method_name
from explorer.models.layers import LAST_LAYER, Layer
from explorer.option_names import option
from explorer.workspace.banks.concepts_file import GivenConcepts
from explorer.workspace.workspace import Workspace

_CHECKED_IMAGES = 200
_CHECKED_AT_A_LAYER = 8


def import_concepts(
    workspace: Workspace,
    name: str,
    given: GivenConcepts,
    replace: bool,
    tell: Callable[[str], None],
    layer: Layer | None = None,
) -> Method:
    """Keep these concepts as a method of the last layer, or of an inner `layer`.

    A published SAE is read in the way that rebuilds most, and refused if the mean does better.
    """
    check_method_name(name)
    classes = workspace.images.classes
    weight = np.zeros((len(classes), layer.width), np.float32) if layer else workspace.head.weight
    if layer and given.class_token_only:
        raise UserError(
            "This SAE reads only the class token, and an earlier layer is scored on all of "
            "its tokens; import one that was trained on all."
        )
    try:
        banks = {how: given_bank(arrays, classes, weight) for how, arrays in given.readings.items()}
    except UserError as error:
        if given.published and not layer:
            raise UserError(
                f"{error} If it reads an earlier layer, name that with {option('--layer')}."
            ) from error
        raise
    best, first = next(iter(banks.items()))
    if layer and not first.shared:
        raise UserError(
            "Only a shared dictionary is scored at an earlier layer; leave out the layer."
        )
    if first.shared and first.projection.active:
        rows = _sample(workspace, layer)
        found = {how: rebuilding(bank, rows) for how, bank in banks.items()}
        best = max(found, key=lambda how: found[how].variance)
        variance, active = found[best]
        if given.published and variance < 0:
            raise UserError(
                f"This SAE rebuilds less than the mean does ({variance:.0%} of the variance, "
                f"with {active:,.0f} active latents), so it is of another model, layer or "
                f"normalisation; check {option('--layer')}, and give {option('--active')} if "
                "it is a Top-K SAE."
            )
        tell(
            f"It rebuilds {variance:.1%} of the variance{best and ' '}{best}, with "
            f"{active:,.1f} of {first.vectors.shape[1]:,} latents active on average."
        )
    where = layer.name if layer else LAST_LAYER
    return workspace.methods.import_concepts(
        name, given.readings[best], banks[best], replace, where
    )


def _sample(workspace: Workspace, layer: Layer | None) -> Array:
    """(n, D) what the dictionary would read of some held-out images."""
    scored = workspace.images.scored
    images = scored[:: math.ceil(len(scored) / (_CHECKED_AT_A_LAYER if layer else _CHECKED_IMAGES))]
    rows = workspace.banks.features(layer.name if layer else LAST_LAYER).coded_rows(images)
    return rows[:: math.ceil(len(rows) / 2000)]
