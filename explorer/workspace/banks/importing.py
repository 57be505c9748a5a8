"""Adding concepts from a file as a method, once they are seen to fit this model."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from explorer.arrays import Array
from explorer.concepts.bank import Bank, Tokens
from explorer.concepts.given import given_bank
from explorer.concepts.projections import LayerNormed
from explorer.errors import UserError
from explorer.measures.bank_checks import rebuilding
from explorer.methods.base import Method
from explorer.methods.own.plugins import check_method_name
from explorer.models.layers import LAST_LAYER, InnerLayer
from explorer.option_names import option
from explorer.workspace.banks.asking import earlier_layers, token_places
from explorer.workspace.banks.concepts_file import GivenConcepts
from explorer.workspace.workspace import Workspace

_CHECKED_IMAGES = 200
# At an earlier layer each image has to be embedded again, and gives a row for each token.
_CHECKED_AT_A_LAYER = {"all": 8, "patches": 8, "class": 32}
_CHECKED_ROWS = 2000
_TOKEN_NAMES = {"all": "every cell", "patches": "the patch tokens", "class": "the class token"}


def import_concepts(
    workspace: Workspace,
    name: str,
    given: GivenConcepts,
    overwrite: bool,
    tell: Callable[[str], None],
) -> Method:
    """Keep these concepts as a method, at the layer that their file or their options name.

    A published SAE is refused if it rebuilds less than the mean does.
    """
    check_method_name(name)
    classes, layer = workspace.images.classes, _layer(workspace, given)
    tokens = _tokens(given, layer)
    weight = np.zeros((len(classes), layer.width), np.float32) if layer else workspace.head.weight
    _check_width(given, layer, weight.shape[1])
    bank = replace(given_bank(given.arrays, classes, weight), tokens=tokens)
    if layer and not bank.shared:
        raise UserError(
            "Only a shared dictionary is scored at an earlier layer; leave out the layer."
        )
    if given.sae and given.sae.model:
        tell(f"It was trained on {given.sae.model}, which must be this workspace's model.")
    if bank.shared and bank.projection.active:
        tell(_checked_rebuilding(workspace, given, bank, layer))
    where = layer.name if layer else LAST_LAYER
    return workspace.methods.import_concepts(name, given.arrays, bank, overwrite, where)


def _layer(workspace: Workspace, given: GivenConcepts) -> InnerLayer | None:
    """Return the earlier layer that the concepts read, or None for the head's input."""
    named, block = given.options.layer, given.sae.block if given.sae else None
    layer = None if named in (None, LAST_LAYER) else earlier_layers().layer_named(workspace, named)
    if block is None:
        return layer
    stated = earlier_layers().block_output(workspace, block)
    reads = f"This SAE reads the output of a transformer's block {block}"
    if stated and named is not None and layer != stated:
        raise UserError(
            f"{reads}, which is {stated.name}, not {named}; leave out {option('--layer')}."
        )
    if stated or layer:
        return stated or layer
    if named is None:
        raise UserError(
            f"{reads}, and no layer of this model is named so; if it is the SAE's model, name that "
            f"layer with {option('--layer')}."
        )
    raise UserError(f"{reads}, which is not the head's input; name an earlier layer.")


def _tokens(given: GivenConcepts, layer: InnerLayer | None) -> Tokens:
    """Return which of the layer's cells the concepts read."""
    sae = given.sae
    tokens = given.options.tokens or (sae.tokens if sae else None)
    if layer is None:
        if tokens == "patches":
            raise UserError(
                "This SAE reads patch tokens, and the head's input is one vector an image; import "
                "it at the earlier layer that it was trained on."
            )
        return "all"
    if layer.leading:
        return tokens or (sae.usual_tokens if sae else "all")
    if tokens == "class":
        raise UserError(
            f"This SAE reads a class token, and {layer.name} has none, so it is of another model."
        )
    return "all"


def _check_width(given: GivenConcepts, layer: InnerLayer | None, width: int) -> None:
    if given.sae is None or (own := given.sae.decoder.shape[-1]) == width:
        return
    unnamed = layer is None and given.options.layer is None
    advice = (
        f"; if it reads an earlier layer, name that with {option('--layer')}" if unnamed else ""
    )
    raise UserError(
        f"This SAE reads {own:,} numbers and {_title(layer)} has {width:,}, so it is of another "
        f"model or layer{advice}."
    )


def _checked_rebuilding(
    workspace: Workspace, given: GivenConcepts, bank: Bank, layer: InnerLayer | None
) -> str:
    """Say what a dictionary rebuilds of some held-out images, or refuse a hopeless SAE."""
    variance, active = rebuilding(bank, _sample(workspace, layer, bank.tokens))
    where = f"{_TOKEN_NAMES[bank.tokens]} of {layer.name}" if layer else _title(layer)
    if given.sae and variance < 0:
        raise UserError(
            f"This SAE rebuilds less than the mean does at {where} ({variance:.0%} of the "
            f"variance, with {active:,.0f} active latents), so it is of another model, layer, "
            "activation or normalisation."
        )
    latents = bank.vectors.shape[1] - (2 if isinstance(bank.projection, LayerNormed) else 0)
    return (
        f"It rebuilds {variance:.1%} of the variance at {where}, with {active:,.1f} of "
        f"{latents:,} latents active on average."
    )


def _sample(workspace: Workspace, layer: InnerLayer | None, tokens: Tokens) -> Array:
    """Return (n, D) vectors that the dictionary would read, of some held-out images."""
    scored, most = (
        workspace.images.scored,
        _CHECKED_AT_A_LAYER[tokens] if layer else _CHECKED_IMAGES,
    )
    images = scored[:: math.ceil(len(scored) / most)]
    rows = workspace.banks.features(layer.name if layer else LAST_LAYER).coded_rows(images)
    if layer:
        cells = rows.reshape(len(images), -1, layer.width)
        rows = cells[:, token_places(layer, tokens)].reshape(-1, layer.width)
    return rows[:: math.ceil(len(rows) / _CHECKED_ROWS)]


def _title(layer: InnerLayer | None) -> str:
    return layer.name if layer else "the head's input"
