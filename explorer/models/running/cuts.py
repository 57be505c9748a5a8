"""Running a network in two halves, so that training need not repeat the frozen one."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from explorer.arrays import Array
from explorer.models.preprocessing import Preprocessing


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
