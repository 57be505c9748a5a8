"""Which network is trained, and how. Importable without torch."""

from dataclasses import dataclass
from typing import Literal

RESNET50 = "resnet50.a1_in1k"
TINY = "tiny"


@dataclass(frozen=True)
class Recipe:
    """AdamW on a one-cycle schedule, with label smoothing.

    Attributes:
        trains: The new head alone, `layer4` with it, or the whole network.
        images_per_class: A cap, which also evens out the classes.
        balanced: Add the log of each class's count to its logit while training, so that the
            model comes out with no leaning towards the larger classes.
        window: If set, each step trains on a random square of this side in the 14 x 14 trunk
            maps, which stands in for a random crop of the photo.
    """

    trains: Literal["head", "layer4", "all"]
    epochs: int
    images_per_class: int = 60
    batch_size: int = 32
    head_rate: float = 2e-3
    body_rate: float = 1e-3
    weight_decay: float = 0.05
    label_smoothing: float = 0.1
    balanced: bool = False
    window: int | None = None

    @property
    def name(self) -> str:
        return self.trains + ", balanced" * self.balanced + ", on windows" * bool(self.window)


FINETUNE = Recipe("layer4", epochs=4)
FINETUNE_ON_WINDOWS = Recipe("layer4", epochs=4, balanced=True, window=12)
HEAD_ONLY = Recipe("head", epochs=30, head_rate=1e-2)
FROM_SCRATCH = Recipe("all", epochs=15, batch_size=16, head_rate=1e-2, body_rate=1e-2)
