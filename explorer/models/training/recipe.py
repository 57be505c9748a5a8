"""Which network is trained, and how. Importable without torch."""

from dataclasses import dataclass

RESNET50 = "resnet50.a1_in1k"
TINY = "tiny"
# The Caltech-101 model: RESNET50, trained by the recipe PAPER.
PAPER_MODEL = "paper-recipe"


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The settings of a training run: AdamW on a one-cycle schedule, with label smoothing and no
    augmentation.

    Attributes:
        trains: "head" for the head alone, "all", or the name of the lowest layer that is trained.
        images_per_class: A cap, which also evens out the classes.
        balanced: After training, take the log of each class's relative count off its bias, so
            that the model has no leaning towards the larger classes.
        updates_statistics: Trained layers run in training mode, so batch norm learns anew.
    """

    trains: str
    epochs: int
    images_per_class: int = 60
    batch_size: int = 32
    head_rate: float = 2e-3
    body_rate: float = 1e-3
    weight_decay: float = 0.05
    label_smoothing: float = 0.1
    balanced: bool = False
    updates_statistics: bool = True

    @property
    def resnet_cut(self) -> str:
        """Return the ResNet layer whose input is kept while training, or "" for the pixels."""
        return {"head": "layer4", "all": ""}.get(self.trains, self.trains)


# The cap is the largest class's size, so every training image is used.
PAPER = Recipe(trains="layer3", epochs=5, images_per_class=800, head_rate=7e-4, body_rate=7e-4)
# For a user's network, whose lowest trained layer is found later. Its head is already good, and
# its images may be few, so the steps are small and batch norm keeps its statistics.
UPPER_LAYERS = Recipe(
    trains="",
    epochs=5,
    images_per_class=200,
    batch_size=16,
    head_rate=1e-4,
    body_rate=1e-4,
    updates_statistics=False,
)
HEAD_ONLY = Recipe(trains="head", epochs=30, head_rate=1e-2)
FROM_SCRATCH = Recipe(trains="all", epochs=15, batch_size=16, head_rate=1e-2, body_rate=1e-2)
