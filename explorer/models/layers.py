"""The layers that cells come from, and what takes them to the outputs. Importable without torch."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from difflib import get_close_matches
from typing import Any, Self

import numpy as np

from explorer.arrays import Array
from explorer.errors import UserError
from explorer.models.inspection.anatomy import Layout

LAST_LAYER = "last"
CELLS_AN_IMAGE = 64
_SUGGESTED = 4


@dataclass(frozen=True, kw_only=True)
class Layer:
    """A feature space: each cell holds `width` numbers, none below zero if `nonnegative`."""

    name: str = LAST_LAYER
    width: int
    nonnegative: bool = True

    def sample(self, cells: Array, seed: int) -> Array | None:
        """Return (n, D) cells of a class to find concepts in, or None to take them all."""
        return None

    def on_grid(self, values: Array) -> Array:
        """Return the (..., G, H, K) values of those cells that have a place in the picture."""
        return values

    @property
    def patch_share(self) -> float:
        """Return how wide a patch is at this layer, as a share of its usual side."""
        return 1


@dataclass(frozen=True)
class Readout:
    """A linear account of how the C outputs depend on a layer's pooled cells.

    It cannot compute logits, so that whatever is compared with the model has to be given the
    model's own.

    Attributes:
        weight: (C, D) the change in each output along each of the layer's channels.
        bias: (C,) the outputs when the layer is all zeros.
    """

    weight: Array
    bias: Array


@dataclass(frozen=True, kw_only=True)
class InnerLayer(Layer):
    """A module whose output is a grid, and holds all that the later layers know of the image.

    Its P cells are (..., P, D): first any `leading` tokens, such as a class token, which have no
    place in the picture, and then the grid row by row.

    Attributes:
        aliases: Other modules that return the very same tensor.
        grid: Its rows and columns.
        depth: The share of the network's multiplications that come before it.
        blank_images: How many blank images the network is given while it goes on from stored
            cells. None if it needs one for each.
    """

    aliases: Sequence[str] = ()
    layout: Layout
    grid: Sequence[int]
    leading: int = 0
    depth: float
    blank_images: int | None = 0

    @property
    def cell_count(self) -> int:
        """Return the number P of cells, with any leading tokens."""
        return self.leading + math.prod(self.grid)

    @property
    def shape_text(self) -> str:
        """Return the rows, columns and width as text, such as "14 × 14 × 1024"."""
        return f"{self.grid[0]} × {self.grid[1]} × {self.width}"

    @property
    def patch_share(self) -> float:
        """Return a patch's share of its usual side, which is less on a finer grid."""
        return float(np.clip((7 / max(self.grid)) ** 0.5, 0.4, 1))

    def sample(self, cells: Array, seed: int) -> Array:
        """Return (n, D) cells drawn from each image's in (N, P, D)."""
        # Leading tokens are always kept: they are few, and may be all that the head reads.
        random, places = np.random.default_rng(seed), np.arange(self.leading, self.cell_count)
        drawn = [
            [*range(self.leading), *random.permutation(places)[:CELLS_AN_IMAGE]] for _ in cells
        ]
        return cells[np.arange(len(cells))[:, None], drawn].reshape(-1, self.width)

    def on_grid(self, values: Array) -> Array:
        """Return the (..., G, H, K) values of those cells among (..., P, K) that have a place."""
        shape = (*values.shape[:-2], *self.grid, values.shape[-1])
        return values[..., self.leading :, :].reshape(shape)


@dataclass(frozen=True)
class InnerLayers:
    """A network's `usable` layers, from input to head, and its other modules by why they aren't."""

    usable: Sequence[InnerLayer]
    refused: Mapping[str, Sequence[str]]

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        """Read what `to_json` wrote."""
        return cls([InnerLayer(**layer) for layer in content["usable"]], content["refused"])

    def to_json(self) -> dict[str, Any]:
        """Return the layers as plain data."""
        return asdict(self)

    def named(self, name: str) -> InnerLayer:
        """Return the layer of this name or alias, or refuse, saying why and listing the rest."""
        name = name.strip()
        for layer in self.usable:
            if name == layer.name or name in layer.aliases:
                return layer
        names = [layer.name for layer in self.usable]
        choices = f"choose from {', '.join(names)}" if names else "it has no usable layer"
        for reason, modules in self.refused.items():
            if name in modules:
                raise UserError(f"The layer {name!r} can't be used, since {reason}; {choices}.")
        guesses = get_close_matches(name, names, n=1)
        guess = f" (did you mean {guesses[0]!r}?)" if guesses else ""
        raise UserError(f"The model has no layer {name!r}{guess}; {choices}.")

    def suggested(self) -> list[InnerLayer]:
        """Return a few layers that are evenly spread over the later part of the network."""
        if not self.usable:
            return []
        places = np.linspace(0.4, 1, _SUGGESTED) * (len(self.usable) - 1)
        return [self.usable[place] for place in np.unique(places.round().astype(int))]

    def for_tracing(self) -> InnerLayer | None:
        """Return the last layer with a finer grid than the final one's, or else the one two thirds
        of the way through."""
        if not self.usable:
            return None
        final = self.usable[-1]
        finer = [layer for layer in self.usable if layer.cell_count > final.cell_count + 8]
        if finer and finer[-1].depth > 0.5:
            return finer[-1]
        return min(self.usable, key=lambda layer: abs(layer.depth - 2 / 3))
