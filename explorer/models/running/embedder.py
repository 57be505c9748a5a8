"""Embedding with any classifier on PyTorch: a frozen copy of it, run in small batches."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from explorer.arrays import Array, Arrays, compact, stored_embeddings
from explorer.models.classifier import Classifier, resize
from explorer.models.running import speedups
from explorer.models.running.devices import best_device, running
from explorer.models.running.hooks import Cut, as_grid, listen

MAX_GRID = 16
_MOST_CELLS = 288
_CROP_GRID = 4
_CROP_SHARE = 0.36


class Embedder:
    """A frozen copy of a classifier, which embeds pictures. Threads may share it."""

    def __init__(self, classifier: Classifier) -> None:
        self.device = best_device()
        speedups.keep_freed_memory()
        self.preprocessing, self.anatomy = classifier.preprocessing, classifier.anatomy
        self.network = classifier.copy_on(self.device)
        self.folded_convolutions: list[nn.Module] = []
        if self.anatomy.folded:
            self.folded_convolutions = speedups.fold_batch_norm(self.network)
            speedups.put_channels_last(self.network)
        if self.device.type == "cpu":
            speedups.keep_to_one_kernel(self.network)
        elif self.device.type == "mps":
            speedups.suit_to_mps(self.network)
        self._frozen = replace(classifier, network=self.network)
        self.pixels = self._frozen.pixels
        # On a CPU, small batches stay in the cache.
        self._batch_size = 4 if self.device.type == "cpu" else 64

    def inputs(self, pixels: Array | Tensor) -> Tensor:
        """Return (N, H, W, 3) pixels as the network takes them, on its device."""
        return self._frozen.inputs(pixels, self.device)

    def embed(self, pixels: Iterable[Array]) -> Arrays:
        """Return the "pooled" (N, D) embeddings and the (N, G, H, D) "cells" of N views.

        Views are taken a batch at a time, so later ones can be decoded meanwhile.
        """
        return stored_embeddings(*self.run(pixels))

    def pieces(self, pictures: Iterable[Array]) -> Array:
        """Return the (N, D) embeddings of pictures of one size, resized to the network's."""
        return self._run(
            pictures, lambda batch: listen(self.network, self.anatomy, self.inputs(batch))[:1]
        )[0]

    def run(self, pixels: Iterable[Array]) -> list[Array]:
        """Return the embeddings and the cells of (H, W, 3) views, both in float32."""
        return self._run(pixels, self.of_levels)

    def of_levels(self, pixels: Array | Tensor) -> tuple[Tensor, Tensor]:
        """Return `pooled_and_cells` of one batch of (N, H, W, 3) pixels."""
        return self.pooled_and_cells(self.inputs(pixels))

    def lower_half(self, cut: Cut, pixels: Array) -> Array:
        """Return the input of the cut's layer for (N, H, W, 3) pixels, in float16 where that holds
        it."""
        (maps,) = self._run(
            pixels, lambda batch: [cut.lower_half(self.network, self.inputs(batch))]
        )
        return compact(maps)

    def upper_half(self, cut: Cut, maps: Array) -> Arrays:
        """Finish what `lower_half` began, giving "pooled" and the grid's own "cells"."""

        def finish(batch: Array) -> tuple[Tensor, Tensor]:
            with cut.upper_half(self.network, self.preprocessing, batch, self.device) as blank:
                pooled, output = listen(self.network, self.anatomy, blank)
            return pooled, pooled if self.anatomy.cells == "crops" else self._cells(output)

        return stored_embeddings(*self._run(maps, finish))

    def pooled_and_cells(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Return the head's input h (N, D), and the (N, G, H, D) cells."""
        if self.anatomy.cells == "crops":
            return listen(self.network, self.anatomy, inputs)[0], self._crop_cells(inputs)
        if self.anatomy.cells == "carried":
            # One image at a time, since each becomes G × H of them on its way to the head.
            rows, grids = zip(*map(self._carried, inputs.split(1)), strict=True)
            return torch.stack(rows), torch.stack(grids)
        pooled, output = listen(self.network, self.anatomy, inputs)
        if self.anatomy.cells == "pooled":
            return pooled, self._pooled_alone(output)
        cells = self._cells(output)
        if self.anatomy.unit_length:
            read = cells.mean(dim=(1, 2)) if self.anatomy.cells == "averaged" else output[:, 0]
            cells = cells / read.norm(dim=1).clamp(min=1e-12)[:, None, None, None]
        # Where h is two tokens side by side, a cell stands in both places.
        copies = 2 if self.anatomy.cells == "token and mean" else len(self.anatomy.heads)
        return pooled, torch.cat([cells] * copies, dim=3)

    def _pooled_alone(self, tokens: Tensor) -> Tensor:
        cells = self._cells(tokens)
        alone = self.network.get_submodule(self.anatomy.pool)(cells.flatten(0, 2)[:, None])
        alone = nn.functional.normalize(alone) if self.anatomy.unit_length else alone
        return alone.reshape(*cells.shape[:3], -1)

    def _cells(self, output: Tensor) -> Tensor:
        """A fine grid is averaged down: in even blocks where it divides, which keeps its mean."""
        cells = as_grid(output, self.anatomy.layout, self.anatomy.sequence_grid)
        maps, sides = cells.permute(0, 3, 1, 2), tuple(map(_coarser_side, cells.shape[1:3]))
        is_few = self.anatomy.for_new_head and cells.shape[1] * cells.shape[2] <= _MOST_CELLS
        if is_few or max(cells.shape[1:3]) <= MAX_GRID:
            return cells
        if self.anatomy.for_new_head:
            down, across = (
                _areas(*pair).to(maps) for pair in zip(maps.shape[2:], sides, strict=True)
            )
            return (down @ maps @ across.T).permute(0, 2, 3, 1)
        if self.device.type == "mps":
            return speedups.average_down(maps, *sides).permute(0, 2, 3, 1)
        return nn.functional.adaptive_avg_pool2d(maps, sides).permute(0, 2, 3, 1)  # type: ignore[arg-type]

    def _carried(self, one_input: Tensor) -> tuple[Tensor, Tensor]:
        """h (D,), and what the head reads of a grid that is filled with each of its cells."""
        shapes = {"channels-first": (-1, 1, 1), "channels-last": (1, 1, -1), "sequence": (1, -1)}

        def with_each_cell_alone(output: Tensor) -> Tensor:
            cells = self._cells(output).flatten(0, 2)
            alone = cells.reshape(len(cells), *shapes[self.anatomy.layout])
            return torch.cat([output, alone.expand(-1, *output.shape[1:])])

        rows, output = listen(self.network, self.anatomy, one_input, with_each_cell_alone)
        return rows[0], rows[1:].unflatten(0, self._cells(output).shape[1:3])

    def _crop_cells(self, inputs: Tensor) -> Tensor:
        height, width = inputs.shape[2:]
        crops = (inputs[..., y, x] for y in _crop_spans(height) for x in _crop_spans(width))
        rows = [listen(self.network, self.anatomy, resize(c, (height, width)))[0] for c in crops]
        return as_grid(torch.stack(rows, dim=1), "sequence")

    @torch.inference_mode()
    def _run(
        self, inputs: Iterable[Array], step: Callable[[Array], Iterable[Tensor]]
    ) -> list[Array]:
        rows, outputs = iter(inputs), []
        while batch := list(islice(rows, self._batch_size)):
            padded = batch * 2 if len(batch) == 1 and not self.anatomy.takes_one else batch
            with running(self.device):
                outputs.append([part[: len(batch)] for part in step(np.stack(padded))])
        return [torch.cat(parts).float().cpu().numpy() for parts in zip(*outputs, strict=True)]


def _coarser_side(side: int) -> int:
    if side <= MAX_GRID:
        return side
    return next((coarse for coarse in range(MAX_GRID, 5, -1) if side % coarse == 0), 14)


def _areas(length: int, count: int) -> Tensor:
    """Return (count, length) weights that average equal spans, sharing the cells between them."""
    return torch.eye(length).repeat_interleave(count, dim=0).reshape(count, length, -1).mean(dim=1)


def _crop_spans(length: int) -> list[slice]:
    side = round(_CROP_SHARE * length)
    centres = ((step + 0.5) * length / _CROP_GRID for step in range(_CROP_GRID))
    starts = (min(max(0, round(centre - side / 2)), length - side) for centre in centres)
    return [slice(start, start + side) for start in starts]
