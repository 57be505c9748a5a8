"""Building a network again from the copy of its weights that a workspace holds."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from explorer.models.loading.architectures import create
from explorer.models.loading.checkpoints import Weights
from explorer.models.loading.weight_matching import fit_weights
from explorer.models.running.cuts import within


def rebuild(architecture: str, options: Mapping[str, Any], state: dict[str, Tensor]) -> nn.Module:
    """Build a network that was loaded before, from its own state dict.

    Its head may be a Sequential that starts with a Flatten, and has a ReLU in every later place
    without weights.
    """
    with torch.device("meta"):
        plain = create(architecture, 2, options)
    own = plain.state_dict()
    chain = [name for name in state if name not in own and re.search(r"\.\d+\.\w+$", name)]
    if not chain:
        return fit_weights(architecture, options, lambda _: Weights(state=state, beside={})).network
    site = chain[0].rsplit(".", 2)[0]
    head = _chain({n.removeprefix(f"{site}."): t for n, t in state.items() if within(n, site)})
    width = next(
        layer.in_features
        for layer in plain.get_submodule(site).modules()
        if isinstance(layer, nn.Linear)
    )
    body = {name: tensor for name, tensor in state.items() if not within(name, site)}
    network = rebuild(architecture, options, body | {f"{site}.weight": torch.zeros(2, width)})
    network.set_submodule(site, head.eval())
    return network


def _chain(state: Mapping[str, Tensor]) -> nn.Sequential:
    layers: dict[int, dict[str, Tensor]] = defaultdict(dict)
    for name, tensor in state.items():
        place, _, part = name.partition(".")
        layers[int(place)][part] = tensor
    head = nn.Sequential(nn.Flatten(), *(_layer(layers[n]) for n in range(1, max(layers) + 1)))
    head.load_state_dict(state)
    return head


def _layer(state: Mapping[str, Tensor]) -> nn.Module:
    if not state:
        return nn.ReLU()
    if "running_mean" in state:
        return nn.BatchNorm1d(len(state["running_mean"]), affine="weight" in state)
    if state["weight"].ndim == 1:
        return nn.LayerNorm(len(state["weight"]))
    return nn.Linear(state["weight"].shape[1], len(state["weight"]), "bias" in state)
