"""Where cells come from, and what takes them to the outputs. Importable without torch."""

from dataclasses import dataclass

from explorer.arrays import Array

LAST_LAYER = "last"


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
