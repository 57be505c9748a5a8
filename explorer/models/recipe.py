"""Which network is trained, and how. Importable without torch."""

from dataclasses import dataclass
from typing import Literal

RESNET50 = "resnet50.a1_in1k"
TINY = "tiny"


@dataclass(frozen=True)
class Recipe:
    """AdamW on a one-cycle schedule, with label smoothing and no augmentation.

    Attributes:
        trains: The new head alone, `layer4` with it, or the whole network.
        images_per_class: A cap, which also evens out the classes.
        balanced: After training, take the log of each class's relative count off its bias, so
            that the model has no leaning towards the larger classes.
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

    @property
    def name(self) -> str:
        return self.trains + ", balanced" * self.balanced


FINETUNE = Recipe("layer4", epochs=4, balanced=True)
HEAD_ONLY = Recipe("head", epochs=30, head_rate=1e-2)
FROM_SCRATCH = Recipe("all", epochs=15, batch_size=16, head_rate=1e-2, body_rate=1e-2)
