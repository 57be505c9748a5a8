"""Finding any network's final linear layer and feature grid, by watching it run on real images."""

import math
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from explorer.arrays import Array
from explorer.errors import UserError
from explorer.models.anatomy import Anatomy, Cells, Layout
from explorer.models.head import Head
from explorer.models.hooked import HookedNetwork, as_grid
from explorer.models.layer_masking import masked_embeddings
from explorer.models.preprocessing import Preprocessing

_MAX_LEADING_TOKENS = 8
_UNKNOWN = Anatomy("", "", "channels-first", "crops", folded=False)


class _Call(NamedTuple):
    module: nn.Module
    argument: Any
    output: Any


@torch.inference_mode()
def dissect(
    network: nn.Module, preprocessing: Preprocessing, pixels: Array
) -> tuple[Anatomy, Head]:
    """From (N, 224, 224, 3) bytes. Refuses a network whose output is not W h + b."""
    try:
        subject = HookedNetwork(network, preprocessing, _UNKNOWN)
        output, calls = _trace(subject, pixels)
    except Exception as error:  # the user's own code may raise anything
        side, reason = preprocessing.input_size.width, str(error).partition("\n")[0]
        raise UserError(
            f"The model cannot be copied and run on a batch of 3 × {side} × {side} images "
            f"({type(error).__name__}: {reason}); check the model and its input size."
        ) from error
    name, weight, bias = _verified_head(output, calls)
    embeddings = calls[name].argument.flatten(1)

    with suppress(Exception):  # a network that can't be sped up is run as it is
        fast = HookedNetwork(network, preprocessing, replace(_UNKNOWN, folded=True))
        fast_calls = _trace(fast, pixels)[1]
        if _close(fast_calls[name].argument.flatten(1), embeddings):
            subject, calls = fast, fast_calls

    for grid, layout, kind in _possible_grids(calls, name, embeddings):
        subject.anatomy = replace(subject.anatomy, head=name, grid=grid, layout=layout, cells=kind)
        with suppress(RuntimeError, ValueError, AssertionError):
            pooled, cells = subject.pooled_and_cells(subject.inputs(pixels))
            if _close(pooled, embeddings) and cells.shape[1] > 1:
                break
    else:
        raise UserError(
            "The model gives different results for the same images; turn off its randomness."
        )
    nonnegative = bool(pooled.min() >= 0 and cells.min() >= 0)
    maskable = kind == "averaged" and _masking_agrees(subject, pixels[0], embeddings[0])
    anatomy = replace(subject.anatomy, nonnegative=nonnegative, maskable=maskable)
    return anatomy, Head(weight.cpu().numpy(), bias.cpu().numpy())


def _trace(subject: HookedNetwork, pixels: Array) -> tuple[Any, dict[str, _Call]]:
    """The output, and each module's last call in the order that they ended."""
    calls: dict[str, _Call] = {}

    def record(name: str, module: nn.Module, arguments: tuple[Any, ...], output: Any) -> None:
        calls.pop(name, None)
        # What follows a linear layer may overwrite its output, which would hide that step.
        kept = output.clone() if _is_linear(module) else output
        calls[name] = _Call(module, next(iter(arguments), None), kept)

    with ExitStack() as hooks:
        for name, module in subject.network.named_modules():
            hooks.enter_context(module.register_forward_hook(partial(record, name)))
        output = subject.network(subject.inputs(pixels))
    if isinstance(output, Mapping):
        output = output.get("logits", next(iter(output.values())))
    return output[0] if isinstance(output, tuple | list) else output, calls


def _is_linear(module: nn.Module) -> bool:
    return isinstance(module, nn.Linear) or (
        isinstance(module, nn.Conv2d) and module.kernel_size == (1, 1) and module.groups == 1
    )


def _verified_head(output: Any, calls: Mapping[str, _Call]) -> tuple[str, Tensor, Tensor]:
    if not isinstance(output, Tensor) or not output.ndim or not output.isfinite().all():
        raise UserError("The model's output is not a tensor of finite numbers; return its logits.")
    output, reason = output.reshape(len(output), -1), ""
    for name, (module, argument, _) in reversed(list(calls.items())):
        if not _is_linear(module):
            continue
        weight = module.state_dict().get("weight", module.weight).flatten(1)
        bias = module.bias if isinstance(module.bias, Tensor) else weight.new_zeros(len(weight))
        if argument.numel() != len(output) * weight.shape[1]:
            continue
        logits = argument.flatten(1) @ weight.T + bias
        if _close(logits, output):
            return name, weight, bias
        endings = {
            "a softmax": logits.softmax(dim=1),
            "a log-softmax": logits.log_softmax(dim=1),
            "a sigmoid": logits.sigmoid(),
        }
        ending = next(
            (e for e, value in endings.items() if _close(value, output)), "something else"
        )
        reason = (
            reason or f"its output is not that of its last linear layer, {name!r}: {ending} follows"
        )
    raise UserError(
        f"SURF holds only at a final linear layer, and in this model "
        f"{reason or 'no linear layer reads one vector an image'}; give a model that returns a "
        "linear layer's output."
    )


def _possible_grids(
    calls: Mapping[str, _Call], head: str, embeddings: Tensor
) -> Iterator[tuple[str, Layout, Cells]]:
    """Best first, and nearest the head first."""
    earlier = list(calls)[: list(calls).index(head)][::-1]
    grids = [(name, layout) for name in earlier for layout in _layouts(calls[name].output)]
    for name, layout in grids:
        output = calls[name].output
        if _close(as_grid(output, layout).mean(dim=(1, 2)), embeddings):
            yield name, layout, "averaged"
        elif layout == "sequence" and _close(output[:, 0], embeddings):
            yield name, layout, "tokens"
    if grids:
        yield *grids[0], "carried"
    yield head, "channels-first", "crops"


def _layouts(output: Any) -> list[Layout]:
    if not isinstance(output, Tensor) or not output.is_floating_point():
        return []
    if output.ndim == 3:
        side = math.isqrt(output.shape[1])
        return ["sequence"] if side > 1 and output.shape[1] - side**2 <= _MAX_LEADING_TOKENS else []
    if output.ndim != 4:
        return []
    squares: dict[Layout, torch.Size] = {
        "channels-first": output.shape[2:],
        "channels-last": output.shape[1:3],
    }
    return [layout for layout, (height, width) in squares.items() if height == width > 1]


def _masking_agrees(subject: HookedNetwork, pixels: Array, embedding: Tensor) -> bool:
    """With nothing masked, layer masking must give the image's own embedding."""
    everything = torch.ones(1, *pixels.shape[:2], dtype=torch.bool, device=subject.device)
    with suppress(AttributeError, RuntimeError, TypeError, IndexError):
        return _close(masked_embeddings(subject, pixels, everything)[0], embedding)
    return False


def _close(found: Tensor, expected: Tensor) -> bool:
    if found.shape != expected.shape:
        return False
    return bool((found - expected).abs().max() <= 2e-4 * expected.abs().max())
