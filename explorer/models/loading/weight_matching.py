"""Fitting saved weights to an architecture: each has its place, or the file is refused."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from explorer.data.decoding.framing import Size
from explorer.data.labels.spelling import some
from explorer.models.loading.architectures import create, first_convolution, size_options
from explorer.models.loading.checkpoints import Weights, is_record, special_cause
from explorer.models.loading.own_code import NeedsCode
from explorer.models.running.hooks import within
from explorer.option_names import option

# No layer but the last is this wide.
_PROBE_OUTPUTS = 1237


class Fitted(NamedTuple):
    """A network with its weights, the `options` that build it again, and `notes` on the tensors
    that were `left_out`."""

    network: nn.Module
    options: dict[str, Any]
    notes: list[str]
    left_out: list[str]


def fit_weights(
    architecture: str, options: Mapping[str, Any], find: Callable[[Collection[str]], Weights]
) -> Fitted:
    """Build the architecture with the weights that `find` gives for its tensors' names.

    The outputs, the input's channels and a ViT's input size are read from them.
    """
    with torch.device("meta"):
        probe = create(architecture, _PROBE_OUTPUTS, options)
    shapes = {name: tensor.shape for name, tensor in probe.state_dict().items()}
    weights = find(shapes.keys())
    state = dict(weights.state)
    sized = [n for n, shape in shapes.items() if shape[:1] == (_PROBE_OUTPUTS,) and not _is_aux(n)]
    outputs = next((len(state[name]) for name in sized if name in state and state[name].ndim), 1000)
    options = {**options, **size_options(architecture, _trained_size(probe, state))}
    network = create(architecture, outputs, options)
    _follow_channels(network, state)
    _drop_unfit_aux_heads(network, state)

    _follow_plain_head(network, sized, state)
    expected = network.state_dict()
    # Buffers that the network makes for itself were saved by earlier versions of some libraries.
    own_buffers = dict(network.named_buffers())
    extra = [*(n for n in state if n not in expected and n not in own_buffers), *weights.beside]
    children = dict(network.named_children())
    strays = [n for n in extra if not _is_aux(n) and (within(n, *children) or not is_record(n))]
    if problems := _problems(expected, state, strays):
        raise _misfit_error(architecture, problems, strays, weights)
    network.load_state_dict({n: t for n, t in state.items() if n in expected}, strict=False)
    notes = [weights.note] if weights.note else []
    if left_out := [name for name in extra if name not in strays]:
        notes.append(
            f"The network has no place for {some(left_out)} in the file, so that is not used."
        )
    return Fitted(network.eval(), options, notes, left_out)


def _problems(
    expected: Mapping[str, Tensor], state: Mapping[str, Tensor], strays: Collection[str] = ()
) -> list[str]:
    return [
        *(f"{name} has no place" for name in strays),
        *(
            f"{name} is missing"
            for name, tensor in expected.items()
            if name not in state and tensor.is_floating_point()
        ),
        *(
            f"{name} is {tuple(state[name].shape)}, not {tuple(tensor.shape)}"
            for name, tensor in expected.items()
            if name in state and state[name].shape != tensor.shape
        ),
    ]


def _misfit_error(
    architecture: str, problems: list[str], strays: list[str], weights: Weights
) -> NeedsCode:
    names = [problem.partition(" ")[0] for problem in problems]
    plain = f"The weights do not fit {architecture} ({some(problems, 2)})"
    if cause := special_cause(strays):
        return NeedsCode(cause)
    if all(name in weights.beside for name in names):
        return NeedsCode(plain, f"pick the whole model with {option('--weights-key')}")
    if all("pos_emb" in name for name in names):
        return NeedsCode(plain, f"give the size that it was trained at with {option('--size')} HxW")
    if len(strays) > 9 and all(name.partition(".")[0].isdecimal() for name in strays):
        return NeedsCode(
            "The file's layers are numbered, as in a Sequential or fastai, and not named"
        )
    return NeedsCode(plain, f"check {option('--arch')}")


def _is_aux(name: str) -> bool:
    return name.lower().startswith("aux")


def _trained_size(probe: nn.Module, state: Mapping[str, Tensor]) -> Size | None:
    """The square input that a ViT's position embedding is for, if that is not the probe's."""
    own, first = probe.state_dict(), first_convolution(probe)
    name = next((n for n in ("pos_embed", "encoder.pos_embedding") if n in own and n in state), "")
    if not name or not first or own[name].shape == state[name].shape or state[name].ndim != 3:
        return None
    grid = getattr(getattr(probe, "patch_embed", None), "grid_size", None)
    places = math.prod(grid) if grid else math.isqrt(own[name].shape[1]) ** 2
    saved_places = max(0, state[name].shape[1] - own[name].shape[1] + places)
    side = math.isqrt(saved_places)
    is_asked = grid is not None and grid[0] != grid[1]
    if not side or side**2 != saved_places or is_asked:
        return None
    return Size(*[side * first[1].stride[0]] * 2)


def _follow_channels(network: nn.Module, state: Mapping[str, Tensor]) -> None:
    if not (first := first_convolution(network)):
        return
    name, layer = first
    saved = state.get(f"{name}.weight", layer.weight)
    if saved.ndim == 4 and saved.shape[1] != layer.weight.shape[1] and layer.in_channels == 3:
        layer.in_channels = saved.shape[1]
        layer.weight = nn.Parameter(
            torch.empty(len(layer.weight), saved.shape[1], *layer.kernel_size)
        )


def _drop_unfit_aux_heads(network: nn.Module, state: dict[str, Tensor]) -> None:
    """They run only in training, so people remove them or leave them at 1,000 outputs."""
    for name, child in list(network.named_children()):
        if _is_aux(name) and _problems(child.state_dict(prefix=f"{name}."), state):
            network.set_submodule(name, nn.Identity())


def _follow_plain_head(network: nn.Module, sized: list[str], state: Mapping[str, Tensor]) -> None:
    """One linear layer, with or without a bias, may stand for the head or the Sequential around
    it."""
    for final in {name.rpartition(".")[0] for name in sized}:
        for site in filter(None, (final, final.rpartition(".")[0])):
            own, weight = network.get_submodule(site), state.get(f"{site}.weight", torch.empty(0))
            if isinstance(own, nn.Linear | nn.Sequential) and weight.ndim == 2:
                linear = (layer for layer in own.modules() if isinstance(layer, nn.Linear))
                if first := next(linear, None):
                    has_bias = f"{site}.bias" in state
                    network.set_submodule(site, nn.Linear(first.in_features, len(weight), has_bias))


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
    head = _sequential_head(
        {n.removeprefix(f"{site}."): t for n, t in state.items() if within(n, site)}
    )
    width = next(
        layer.in_features
        for layer in plain.get_submodule(site).modules()
        if isinstance(layer, nn.Linear)
    )
    body = {name: tensor for name, tensor in state.items() if not within(name, site)}
    network = rebuild(architecture, options, body | {f"{site}.weight": torch.zeros(2, width)})
    network.set_submodule(site, head.eval())
    return network


def _sequential_head(state: Mapping[str, Tensor]) -> nn.Sequential:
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
