"""Where a network's head and feature grid are, and what it is fed. Importable without torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from explorer.data.images import VIEW_SIZE
from explorer.errors import UserError

Cells: TypeAlias = Literal["averaged", "tokens", "carried", "crops"]
Layout: TypeAlias = Literal["channels-first", "channels-last", "sequence"]

_NOT_ADDITIVE = "Scores and bars are exact, but a heatmap does not add up to its bar."
HEATMAP_MEANINGS: dict[Cells, str] = {
    "averaged": "",
    "tokens": "This model's head reads a class token, so heatmaps show each concept's score on the "
    f"patch tokens beside it. {_NOT_ADDITIVE}",
    "carried": "A non-linear step comes before this model's head, so heatmaps show what the head "
    f"would read if the whole image were like that spot. {_NOT_ADDITIVE}",
    "crops": "No feature grid was found in this model, so heatmaps show each concept's score on "
    f"overlapping crops, each embedded on its own. {_NOT_ADDITIVE}",
}


@dataclass(frozen=True)
class Preprocessing:
    """The 224 px view is resized to `size`, scaled to [0, 1], and standardised by channel."""

    size: int = VIEW_SIZE
    mean: Sequence[float] = (0.485, 0.456, 0.406)
    std: Sequence[float] = (0.229, 0.224, 0.225)

    def __post_init__(self) -> None:
        if not 8 <= self.size <= 1024:
            raise UserError(f"The input size is {self.size}; give one from 8 to 1024 pixels.")
        if len(self.mean) != 3 or len(self.std) != 3 or min(self.std) <= 0:
            raise UserError("The mean and std need three numbers each, and the std above zero.")


@dataclass(frozen=True)
class Anatomy:
    """What `dissect` found.

    Attributes:
        head, grid: Module names: the final linear layer, and where the cells come from.
        cells: How cells relate to the head's input h. It is their mean ("averaged") or a token
            beside them ("tokens"); or they are the grid's places "carried" through the layers
            that follow, or embeddings of "crops".
        folded: Folding batch norm and putting channels last leave the output as it is.
        maskable: It is a plain ResNet, which layer masking can follow.
    """

    head: str
    grid: str
    layout: Layout
    cells: Cells
    folded: bool
    nonnegative: bool = False
    maskable: bool = False
