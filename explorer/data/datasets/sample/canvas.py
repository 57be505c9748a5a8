"""Filling shapes on a square 100 units wide, with y upwards."""

import cmath
import math
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
from PIL import Image, ImageChops, ImageDraw

from explorer.arrays import Array
from explorer.data.datasets.sample.colours import Colour
from explorer.data.datasets.sample.shapes import Shape

SIZE = 256
_SUPERSAMPLING = 3  # Pillow's polygons are not anti-aliased
_PIXELS = SIZE * _SUPERSAMPLING


@dataclass(frozen=True)
class Canvas:
    """A picture, and the frame of reference that shapes are given in.

    `parts` counts what has been drawn in any frame, which gives the picture its labels.
    """

    _image: Image.Image
    _origin: complex = 0
    _unit: complex = _PIXELS / 100
    _mirrored: bool = False
    parts: Counter[str] = field(default_factory=Counter)

    @classmethod
    def graded(cls, top: Colour, bottom: Colour, level: float) -> "Canvas":
        """A blank picture that fades from `top` to `bottom`, reached at height `level`."""
        shares = np.linspace(0, 100 / (100 - level), _PIXELS).clip(0, 1)[:, None, None]
        column = np.array(top) * (1 - shares) + np.array(bottom) * shares
        strip = Image.fromarray(column.round().astype(np.uint8))
        return cls(strip.resize((_PIXELS, _PIXELS), Image.Resampling.NEAREST))

    def at(
        self, x: float, y: float, scale: float = 1, degrees: float = 0, mirrored: bool = False
    ) -> "Canvas":
        """The same picture, in a frame that is moved, scaled, mirrored and then turned."""
        angle = math.radians(-degrees if self._mirrored != mirrored else degrees)
        return replace(
            self,
            _origin=self._origin + self._unit * complex(-x if self._mirrored else x, y),
            _unit=self._unit * cmath.rect(scale, angle),
            _mirrored=self._mirrored != mirrored,
        )

    def fill(self, colour: Colour, *shapes: Shape, opacity: float = 1) -> None:
        draw = ImageDraw.Draw(self._image, "RGBA" if opacity < 1 else "RGB")
        for shape in shapes:
            draw.polygon(_flat(self._in_pixels(shape)), (*colour, round(255 * opacity)))

    def fill_within(self, outline: Shape, colour: Colour, *shapes: Shape) -> None:
        """Fill only what lies inside `outline`, as paint on a body does."""
        edge = self._in_pixels(outline)
        left, top = math.floor(edge.real.min()), math.floor(edge.imag.min())
        size = math.ceil(edge.real.max()) - left + 1, math.ceil(edge.imag.max()) - top + 1
        inside, painted = Image.new("1", size), Image.new("1", size)
        ImageDraw.Draw(inside).polygon(_flat(edge - complex(left, top)), 1)
        for shape in shapes:
            ImageDraw.Draw(painted).polygon(_flat(self._in_pixels(shape) - complex(left, top)), 1)
        self._image.paste(colour, (left, top), ImageChops.logical_and(inside, painted))

    def picture(self) -> Image.Image:
        return self._image.reduce(_SUPERSAMPLING)

    def _in_pixels(self, shape: Shape) -> Array:
        placed = self._origin + self._unit * (-shape.conj() if self._mirrored else shape)
        return (placed.conj() + 1j * _PIXELS).round()


def _flat(points: Array) -> list[float]:
    coordinates: list[float] = points.view(np.float64).tolist()
    return coordinates
