"""Running any network through hooks: listening at its head and grid, or cutting it in two."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from explorer.arrays import Array
from explorer.models.inspection.anatomy import Anatomy, Layout
from explorer.models.preprocessing import Preprocessing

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


class _Reached(Exception):
    """Ends a forward pass, with the input of the layer at which it stopped."""


@dataclass(frozen=True, kw_only=True)
class Cut:
    """A `layer` through whose input passes all that the layers after it know of the image.

    The upper half is run by giving the network no images and swapping that input in, so the
    network's own `forward` need not be understood.

    Attributes:
        channels_last: That is how the input lies in memory.
        blank_images: One, where the lower half cannot take an empty batch.
    """

    layer: str
    channels_last: bool = True
    blank_images: int = 0

    def lower_half(self, network: nn.Module, inputs: Tensor) -> Tensor:
        """Run the network up to the layer, and return that layer's input as it is stored."""

        def stop(module: nn.Module, arguments: tuple[Tensor, ...]) -> None:
            raise _Reached(arguments[0])

        try:
            with network.get_submodule(self.layer).register_forward_pre_hook(stop):
                network(inputs)
        except _Reached as reached:
            (maps,) = reached.args
            return maps.permute(0, 2, 3, 1) if self.channels_last else maps
        raise ValueError(f"The network never calls {self.layer}.")

    @contextmanager
    def upper_half(
        self, network: nn.Module, preprocessing: Preprocessing, maps: Array, device: torch.device
    ) -> Iterator[Tensor]:
        """Yield a blank input on which, within the block, the network goes on from `maps`."""
        stored = torch.tensor(maps, device=device).float()
        stored = stored.permute(0, 3, 1, 2) if self.channels_last else stored
        # See `suit_to_mps`.
        stored = stored.contiguous() if device.type == "mps" else stored
        shape = (self.blank_images, preprocessing.channels, *preprocessing.framing.size)
        layer = network.get_submodule(self.layer)
        with layer.register_forward_pre_hook(lambda _, arguments: (stored, *arguments[1:])):
            yield torch.zeros(shape, device=device)


@torch.no_grad()
def call_order(network: nn.Module, inputs: Tensor) -> list[str]:
    """Return the modules' names, in the order in which each first starts.

    The network's own is "".
    """
    started: dict[str, None] = {}

    def record(name: str, module: nn.Module, arguments: Any) -> None:
        started.setdefault(name)

    with ExitStack() as hooks:
        for name, module in network.named_modules():
            hooks.enter_context(module.register_forward_pre_hook(partial(record, name)))
        network(inputs)
    return list(started)


def within(name: str, *modules: str) -> bool:
    """Return whether a module or tensor of this name is one of these modules, or belongs to one."""
    return any(not module or f"{name}.".startswith(f"{module}.") for module in modules)
