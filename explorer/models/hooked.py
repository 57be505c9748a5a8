"""Embedding with any network, by listening at the places that its anatomy names."""

import math
import threading
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn

from explorer.models.anatomy import Anatomy, Layout
from explorer.models.frozen import FrozenNetwork, resize
from explorer.models.preprocessing import Preprocessing

MAX_GRID = 16
_CROP_GRID = 4
_CROP_SHARE = 0.36


def as_grid(output: Tensor, layout: Layout) -> Tensor:
    """(N, G, G, D). A sequence's leading tokens, which stand for no place, are dropped."""
    if layout == "sequence":
        side = math.isqrt(output.shape[1])
        return output[:, -side * side :].unflatten(1, (side, side))
    return output.permute(0, 2, 3, 1) if layout == "channels-first" else output


class HookedNetwork(FrozenNetwork):
    def __init__(self, network: nn.Module, preprocessing: Preprocessing, anatomy: Anatomy) -> None:
        super().__init__(network, preprocessing, anatomy.folded)
        self.anatomy = anatomy
        self._listening = threading.Lock()

    def pooled(self, inputs: Tensor) -> Tensor:
        return self._listen(inputs)[0]

    def pooled_and_cells(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        if self.anatomy.cells == "crops":
            return self.pooled(inputs), self._crop_cells(inputs)
        if self.anatomy.cells == "carried":
            # One image at a time, since each becomes G² of them on its way to the head.
            rows = torch.stack([self._listen(one, carry=True)[0] for one in inputs.split(1)])
            return rows[:, 0], as_grid(rows[:, 1:], "sequence")
        pooled, output = self._listen(inputs)
        return pooled, _coarse(as_grid(output, self.anatomy.layout))

    def _listen(self, inputs: Tensor, carry: bool = False) -> tuple[Tensor, Tensor]:
        """The head's input and the grid's output, each from the module's last call."""
        heard: dict[str, Tensor] = {}

        def at_head(module: nn.Module, arguments: tuple[Tensor, ...]) -> None:
            heard["head"] = arguments[0].flatten(1)

        def at_grid(module: nn.Module, arguments: Any, output: Tensor) -> Tensor | None:
            heard["grid"] = output
            return self._with_each_cell_alone(output) if carry else None

        with self._listening, ExitStack() as hooks:
            head, grid = map(self.network.get_submodule, (self.anatomy.head, self.anatomy.grid))
            hooks.enter_context(head.register_forward_pre_hook(at_head))
            hooks.enter_context(grid.register_forward_hook(at_grid))
            self.network(inputs)
        return heard["head"], heard["grid"]

    def _with_each_cell_alone(self, output: Tensor) -> Tensor:
        """One image's grid, and after it a grid filled with each of its cells."""
        layout = self.anatomy.layout
        cells = _coarse(as_grid(output, layout)).flatten(0, 2)
        shape = {"channels-first": (-1, 1, 1), "channels-last": (1, 1, -1), "sequence": (1, -1)}
        filled = cells.reshape(len(cells), *shape[layout]).expand(-1, *output.shape[1:])
        return torch.cat([output, filled])

    def _crop_cells(self, inputs: Tensor) -> Tensor:
        size = inputs.shape[-1]
        side = round(_CROP_SHARE * size)
        centres = ((step + 0.5) * size / _CROP_GRID for step in range(_CROP_GRID))
        starts = [min(max(0, round(centre - side / 2)), size - side) for centre in centres]
        crops = (inputs[..., y : y + side, x : x + side] for y in starts for x in starts)
        rows = [self.pooled(resize(crop, size)) for crop in crops]
        return as_grid(torch.stack(rows, dim=1), "sequence")


def _coarse(cells: Tensor) -> Tensor:
    """A fine grid is averaged down: in even blocks where it divides, which keeps its mean."""
    if (fine := cells.shape[1]) <= MAX_GRID:
        return cells
    side = next((side for side in range(MAX_GRID, 5, -1) if fine % side == 0), 14)
    return nn.functional.adaptive_avg_pool2d(cells.permute(0, 3, 1, 2), side).permute(0, 2, 3, 1)
