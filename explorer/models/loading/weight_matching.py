"""Fitting saved weights to an architecture, allowing for the changes that people make to one."""

import math
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from explorer.data.decoding.framing import Size
from explorer.data.labels.spelling import some
from explorer.errors import UserError
from explorer.models.loading.architectures import create, first_convolution, size_options
from explorer.models.loading.checkpoints import Weights
from explorer.models.loading.saved_heads import describe_head, rebuild_head
from explorer.models.running.cuts import within
from explorer.option_names import option

# No layer but the last is this wide.
_PROBE_OUTPUTS = 1237
_LEARNT = re.compile(r"(weight|bias|running_\w+|gamma\w*|beta|\w*token\w*|\w*embed\w*)")
_OF_TRAINING = re.compile(r"loss|criterion|metric|^aux", re.IGNORECASE)


class Misfit(UserError):
    """The weights are not this architecture's."""


class Fitted(NamedTuple):
    """`options` build the same network again. `notes` say what was assumed or left out."""

    network: nn.Module
    options: dict[str, Any]
    notes: list[str]
    left_out: list[str]


def fit_weights(
    architecture: str, options: Mapping[str, Any], find: Callable[[Collection[str]], Weights]
) -> Fitted:
    """`find` gives the saved weights, from the names that the architecture has.

    The outputs, the input's channels, a ViT's input size and a replaced head are read from them.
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

    expected = network.state_dict()
    # Buffers that the network makes for itself were saved by earlier versions of some libraries.
    own_buffers = dict(network.named_buffers())
    extra = {n: t for n, t in state.items() if n not in expected and n not in own_buffers}
    extra |= weights.beside
    strays = {name: tensor for name, tensor in extra.items() if _is_learnt(name, extra, network)}
    notes = [weights.note] if weights.note else []
    state = {name: tensor for name, tensor in state.items() if name in expected}
    if problems := _problems(expected, state, strays):
        finals = {name.rpartition(".")[0] for name in sized}
        head = _replace_head(network, finals.pop(), state, strays) if len(finals) == 1 else None
        if head is None:
            raise Misfit(
                f"The weights do not fit {architecture} ({problems[0]}); "
                f"{_remedy(problems, weights)}."
            )
        notes.append(describe_head(head))
    else:
        network.load_state_dict(state, strict=False)
    if left_out := [name for name in extra if name not in strays]:
        notes.append(
            f"The network has no place for {some(left_out)} in the file, so that is not used."
        )
    return Fitted(network.eval(), options, notes, left_out)


def _problems(
    expected: Mapping[str, Tensor], state: Mapping[str, Tensor], strays: Collection[str] = ()
) -> list[str]:
    return [
        *(
            f"{name} is missing"
            for name, tensor in expected.items()
            if name not in state and tensor.is_floating_point()
        ),
        *(f"{name} has no place" for name in strays),
        *(
            f"{name} is {tuple(state[name].shape)}, not {tuple(tensor.shape)}"
            for name, tensor in expected.items()
            if name in state and state[name].shape != tensor.shape
        ),
    ]


def _remedy(problems: list[str], weights: Weights) -> str:
    names = [problem.partition(" ")[0] for problem in problems]
    if all(name in weights.beside for name in names):
        return (
            "if the model has layers of its own around it, give the live module in Python, and "
            f"otherwise its prefix as {option('--weights-key')}"
        )
    if all("pos_emb" in name for name in names):
        return f"give the size that it was trained at with {option('--size')} HxW"
    return f"check {option('--arch')}"


def _is_aux(name: str) -> bool:
    return name.lower().startswith("aux")


def _is_learnt(name: str, extra: Mapping[str, Tensor], network: nn.Module) -> bool:
    """Whether a tensor that has no place belongs to a layer, and not to a loss or a counter."""
    owner, _, part = name.rpartition(".")
    if _OF_TRAINING.search(name):
        return False
    if part == "num_batches_tracked":
        return True
    is_inside = within(name, *dict(network.named_children()))
    # A lone vector of weights beside the network weighs a loss's classes.
    if part == "weight" and extra[name].ndim == 1 and not is_inside:
        return f"{owner}.bias" in extra
    return bool(_LEARNT.fullmatch(part))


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


def _replace_head(
    network: nn.Module, final: str, state: Mapping[str, Tensor], strays: Mapping[str, Tensor]
) -> nn.Sequential | None:
    """The rebuilt head, put in place of the `final` layer or of the Sequential around it."""
    parent = final.rpartition(".")[0]
    is_in_sequence = parent and isinstance(network.get_submodule(parent), nn.Sequential)
    for site in [final, parent] if is_in_sequence else [final]:
        body = {n: t for n, t in network.state_dict().items() if not within(n, site)}
        linear = [m for m in network.get_submodule(site).modules() if isinstance(m, nn.Linear)]
        saved = {n: t for n, t in state.items() if within(n, site)} | dict(strays)
        # Nothing shows how layers beside a network that kept its own head are joined to it.
        is_mixed = len({within(name, site) for name in saved}) > 1
        if not linear or is_mixed or _problems(body, state):
            continue
        if (head := rebuild_head(saved, linear[0].in_features)) is not None:
            network.load_state_dict({n: state[n] for n in body if n in state}, strict=False)
            network.set_submodule(site, head)
            return head
    return None
