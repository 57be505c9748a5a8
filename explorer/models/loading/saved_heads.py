"""Rebuilding a head that was replaced before training, from its weights alone."""

from collections import defaultdict
from collections.abc import Mapping

import torch
from torch import Tensor, nn


def rebuild_head(tensors: Mapping[str, Tensor], width: int) -> nn.Sequential | None:
    """The chain of linear and normalising layers that these tensors make on `width` features.

    Layers without weights leave only a gap in the numbering. The first gap after a hidden linear
    layer is taken for a ReLU, and any other for dropout. Named layers are taken to have a ReLU
    before each further linear layer. None if the tensors make no such chain.
    """
    states: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for name, tensor in tensors.items():
        owner, _, part = name.rpartition(".")
        states[owner][part] = tensor
    if len({owner.rpartition(".")[0] for owner in states}) != 1:
        return None
    labels = {owner: owner.rpartition(".")[2] for owner in states}
    numbered = all(label.isdecimal() for label in labels.values())
    owners = sorted(states, key=lambda owner: int(labels[owner])) if numbered else list(states)

    head, awaits_activation = nn.Sequential(nn.Flatten()), False
    for previous, owner in zip([owners[0], *owners], owners, strict=False):
        if (layer := _layer(states[owner], width)) is None:
            return None
        is_linear = isinstance(layer, nn.Linear)
        has_gap = int(labels[owner]) - int(labels[previous]) > 1 if numbered else is_linear
        if awaits_activation and has_gap:
            head.append(nn.ReLU())
            awaits_activation = False
        head.append(layer)
        if isinstance(layer, nn.Linear):
            width, awaits_activation = layer.out_features, True
    return head if isinstance(head[-1], nn.Linear) else None


def describe_head(head: nn.Sequential) -> str:
    steps = [
        f"Linear({layer.in_features}, {layer.out_features})"
        if isinstance(layer, nn.Linear)
        else type(layer).__name__
        for layer in list(head)[1:]
    ]
    assumed = "any other step is assumed to be dropout"
    if "ReLU" in steps:
        assumed = "ReLU is assumed, so if it has another activation, give the live module in Python"
    return f"The head was rebuilt from its weights as {', '.join(steps)}; {assumed}."


def _layer(state: Mapping[str, Tensor], width: int) -> nn.Module | None:
    weight = state.get("weight", torch.empty(()))
    layer: nn.Module
    if "running_mean" in state:
        layer = nn.BatchNorm1d(width, affine="weight" in state)
    elif weight.ndim == 2:
        layer = nn.Linear(width, len(weight), bias="bias" in state)
    elif weight.ndim == 1 and "bias" in state:
        layer = nn.LayerNorm(width)
    else:
        return None
    try:
        layer.load_state_dict(state)
    except RuntimeError:
        return None
    return layer
