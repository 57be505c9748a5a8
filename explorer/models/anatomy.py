"""Where a network's head and feature grid are. Importable without torch."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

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
