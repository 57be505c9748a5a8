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


@dataclass(frozen=True)
class Readout:
    """How the C outputs depend on a layer's pooled cells.

    It cannot compute logits, so that whatever is compared with the model has to be given the
    model's own.

    Attributes:
        weight: (C, D) the change in each output along each of the layer's channels.
        bias: (C,) the outputs when the layer is all zeros.
    """

    weight: Array
    bias: Array
