"""ICE and Pursuit at an inner layer, and the rows that are set beside them there.

This is the project's own extension of SURF, which the paper defines at the last layer only:

    ŷ_c = y_c(0) + Σ_k α_ck · P_c(cells)_k

y(0) is the model's output when the layer is all zeros, and P a concept's code averaged over the
cells. ICE's α is the logit's derivative along the concept, averaged from zero to the class's
training images. Pursuit's is fitted, by ridge regression of the training logits on its scores.

Departures from ICE: concepts are fitted on a sample of cells, and signed cells get semi-NMF.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from explorer.arrays import Array, Arrays
from explorer.concepts.bank import Bank, to_half_precision
from explorer.concepts.cell_codes import code_cells
from explorer.concepts.nmf import factorise, svd_start
from explorer.concepts.patches import PATCH_SIDE, no_patches, peak_patches
from explorer.concepts.subspaces import unit_rows
from explorer.errors import UserError
from explorer.methods.base import Method, Source
from explorer.methods.controls import BIAS_ONLY
from explorer.methods.ice import ICE
from explorer.methods.pursuit import PURSUIT
from explorer.models.inner_layers import InnerLayer

CELLS_AN_IMAGE = 64
PATH_POINTS = 10
LAYER_METHODS = (ICE, PURSUIT)
LAYER_KS = (5, 10)
EXTENSION = (
    "SURF below the last layer is our extension, not the paper's. Pursuit's importances are fitted "
    "there, and rows through the model are not SURF."
)
_RIDGES = np.logspace(-8, 1, 19)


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


def class_concepts(layer: InnerLayer, images: Array, cells: Array, k: int, seed: int = 0) -> Arrays:
    """Up to K unit `vectors` and their `patches`, most present first, from (n, P, D) cells."""
    nothing = {"vectors": np.empty((0, layer.width), np.float32), "patches": no_patches(0)}
    if not len(images):
        return nothing
    # Leading tokens are always kept: they are few, and may be all that the head reads.
    random, places = np.random.default_rng(seed), np.arange(layer.leading, layer.cell_count)
    drawn = [[*range(layer.leading), *random.permutation(places)[:CELLS_AN_IMAGE]] for _ in images]
    rows = cells[np.arange(len(images))[:, None], drawn].reshape(-1, layer.width)
    if not len((start := svd_start(rows, seed))["left"]):
        return nothing
    if not len(vectors := factorise(rows, start, k)[1]):
        return nothing
    vectors = to_half_precision(unit_rows(vectors))
    codes = code_cells(vectors, cells)
    order = np.argsort(-codes.mean(axis=(0, 1)), kind="stable")
    patches = peak_patches(images, layer.on_grid(codes[..., order]), _patch_side(layer))
    return {"vectors": vectors[order], "patches": patches}


def path_slope(cells: Array, gradients_at: Callable[[Array], Array]) -> Array:
    """(D,) a logit's derivative along each channel of all cells, averaged from zero to the images.

    The path is sampled at the middles of PATH_POINTS equal steps, each on another of the (n, P, D)
    images. `gradients_at` takes cells to the logit's gradients in them.
    """
    scales = ((np.arange(PATH_POINTS) + 0.5) / PATH_POINTS).astype(np.float32)
    points = cells[np.arange(PATH_POINTS) % len(cells)] * scales[:, None, None]
    return gradients_at(points).sum(axis=1, dtype=np.float64).mean(axis=0)


def ridge(features: Array, outputs: Array, *, intercept: bool) -> tuple[Array, Array]:
    """The (C, F) weights and (C,) intercepts that take (N, F) features to (N, C) outputs.

    The penalty is the one with the least leave-one-out error on those same rows.
    """
    from sklearn.linear_model import RidgeCV

    wide = features.astype(np.float64)
    spread = np.square(wide - wide.mean(axis=0) if intercept else wide).sum() / wide.shape[1]
    fitted = RidgeCV(alphas=_RIDGES * (spread or 1), fit_intercept=intercept).fit(wide, outputs)
    weights = fitted.coef_.reshape(outputs.shape[1], -1)
    return weights, np.broadcast_to(fitted.intercept_, len(weights))


def _patch_side(layer: InnerLayer) -> int:
    """Finer grids see less of the photo, so their patches are smaller."""
    return int(np.clip(round(PATCH_SIDE * (7 / max(layer.grid)) ** 0.5), 32, PATCH_SIDE))
