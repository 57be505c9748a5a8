"""Running a network in halves at an inner layer, and finding the layers where that is right."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from graphlib import TopologicalSorter
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from explorer.arrays import Array
from explorer.data.decoding.framing import Size
from explorer.models.inspection.dissection import grid_layouts
from explorer.models.inspection.final_layer import close
from explorer.models.layers import InnerLayer, InnerLayers
from explorer.models.running.devices import attempt, running
from explorer.models.running.embedder import Embedder
from explorer.models.running.hooks import listen, within

_UNUSED = "the model never calls it"
_REPEATED = "the model calls it more than once"
_FOLDED = "it is run as one with the batch norm after it"
_NO_GRID = "its output is not a grid of cells"
_BYPASSED = "the output does not depend on it alone: another path, such as a skip, goes around it"
_NO_GRADIENT = "no gradient passes from it to the output"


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


@dataclass(frozen=True)
class _Call:
    """A module's `output`, the autograd `step` that made it, and the multiplications so far."""

    output: Any
    step: Any
    work: int


def survey(embedder: Embedder, pixels: Array) -> tuple[InnerLayers, Array]:
    """Return the network's layers, and the head's input h (L, D) when each usable one is all zeros.

    The autograd graph proposes the layers that every path goes through. Each is then tried: with
    its output on the (N, H, W, 3) pixels put back, blank images must give those pixels' own h.
    """
    calls, embeddings = _watch(embedder, pixels)
    steps = _steps_to(embeddings.grad_fn)
    narrows = _narrows(steps)
    whole = max(1, *(call.work for each in calls.values() for call in each))
    refused: dict[str, list[str]] = defaultdict(list)
    names_of: dict[Any, list[str]] = defaultdict(list)
    modules = dict(embedder.network.named_modules())
    for name in filter(None, calls | modules):
        if name not in calls:
            refused[_UNUSED].append(name)
        elif len(calls[name]) > 1:
            refused[_REPEATED].append(name)
        elif not _layouts(calls[name][0].output, embedder.preprocessing.framing.size, len(pixels)):
            refused[_NO_GRID].append(name)
        elif calls[name][0].step not in steps:
            refused[_NO_GRADIENT].append(name)
        elif calls[name][0].step not in narrows:
            refused[_BYPASSED].append(name)
        elif modules[name] in embedder.folded_convolutions:
            refused[_FOLDED].append(name)
        else:
            names_of[calls[name][0].step].append(name)

    size = embedder.preprocessing.framing.size
    proposed = [_layer(names, calls[names[0]][0], size, whole) for names in names_of.values()]
    halves, usable, at_zero = Halves(embedder), [], []
    for layer, cells in zip(proposed, halves.cells(pixels, proposed)[1], strict=True):
        if tried := _tried(halves, layer, cells, embeddings.detach().cpu()):
            usable.append(replace(tried, nonnegative=bool(cells.min() >= 0)))
            at_zero.append(halves.finish(tried, np.zeros_like(cells[:1]))[0])
        else:
            refused[_BYPASSED] += [layer.name, *layer.aliases]
    shape = (len(usable), embeddings.shape[1])
    return InnerLayers(usable, dict(refused)), np.array(at_zero, np.float32).reshape(shape)


@torch.enable_grad()  # type: ignore[no-untyped-call]
def _watch(embedder: Embedder, pixels: Array) -> tuple[dict[str, list[_Call]], Tensor]:
    """Each module's calls, in the order in which they end, and h."""
    calls: dict[str, list[_Call]] = {}
    work = 0

    def record(name: str, module: nn.Module, given: Any, output: Any) -> None:
        nonlocal work
        output = main_tensor(output)
        if isinstance(module, nn.Conv2d | nn.Linear):
            work += output.numel() * module.weight[0].numel()
        calls.setdefault(name, []).append(_Call(output, getattr(output, "grad_fn", None), work))

    with running(embedder.device), ExitStack() as hooks:
        for name, module in embedder.network.named_modules():
            hooks.enter_context(module.register_forward_hook(partial(record, name)))
        # Copied, since the network may change its input in place.
        inputs = embedder.inputs(pixels).requires_grad_().clone()
        return calls, listen(embedder.network, embedder.anatomy, inputs)[0]


def _steps_to(last: Any) -> dict[Any, list[Any]]:
    """Every autograd step that leads to this one, with the steps that it reads."""
    steps: dict[Any, list[Any]] = {}
    waiting = [] if last is None else [last]
    while waiting:
        if (step := waiting.pop()) not in steps:
            steps[step] = [read for read, _ in step.next_functions if read is not None]
            waiting += steps[step]
    return steps


def _narrows(steps: dict[Any, list[Any]]) -> set[Any]:
    """The steps on every path from input to output: in order, no later one reads an earlier."""
    order = list(TopologicalSorter(steps).static_order())
    places = {step: place for place, step in enumerate(order)}
    narrows, earliest_read = set(), len(order)
    for step in reversed(order):
        if earliest_read >= places[step]:
            narrows.add(step)
        earliest_read = min([earliest_read, *(places[read] for read in steps[step])])
    return narrows


def _layouts(output: Any, size: Size, images: int) -> list[Any]:
    layouts = grid_layouts(output, size)
    return layouts if layouts and len(output) == images else []


def _layer(names: list[str], call: _Call, size: Size, whole: int) -> InnerLayer:
    """Of modules that return one tensor, it is named for the largest around the one making it."""
    name = [each for each in names if within(names[0], each)][-1]
    (layout, tokens), shape = grid_layouts(call.output, size)[0], tuple(call.output.shape)
    grid = {"sequence": tokens, "channels-first": shape[2:], "channels-last": shape[1:3]}[layout]
    return InnerLayer(
        name=name,
        aliases=[each for each in names if each != name],
        width=shape[1] if layout == "channels-first" else shape[-1],
        layout=layout,
        grid=list(grid),
        leading=shape[1] - math.prod(grid) if layout == "sequence" else 0,
        depth=round(call.work / whole, 4),
    )


def _tried(halves: Halves, layer: InnerLayer, cells: Array, expected: Tensor) -> InnerLayer | None:
    """The layer with the fewest blank images on which its cells give the `expected` h, if any."""
    for blank_images in (0, 1, None):
        tried = replace(layer, blank_images=blank_images)
        with attempt(Exception):  # the user's own code may raise anything on a short batch
            if close(torch.tensor(halves.finish(tried, cells)), expected):
                return tried
    return None
