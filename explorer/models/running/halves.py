"""Running any network up to one of its inner layers, and on from it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from explorer.arrays import Array
from explorer.models.inspection.inner_layers import InnerLayer
from explorer.models.running.embedder import Embedder
from explorer.models.running.hooks import listen
from explorer.models.running.precision import running


class Halves:
    """A network that is run up to an inner layer, or on from it.

    Cells are (N, P, D), and the head's input h is (N, D'), in float32.

    The upper half is run by giving the network blank images and replacing the layer's output, so
    the network's own `forward` need not be understood.
    """

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._batch_size = 4 if embedder.device.type == "cpu" else 32

    @torch.no_grad()
    def cells(self, pixels: Array, layers: Sequence[InnerLayer]) -> tuple[Array, list[Array]]:
        """Return h, and the cells at each of these layers, from one pass over (N, H, W, 3)
        pixels."""
        embedder, embeddings = self._embedder, []
        heard: dict[str, list[Array]] = {layer.name: [] for layer in layers}

        def keep(layer: InnerLayer, module: nn.Module, given: Any, output: Any) -> None:
            # Copied, since what follows may overwrite it.
            heard[layer.name].append(_array(as_cells(main_tensor(output), layer)).copy())

        with running(embedder.device), ExitStack() as hooks:
            for layer in layers:
                module = embedder.network.get_submodule(layer.name)
                hooks.enter_context(module.register_forward_hook(partial(keep, layer)))
            for batch in self._batches(pixels):
                inputs = embedder.inputs(batch)
                embeddings.append(_array(listen(embedder.network, embedder.anatomy, inputs)[0]))
        return np.concatenate(embeddings), [np.concatenate(heard[layer.name]) for layer in layers]

    @torch.no_grad()
    def finish(self, layer: InnerLayer, cells: Array) -> Array:
        """Return the h that the rest of the network makes of these cells."""
        parts = [self._upper(layer, self._tensor(batch)) for batch in self._batches(cells)]
        return _array(torch.cat(parts))

    @torch.enable_grad()  # type: ignore[no-untyped-call]
    def slopes(self, layer: InnerLayer, cells: Array, direction: Array) -> tuple[Array, Array]:
        """Return the (N,) values of direction·h, and their (N, P, D) gradients in the cells."""
        values, gradients = [], []
        for batch in self._batches(cells):
            given = self._tensor(batch).requires_grad_()
            with running(self._embedder.device):
                value = self._upper(layer, given) @ self._tensor(direction)
                gradients.append(_array(torch.autograd.grad(value.sum(), given)[0]))
            values.append(_array(value))
        return np.concatenate(values), np.concatenate(gradients)

    def _upper(self, layer: InnerLayer, cells: Tensor) -> Tensor:
        embedder, preprocessing = self._embedder, self._embedder.preprocessing

        def replace(module: nn.Module, given: Any, output: Any) -> Any:
            stored = _as_output(cells, layer).clone(memory_format=memory)
            return stored if isinstance(output, Tensor) else type(output)((stored, *output[1:]))

        # As in a whole pass, where only a network that was sped up has its channels last.
        memory = torch.preserve_format if embedder.anatomy.folded else torch.contiguous_format
        count = len(cells) if layer.blank_images is None else layer.blank_images
        blank = cells.new_zeros(count, preprocessing.channels, *preprocessing.framing.size)
        module = embedder.network.get_submodule(layer.name)
        with running(embedder.device), module.register_forward_hook(replace):
            return listen(embedder.network, embedder.anatomy, blank)[0]

    def _batches(self, rows: Array) -> Iterator[Array]:
        for start in range(0, len(rows), self._batch_size):
            yield rows[start : start + self._batch_size]

    def _tensor(self, array: Array) -> Tensor:
        return torch.tensor(array, dtype=torch.float32, device=self._embedder.device)


def main_tensor(output: Any) -> Any:
    """Return a module's output or, if it returns several things as some blocks do, the first."""
    return output[0] if type(output) in (tuple, list) and output else output


def as_cells(output: Tensor, layer: InnerLayer) -> Tensor:
    """Return a layer's output as (N, P, D) cells."""
    if layer.layout == "channels-first":
        output = output.permute(0, 2, 3, 1)
    return output.flatten(1, -2)


def _as_output(cells: Tensor, layer: InnerLayer) -> Tensor:
    if layer.layout == "sequence":
        return cells
    grid = cells.reshape(len(cells), *layer.grid, layer.width)
    return grid.permute(0, 3, 1, 2) if layer.layout == "channels-first" else grid


def _array(tensor: Tensor) -> Array:
    return tensor.detach().float().cpu().numpy()
