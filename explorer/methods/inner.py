"""ICE and Pursuit at an inner layer, and the rows that are set beside them there.

This is the project's own extension of SURF, which the paper defines at the last layer only:

    ŷ_c = y_c(0) + Σ_k α_ck · P_c(cells)_k

y(0) is the model's output when the layer is all zeros, and P a concept's code averaged over the
cells. ICE's α is the logit's derivative along the concept, averaged from zero to the class's
training images. Pursuit's is fitted, by ridge regression of the training logits on its scores.

Departures from ICE: concepts are fitted on a sample of cells, and signed cells get semi-NMF.
"""

from collections.abc import Sequence
from dataclasses import replace

from explorer.arrays import Arrays
from explorer.concepts.bank import Bank
from explorer.errors import UserError
from explorer.methods.base import Method, Source
from explorer.methods.controls import BIAS_ONLY
from explorer.methods.ice import ICE
from explorer.methods.pursuit import PURSUIT

LAYER_METHODS = (ICE, PURSUIT)
LAYER_KS = (5, 10)
EXTENSION = (
    "SURF below the last layer is our extension, not the paper's. Pursuit's importances are fitted "
    "there, and rows through the model are not SURF."
)


def _has_no_bank(source: Source, prepared: Arrays, k: int) -> Bank:
    raise UserError("This row has scores but no concepts; choose ice or pursuit.")


BASELINE = replace(
    BIAS_ONLY,
    title="Baseline alone",
    summary="The model's output when the layer is all zeros, with no concepts.",
)
LINEAR_REFERENCE = Method(
    name="linear-reference",
    title="Linear reference",
    summary="A ridge readout of all the layer's pooled channels. It is a reference, and no bound.",
    revision=1,
    scope="control",
    fit=_has_no_bank,
    fixed_k=0,
)
THROUGH_MODEL = {
    method: Method(
        name=f"{method.name}-through-model",
        title=f"{method.title} through the model",
        summary="Rebuilds the layer from the concepts and runs the rest of the model. It shows "
        "what the concepts keep, and is not SURF, since no person could do that sum.",
        revision=1,
        scope="control",
        fit=_has_no_bank,
    )
    for method in LAYER_METHODS
}


def layer_rows(methods: Sequence[Method] = LAYER_METHODS) -> list[Method]:
    """These methods, and the rows without which their scores at a layer can't be read."""
    through = [THROUGH_MODEL[method] for method in methods if method in THROUGH_MODEL]
    return list(dict.fromkeys([*methods, *through, LINEAR_REFERENCE, BASELINE]))


def layer_row_named(name: str) -> Method:
    rows = {row.name: row for row in layer_rows()}
    if (wanted := name.strip().lower()) not in rows:
        raise UserError(f"{name!r} is not scored at inner layers; choose from {', '.join(rows)}.")
    return rows[wanted]


def layer_obstacle(method: Method) -> str | None:
    """Why this method can't be fitted at an inner layer, if it can't."""
    if method in LAYER_METHODS:
        return None
    return f"{method.title} is fitted at the last layer only; choose ice or pursuit."
