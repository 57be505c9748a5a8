"""Where a network's head and feature grid are. Importable without torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

Cells: TypeAlias = Literal["averaged", "tokens", "token and mean", "pooled", "carried", "crops"]
Token: TypeAlias = Literal["class", "mean", "both"]
Layout: TypeAlias = Literal["channels-first", "channels-last", "sequence"]

_NOT_ADDITIVE = "Scores and bars are exact, but a heatmap does not add up to its bar."
HEATMAP_MEANINGS: dict[Cells, str] = {
    "averaged": "",
    "tokens": "This model's head reads a class token, so heatmaps show each concept's score on the "
    f"patch tokens beside it. {_NOT_ADDITIVE}",
    "token and mean": "This model's head reads the class token and the mean of the patch tokens "
    "side by side, so its embedding is twice as wide as the model. Heatmaps put each patch token "
    f"in both places. {_NOT_ADDITIVE}",
    "pooled": "This model pools its tokens by attention, so heatmaps show each concept's score on "
    f"each token, pooled on its own. {_NOT_ADDITIVE}",
    "carried": "A non-linear step comes before this model's head, so heatmaps show what the head "
    f"would read if the whole image were like that spot. {_NOT_ADDITIVE}",
    "crops": "No feature grid was found in this model, so heatmaps show each concept's score on "
    f"overlapping crops, each embedded on its own. {_NOT_ADDITIVE}",
}


@dataclass(frozen=True, kw_only=True)
class Anatomy:
    """Where a network's head and feature grid are, and how the two are related.

    Attributes:
        head, grid: Module names: the final linear layer, and where the cells come from.
        cells: How cells relate to the head's input h. It is their mean ("averaged"), a token
            beside them ("tokens") or both; or they are tokens "pooled" one by one by the module
            `pool`, the grid's places "carried" through the layers that follow, or embeddings of
            "crops".
        folded: Folding batch norm and putting channels last leave the output as it is.
        maskable: It is a plain ResNet, which layer masking can follow.
        second_head: A layer whose output is averaged with the head's. h is both their inputs.
        head_layout: The head is applied at every place of such a grid, and h is that grid's mean.
        sequence_grid: The rows and columns that a sequence's tokens make. Empty for a square.
        head_reads: h is the `head` module's input or, if the last step is no module, its output.
        product: The shape (C, D) of the last step's matrix, if `forward` multiplies by it
            directly. `head` is then a `ProductTap`, which is added to our copy of the network.
        unit_length: h is scaled to unit length first, as in a cosine head.
        token: h is taken from the grid's tokens, whatever the network's own head reads.
        takes_one: The network can run on a batch of one image.
        for_new_head: The input or h was chosen for a head that is trained here, and the network's
            own is set aside. Its cells are always averaged in a way that keeps their mean.
    """

    head: str
    grid: str
    layout: Layout
    cells: Cells
    folded: bool
    nonnegative: bool = False
    maskable: bool = False
    second_head: str = ""
    head_layout: Layout | None = None
    sequence_grid: Sequence[int] = ()
    head_reads: Literal["input", "output"] = "input"
    product: Sequence[int] = ()
    unit_length: bool = False
    pool: str = ""
    token: Token | None = None
    takes_one: bool = True
    for_new_head: bool = False

    @property
    def heads(self) -> list[str]:
        """Return the names of the one or two modules whose inputs make up h."""
        return [self.head, self.second_head] if self.second_head else [self.head]


# That of the networks which are trained here.
RESNET = Anatomy(
    head="fc",
    grid="layer4",
    layout="channels-first",
    cells="averaged",
    folded=True,
    nonnegative=True,
    maskable=True,
)
