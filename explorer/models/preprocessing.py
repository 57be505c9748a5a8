"""From a photo to a network's input. Importable without torch."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from explorer.data.decoding.framing import Framing, Size
from explorer.errors import UserError

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True, kw_only=True)
class Preprocessing:
    """The `framing`'s pixels are scaled to [0, 1], and standardised by channel.

    Attributes:
        mean, std: A number for each of the network's one or three channels.
        bgr: The network takes blue first.
        origin: Where all this came from, as a phrase.
    """

    framing: Framing = field(default_factory=Framing)
    mean: Sequence[float] = IMAGENET_MEAN
    std: Sequence[float] = IMAGENET_STD
    bgr: bool = False
    origin: str = field(default="", compare=False)

    def __post_init__(self) -> None:
        if len(self.mean) not in (1, 3) or len(self.std) != len(self.mean):
            raise UserError("The mean and std need three numbers each, or one.")
        if not all(map(math.isfinite, (*self.mean, *self.std))) or min(self.std) <= 0:
            raise UserError("The mean and std must be finite, and the std above zero.")

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        stored = content["framing"]
        sizes = {name: Size(*stored[name]) for name in ("size", "resize")}
        framing = Framing(**stored | sizes | {"border": tuple(stored["border"])})
        levels = {name: tuple(content[name]) for name in ("mean", "std")}
        return cls(**{**content, **levels, "framing": framing})

    @property
    def identity(self) -> dict[str, Any]:
        """All that the network's input depends on, for a key."""
        return {name: value for name, value in asdict(self).items() if name != "origin"}

    @property
    def channels(self) -> int:
        return len(self.mean)

    def describe(self) -> str:
        """The steps and where they came from, as one line to follow "Preprocessing: "."""
        steps = [self.framing.describe()]
        if self.bgr:
            steps.append("blue first")
        mean, std = (", ".join(f"{n:.4g}" for n in levels) for levels in (self.mean, self.std))
        text = f"{', '.join(steps)}; mean {mean}; std {std}"
        return f"{text} ({self.origin})" if self.origin else text


BUILT_IN = Preprocessing()
