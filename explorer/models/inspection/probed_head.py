"""Finding a last linear step that is no module, as in a cosine head or a zero-shot classifier."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal

import torch
from torch import Tensor, nn

from explorer.models.inspection.final_layer import Call, FinalLayer, close, output_tensors
from explorer.models.running.hooks import one_vector
from explorer.models.running.precision import attempt

_MODULES_TRIED = 10
_WIDEST = 8192
_SIDES: tuple[Literal["input", "output"], ...] = ("output", "input")


def probed_head(
    network: nn.Module,
    inputs: Tensor,
    returned: Any,
    calls: Mapping[str, Call],
    outputs: int | None,
) -> FinalLayer | None:
    """Return the map from a late tensor h, or from h / ‖h‖, to the logits, if it is linear.

    Plus and minus each unit vector is put in h's place, which gives W and b if there are any. They
    count only if they give the network's own logits on the real `inputs`.
    """
    logits = output_tensors(returned, len(inputs))
    logits = {place: each for place, each in logits.items() if outputs in (None, each.shape[1])}
    for name, call in list(calls.items())[-2 : -2 - _MODULES_TRIED : -1]:
        for side in _SIDES:
            with attempt(Exception):  # the user's own code may raise anything on such a batch
                for layer in _maps(network, inputs, name, call, side):
                    if layer.place in logits and close(layer.logits, logits[layer.place]):
                        return replace(layer, place="")
    return None


def _maps(
    network: nn.Module, inputs: Tensor, name: str, call: Call, side: Literal["input", "output"]
) -> Iterator[FinalLayer]:
    heard = call.side(side)
    if not isinstance(heard, Tensor) or heard.ndim not in (2, 4) or heard.shape[1] > _WIDEST:
        return
    units = torch.eye(heard.shape[1]).to(heard)
    probes = torch.cat([units, -units]).reshape(-1, len(units), *[1] * (heard.ndim - 2))
    if side == "output":
        hook = call.module.register_forward_hook(lambda *_: probes)
    else:
        hook = call.module.register_forward_pre_hook(lambda _, given: (probes, *given[1:]))
    with hook:
        answers = output_tensors(network(inputs[:2]), len(probes))
    layout: Literal["channels-first"] | None = (
        "channels-first" if heard[0].numel() > len(units) else None
    )
    vectors = one_vector(heard, layout)
    for place, answer in answers.items():
        above, below = answer.chunk(2)
        weight, bias = (above - below).T / 2, (above + below).mean(dim=0) / 2
        # The logits, before a last scaling, are no embedding.
        if len(weight) != len(units) or not close(weight.diagonal().diag(), weight):
            for embeddings in (vectors, nn.functional.normalize(vectors)):
                yield FinalLayer(
                    names=(name,),
                    layout=layout,
                    embeddings=embeddings,
                    weight=weight,
                    bias=bias,
                    place=place,
                    reads=side,
                )
