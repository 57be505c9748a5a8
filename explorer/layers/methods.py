"""ICE and Pursuit at an inner layer, and the rows that are set beside them there.

This is the project's own extension of SURF, which the paper defines at the last layer only:

    ŷ_c = y_c(0) + Σ_k α_ck · P_c(cells)_k

y(0) is the model's output when the layer is all zeros, and P a concept's code averaged over the
cells. ICE's α is the logit's derivative along the concept, averaged from zero to the class's
training images. Pursuit's is fitted, by ridge regression of the training logits on its scores,
which SURF forbids of a surrogate. So it is set beside Pursuit with ICE's α, and beside random
directions with fitted α.

Departures from ICE: concepts are fitted on a sample of cells, and signed cells get semi-NMF.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from explorer.arrays import Arrays, unit_rows
from explorer.concepts.bank import to_half_precision
from explorer.concepts.patches import no_patches
from explorer.errors import UserError
from explorer.methods.base import Method, Source
from explorer.methods.controls import BIAS_ONLY
from explorer.methods.ice import ICE
from explorer.methods.pursuit import PURSUIT, concepts_a_class
from explorer.methods.spec import BankSpec, Reference
from explorer.models.layers import LAST_LAYER

LAYER_METHODS = (ICE, PURSUIT)
EXTENSION = (
    "SURF below the last layer is our extension, not the paper's. Pursuit's importances are fitted "
    "there, and rows through the model are not SURF."
)

BASELINE = replace(
    BIAS_ONLY,
    title="Baseline alone",
    summary="The model's output when the layer is all zeros, with no concepts.",
)
LINEAR_REFERENCE = Reference(
    name="linear-reference",
    title="Linear reference",
    summary="A ridge readout of all the layer's pooled channels. It is a reference, and no bound.",
)
UNFITTED = replace(
    PURSUIT,
    name="pursuit-unfitted",
    title="Pursuit, unfitted",
    summary="Pursuit's concepts, each weighed by the logit's mean slope along it, as ICE's are.",
    fit=lambda source, prepared, k: PURSUIT.fit(replace(source, examples=None), prepared, k),
    prepared_as=PURSUIT,
)


def _random_directions(source: Source) -> Arrays:
    count = concepts_a_class(len(source.groups)) * len(source.groups)
    vectors = np.random.default_rng(source.seed).standard_normal((count, source.layer.width))
    return {"vectors": to_half_precision(unit_rows(vectors)), "patches": no_patches(count)}


RANDOM_FITTED = replace(
    PURSUIT,
    name="random-fitted",
    title="Random, fitted",
    summary=(
        "As many random directions as Pursuit has concepts, with importances fitted in the same "
        "way."
    ),
    revision=1,
    prepare=_random_directions,
    prepare_seconds=0,
    demonstration=True,
)
# Those whose importances are the logits' slopes, and so not fitted.
SLOPED = (ICE, UNFITTED)


def through_model(method: Method) -> Reference:
    """Return the row that runs this method's concepts through the rest of the model."""
    return Reference(
        name=f"{method.name}-through-model",
        title=f"{method.title} through the model",
        summary=(
            "Rebuilds the layer from the concepts and runs the rest of the model. It shows what "
            "the concepts keep, and is not SURF, since no person could do that sum."
        ),
    )


def layer_rows(asked: Sequence[BankSpec] = ()) -> list[BankSpec]:
    """Return these rows, or ICE's and Pursuit's, and those without which they can't be read.

    `layer_specs` gives them their layers and K.
    """
    asked = asked or [BankSpec(method) for method in LAYER_METHODS]
    methods = [row.method for row in asked if not row.reference]
    rows = list(asked)
    if PURSUIT in methods:
        rows += [BankSpec(UNFITTED), BankSpec(RANDOM_FITTED)]
    rows += [
        BankSpec(method, reference=through_model(method))
        for method in methods
        if method in LAYER_METHODS or method.imported
    ]
    rows += [BankSpec(BASELINE, reference=LINEAR_REFERENCE), BankSpec(BASELINE)]
    return list(dict.fromkeys(rows))


def layer_row_named(name: str, imported: Sequence[Method] = ()) -> BankSpec:
    """Return the row of this name, among those of the built-in and these imported methods."""
    every = layer_rows([BankSpec(method) for method in (*LAYER_METHODS, *imported)])
    rows = {row.name: row for row in every}
    if (wanted := name.strip().lower()) not in rows:
        raise UserError(f"{name!r} is not scored at inner layers; choose from {', '.join(rows)}.")
    return rows[wanted]


def layer_obstacle(method: Method) -> str | None:
    """Return why this method can't be fitted at an inner layer, if it can't."""
    if method in (*LAYER_METHODS, UNFITTED, RANDOM_FITTED, BASELINE) or method.layer != LAST_LAYER:
        return None
    return f"{method.title} is fitted at the last layer only; choose ice or pursuit."
