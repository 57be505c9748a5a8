"""Colours, shapes, and the canvas that they are drawn on."""

import cmath
import math
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageChops, ImageDraw

from explorer.arrays import Array

Colour: TypeAlias = tuple[int, int, int]
Shape: TypeAlias = Array
_CIRCLE = np.exp(2j * np.pi * np.arange(48) / 48)
_HALF_CIRCLE = np.exp(1j * np.pi * np.linspace(-0.5, 0.5, 9))
_STEPS = np.linspace(0, 1, 9)
_BEZIER = np.array([(1 - _STEPS) ** 2, 2 * _STEPS * (1 - _STEPS), _STEPS**2], dtype=complex)
SIZE = 256
_SUPERSAMPLING = 3  # Pillow's polygons are not anti-aliased
_PIXELS = SIZE * _SUPERSAMPLING


def _colours(codes: str) -> list[Colour]:
    return [(red, green, blue) for red, green, blue in map(bytes.fromhex, codes.split())]


INK, STEEL, GLASS, CREAM, WHITE = _colours("263049 B9C3D1 C4E7F2 FCF6EA FFFFFF")
CORAL, ORANGE, AMBER, TEAL, BLUE, NAVY, BERRY = _colours(
    "E85A4F F2843C F7B733 12908A 2F73C9 2E4A7D B8436B"
)
LAMP, WOOD = _colours("FFE9A3 8A5F4D")


def mix(colour: Colour, other: Colour, share: float) -> Colour:
    """Return the colour with this share of the other mixed in."""
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(colour, other, strict=True))
    return red, green, blue


def shaded(colour: Colour, share: float = 0.2) -> Colour:
    """Return a darker form of the colour."""
    return mix(colour, INK, share)


@dataclass(frozen=True)
class Palette:
    """The colours of a landscape in one light."""

    zenith: Colour
    haze: Colour
    sun: Colour
    cloud: Colour
    hills: Colour
    water: Colour
    road: Colour
    verge: Colour
    leaves: Colour


PALETTES = {
    "noon": Palette(*_colours("7CC3EA E0F3F6 FFF4C7 FFFFFF 74ABB0 72BEDA 707C94 94C78E 3F9173")),
    "dawn": Palette(*_colours("B4BDE8 FFE3D0 FFF8E6 FFF5EF 9A94C2 A4B9DE 77759A 9CBBA0 53897F")),
    "sunset": Palette(*_colours("F4A795 FFE5B4 FFF7DC FFF0DF B5839D E5AFA5 7C6988 A68399 6B5580")),
    "spring": Palette(*_colours("9DDBD6 F5F8DF FFFDF0 FFFFFF 7BB79B 83CBC8 74848F B3D38A 4E9D6C")),
    "autumn": Palette(*_colours("A9D3DC FDEFD0 FFFBEA FFFCF4 CDA27F 8FC2C6 837C86 E3C37F CF7A45")),
    "winter": Palette(*_colours("A5C4E4 EDF3FA FFFFFF FFFFFF 8BA5C8 9CC3DF 76839F EDF3F9 4B7F8A")),
    "dusk": Palette(*_colours("7D86C6 F3C6CC FFF1DC EEDFF0 7B76B0 9C9DD0 666891 6F8FA2 3F6479")),
}


@dataclass(frozen=True)
class Livery:
    """The colours that a vehicle is painted in."""

    body: Colour
    trim: Colour

    @property
    def glass(self) -> Colour:
        """Return a colour for windows that shows against the paint."""
        return mix(NAVY, BLUE, 0.25) if self.body in (CREAM, AMBER) else GLASS

    @property
    def fin(self) -> Colour:
        """Return the fin's colour, which is never cream, since that is lost against clouds."""
        return self.body if self.trim == CREAM else self.trim

    @property
    def wing(self) -> Colour:
        """Return the colour of the wings."""
        return shaded(self.body, 0.3)


LIVERIES = (
    Livery(CORAL, CREAM),
    Livery(ORANGE, CREAM),
    Livery(AMBER, NAVY),
    Livery(TEAL, CREAM),
    Livery(TEAL, AMBER),
    Livery(BLUE, CREAM),
    Livery(NAVY, AMBER),
    Livery(BERRY, CREAM),
    Livery(CREAM, CORAL),
    Livery(CREAM, TEAL),
)
SKY_LIVERIES = tuple(livery for livery in LIVERIES if livery.body != CREAM)


def polygon(*corners: tuple[float, float]) -> Shape:
    """Return the shape with these (x, y) corners."""
    return np.array([complex(x, y) for x, y in corners])


def rounded(*corners: tuple[float, float, float]) -> Shape:
    """Return a polygon of corners (x, y, reach), each curving from `reach` along its edges."""
    points = [complex(x, y) for x, y, _ in corners]
    controls = []
    for index, (point, (_, _, reach)) in enumerate(zip(points, corners, strict=True)):
        before, after = points[index - 1], points[(index + 1) % len(points)]
        controls.append((_towards(point, before, reach), point, _towards(point, after, reach)))
    return np.ravel(np.array(controls) @ _BEZIER)


def box(left: float, bottom: float, right: float, top: float, reach: float = 0) -> Shape:
    """Return a rectangle, whose corners are rounded by `reach`."""
    corners = (left, bottom), (right, bottom), (right, top), (left, top)
    return rounded(*((x, y, reach) for x, y in corners)) if reach else polygon(*corners)


def circle(x: float, y: float, radius: float) -> Shape:
    """Return a circle around (x, y)."""
    return complex(x, y) + radius * _CIRCLE


def ellipse(x: float, y: float, across: float, up: float) -> Shape:
    """Return an ellipse around (x, y), with these two radii."""
    return np.asarray(complex(x, y) + across * _CIRCLE.real + 1j * up * _CIRCLE.imag)


def rod(start: tuple[float, float], end: tuple[float, float], width: float) -> Shape:
    """Return a line with round ends."""
    first, last = complex(*start), complex(*end)
    cap = _HALF_CIRCLE * ((last - first) / abs(last - first) * width / 2)
    return np.concatenate([last + cap, first - cap])


def _towards(point: complex, neighbour: complex, reach: float) -> complex:
    edge = neighbour - point
    return point + edge * min(0.5, reach / abs(edge))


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
        """Return a canvas that fades from `top` to `bottom`, reached at height `level`."""
        shares = np.linspace(0, 100 / (100 - level), _PIXELS).clip(0, 1)[:, None, None]
        column = np.array(top) * (1 - shares) + np.array(bottom) * shares
        strip = Image.fromarray(column.round().astype(np.uint8))
        return cls(strip.resize((_PIXELS, _PIXELS), Image.Resampling.NEAREST))

    def at(
        self, x: float, y: float, scale: float = 1, degrees: float = 0, mirrored: bool = False
    ) -> "Canvas":
        """Return the same picture, in a frame that is moved, scaled, mirrored and turned."""
        angle = math.radians(-degrees if self._mirrored != mirrored else degrees)
        return replace(
            self,
            _origin=self._origin + self._unit * complex(-x if self._mirrored else x, y),
            _unit=self._unit * cmath.rect(scale, angle),
            _mirrored=self._mirrored != mirrored,
        )

    def fill(self, colour: Colour, *shapes: Shape, opacity: float = 1) -> None:
        """Fill these shapes with a colour."""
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
        """Return the finished picture."""
        return self._image.reduce(_SUPERSAMPLING)

    def _in_pixels(self, shape: Shape) -> Array:
        placed = self._origin + self._unit * (-shape.conj() if self._mirrored else shape)
        return (placed.conj() + 1j * _PIXELS).round()


def _flat(points: Array) -> list[float]:
    coordinates: list[float] = points.view(np.float64).tolist()
    return coordinates
