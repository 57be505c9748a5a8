"""Running any network while listening at the places that its anatomy names."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from explorer.models.inspection.anatomy import Anatomy, Layout

TAP = "surf_last_product"
_PRODUCTS = (torch.matmul, torch.mm, Tensor.matmul, Tensor.mm, Tensor.__matmul__)


def listen(
    network: nn.Module,
    anatomy: Anatomy,
    inputs: Tensor,
    change_grid: Callable[[Tensor], Tensor] | None = None,
) -> tuple[Tensor, Tensor]:
    """Run the network, and return the head's input h (N, D) and the grid's output, each from its
    module's last call.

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
    """Return h (N, D), from what each of the head's layers was given."""
    parts = [one_vector(arguments[name], anatomy.head_layout) for name in anatomy.heads]
    joined = torch.cat(parts, dim=1)
    return nn.functional.normalize(joined) if anatomy.unit_length else joined


def one_vector(argument: Tensor, layout: Layout | None) -> Tensor:
    """Return the (N, D) mean over a layout's places, or without a layout the argument itself."""
    if layout is None:
        # Squeezing leaves a batch of one without its first axis.
        return argument.flatten(1) if argument.ndim > 1 else argument[None]
    places = {"channels-first": (2, 3), "channels-last": (1, 2), "sequence": (1,)}
    return argument.mean(dim=places[layout])


def as_grid(output: Tensor, layout: Layout, shape: Sequence[int] = ()) -> Tensor:
    """Return an output as (N, G, H, D).

    A sequence is a square unless it has a `shape`, and loses its leading tokens.
    """
    if layout == "sequence":
        height, width = shape or [math.isqrt(output.shape[1])] * 2
        return output[:, -height * width :].unflatten(1, (height, width))
    return output.permute(0, 2, 3, 1) if layout == "channels-first" else output


class ProductTap(nn.Module):
    """A module that repeats a network's `F.linear` or `@`, so that hooks can listen to that step.

    It hears the products by a (C, D) matrix of this `shape`, or without one by any matrix, and
    keeps the last one's `weight` and `bias`.
    """

    def __init__(self, shape: Sequence[int]) -> None:
        super().__init__()
        self.shape = tuple(shape)
        self.weight, self.bias = torch.empty(0), torch.empty(0)

    def forward(self, vectors: Tensor) -> Tensor:
        """Return the (N, C) product of (N, D) vectors."""
        return nn.functional.linear(vectors, self.weight, self.bias)

    def hear(self, input: Any, weight: Any, bias: Tensor | None = None) -> None:
        """Repeat a product, given as the arguments of `F.linear`, if it is of the right shape."""
        if input.ndim == weight.ndim == 2 and self.shape in ((), weight.shape):
            self.weight = weight.detach()
            self.bias = weight.new_zeros(len(weight)) if bias is None else bias.detach()
            self(input)


def add_tap(network: nn.Module, shape: Sequence[int]) -> ProductTap:
    """Give our own copy of a network a `ProductTap`, named TAP, unless it has one. Return it."""
    if not hasattr(network, TAP):
        network.add_module(TAP, ProductTap(shape))
        network.register_forward_pre_hook(_start_tapping)
        network.register_forward_hook(_stop_tapping, always_call=True)
    return getattr(network, TAP)


class _Tapping(TorchFunctionMode):
    def __init__(self, tap: ProductTap) -> None:
        super().__init__()
        self._tap = tap

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is nn.functional.linear:
            self._tap.hear(*args, **kwargs or {})
        elif func in _PRODUCTS and len(args) == 2 and args[1].ndim == 2:
            self._tap.hear(args[0], args[1].T)
        return func(*args, **kwargs or {})


def _start_tapping(network: nn.Module, arguments: Any) -> None:
    vars(network)["_tapping"] = _Tapping(getattr(network, TAP)).__enter__()


def _stop_tapping(network: nn.Module, arguments: Any, output: Any) -> None:
    if tapping := vars(network).pop("_tapping", None):
        tapping.__exit__(None, None, None)
