"""Running any network while listening at the places that its anatomy names."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from explorer.models.inspection.anatomy import Anatomy, Layout


def listen(
    network: nn.Module,
    anatomy: Anatomy,
    inputs: Tensor,
    change_grid: Callable[[Tensor], Tensor] | None = None,
) -> tuple[Tensor, Tensor]:
    """The head's input h (N, D) and the grid's output, each from the module's last call.

    The layers after the grid are given what `change_grid` makes of it.
    """
    arguments: dict[str, Tensor] = {}
    grids: list[Tensor] = []

    def at_head(name: str, module: nn.Module, given: tuple[Tensor, ...]) -> None:
        arguments[name] = given[0]

    def after_head(module: nn.Module, given: Any, output: Tensor) -> None:
        arguments[anatomy.head] = output.clone()

    def at_grid(module: nn.Module, given: Any, output: Tensor) -> Tensor | None:
        grids[:] = [output]
        return change_grid(output) if change_grid else None

    with ExitStack() as hooks:
        for name in anatomy.heads:
            head = network.get_submodule(name)
            if anatomy.head_reads == "output":
                hooks.enter_context(head.register_forward_hook(after_head))
            else:
                hooks.enter_context(head.register_forward_pre_hook(partial(at_head, name)))
        if anatomy.grid != anatomy.head:
            hooks.enter_context(network.get_submodule(anatomy.grid).register_forward_hook(at_grid))
        network(inputs)
    if anatomy.token:
        mean = as_grid(grids[0], anatomy.layout, anatomy.sequence_grid).mean(dim=(1, 2))
        parts = {"class": [grids[0][:, 0]], "mean": [mean], "both": [grids[0][:, 0], mean]}
        return torch.cat(parts[anatomy.token], dim=1), grids[0]
    return head_input(arguments, anatomy), grids[0] if grids else arguments[anatomy.head]


def head_input(arguments: Mapping[str, Tensor], anatomy: Anatomy) -> Tensor:
    """h (N, D), from what each of the head's layers was given."""
    parts = [one_vector(arguments[name], anatomy.head_layout) for name in anatomy.heads]
    joined = torch.cat(parts, dim=1)
    return nn.functional.normalize(joined) if anatomy.unit_length else joined


def one_vector(argument: Tensor, layout: Layout | None) -> Tensor:
    """(N, D): the mean over a layout's places, or without a layout the argument itself."""
    if layout is None:
        # Squeezing leaves a batch of one without its first axis.
        return argument.flatten(1) if argument.ndim > 1 else argument[None]
    places = {"channels-first": (2, 3), "channels-last": (1, 2), "sequence": (1,)}
    return argument.mean(dim=places[layout])


def as_grid(output: Tensor, layout: Layout, shape: Sequence[int] = ()) -> Tensor:
    """(N, G, H, D). A sequence is a square unless it has a `shape`; leading tokens are dropped."""
    if layout == "sequence":
        height, width = shape or [math.isqrt(output.shape[1])] * 2
        return output[:, -height * width :].unflatten(1, (height, width))
    return output.permute(0, 2, 3, 1) if layout == "channels-first" else output
