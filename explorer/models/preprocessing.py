"""From a photo to a network's input. Importable without torch."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self, TypeAlias

import numpy as np
from PIL import Image

from explorer.arrays import Array
from explorer.data.decoding.framing import Framing, Size
from explorer.errors import UserError

# From a photo to (channels, H, W) numbers.
Prepare: TypeAlias = Callable[[Image.Image], Array]
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_PROBES = 4


@dataclass(frozen=True, kw_only=True)
class Preprocessing:
    """The steps from a photo to a network's input: its `framing`, scaling to [0, 1], and
    standardising by channel.

    Attributes:
        mean, std: A number for each of the network's one or three channels.
        bgr: The network takes blue first.
        exact: If not, only the user's own transform gives the network's input.
        origin: Where all this came from, as a phrase.
    """

    framing: Framing = field(default_factory=Framing)
    mean: Sequence[float] = IMAGENET_MEAN
    std: Sequence[float] = IMAGENET_STD
    bgr: bool = False
    exact: bool = True
    origin: str = field(default="", compare=False)

    def __post_init__(self) -> None:
        if len(self.mean) not in (1, 3) or len(self.std) != len(self.mean):
            raise UserError("The mean and std need three numbers each, or one.")
        if not all(map(math.isfinite, (*self.mean, *self.std))) or min(self.std) <= 0:
            raise UserError("The mean and std must be finite, and the std above zero.")

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        """Read it from a manifest."""
        stored = content["framing"]
        sizes = {name: Size(*stored[name]) for name in ("size", "resize")}
        framing = Framing(**stored | sizes | {"border": tuple(stored["border"])})
        levels = {name: tuple(content[name]) for name in ("mean", "std")}
        return cls(**{**content, **levels, "framing": framing})

    @property
    def identity(self) -> dict[str, Any]:
        """Return all that the network's input depends on, for a key."""
        return {
            name: value for name, value in asdict(self).items() if name not in ("origin", "exact")
        }

    @property
    def channels(self) -> int:
        """Return the number of channels that the network takes, which is one or three."""
        return len(self.mean)

    def levels(self, inputs: Array) -> Array:
        """Return the (H, W, 3) levels that are standardised to these (channels, H, W) inputs."""
        levels = (inputs.transpose(1, 2, 0) * self.std + self.mean) * 255
        flipped = levels[..., ::-1] if self.bgr else levels
        return np.broadcast_to(flipped, (*levels.shape[:2], 3)).astype(np.float32)

    def describe(self) -> str:
        """Return the steps and where they came from, as one line to follow "Preprocessing: "."""
        steps = [self.framing.describe()]
        if self.bgr:
            steps.append("blue first")
        mean, std = (", ".join(f"{n:.4g}" for n in levels) for levels in (self.mean, self.std))
        text = ", ".join(steps) + (f"; mean {mean}; std {std}" if self.exact else "")
        return f"{text} ({self.origin})" if self.origin else text


BUILT_IN = Preprocessing()


def probe_photos(size: Size) -> list[Image.Image]:
    """Return blurs of colour, which are the same on every machine."""
    # Unlike the newer generators', this stream is frozen.
    colours = np.random.RandomState(0).randint(0, 256, (_PROBES, 8, 8, 3)).astype(np.uint8)
    sides, smooth = (3 * size.width // 2, 5 * size.height // 4), Image.Resampling.BILINEAR
    return [Image.fromarray(each).resize(sides, smooth) for each in colours]
