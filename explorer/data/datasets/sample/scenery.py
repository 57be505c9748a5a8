"""The landscape behind a vehicle, and the trees, clouds and fog that may hide it."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from explorer.data.datasets.sample.canvas import (
    AMBER,
    CREAM,
    NAVY,
    PALETTES,
    TEAL,
    WHITE,
    WOOD,
    Canvas,
    Colour,
    Palette,
    Shape,
    box,
    circle,
    mix,
    polygon,
    rod,
    rounded,
    shaded,
)

ROAD_WIDTH = 12
_FOOT = 5
_BARK = shaded(WOOD, 0.25)


@dataclass(frozen=True)
class Landscape:
    """A background, with water between the heights `horizon` and `shore`, and a road below."""

    canvas: Canvas
    palette: Palette
    horizon: float
    shore: float


def landscape(random: Generator) -> Landscape:
    """Return a random background."""
    palette = list(PALETTES.values())[random.integers(len(PALETTES))]
    shore = random.uniform(22, 29)
    horizon = shore + random.uniform(15, 21)
    canvas = Canvas.graded(palette.zenith, palette.haze, horizon + 5)
    _sky(canvas, palette, random)
    skyline = (_mountains, _hills, _city)[random.integers(3)]
    for haze, height in ((0.55, random.uniform(17, 26)), (0.15, random.uniform(8, 13))):
        skyline(canvas.at(0, horizon), mix(palette.hills, palette.haze, haze), height, random)
    _water(canvas, palette, horizon, shore, random)
    _road(canvas.at(0, shore), palette, random)
    return Landscape(canvas, palette, horizon, shore)


def puffs(random: Generator) -> list[Shape]:
    """Return a cloud or a bush, 40 units wide and about 18 high, on a flat base at y = 0."""
    left, middle, right = random.uniform((5.5, 8, 5), (7.5, 10, 7))
    return [
        rod((-16, 4), (16, 4), 8),
        circle(-9.5, left + 1, left),
        circle(random.uniform(-1, 2), middle + 0.5, middle),
        circle(10, right + 1, right),
    ]


def _sky(canvas: Canvas, palette: Palette, random: Generator) -> None:
    if random.random() < 0.65:
        x, y, radius = random.uniform((12, 66, 5), (88, 88, 8.5))
        canvas.fill(palette.sun, circle(x, y, radius * 1.55), opacity=0.25)
        canvas.fill(palette.sun, circle(x, y, radius))
    colour = mix(palette.cloud, palette.zenith, 0.22)
    for column in random.permutation(3)[: random.integers(1, 4)]:
        x, y, scale = random.uniform((5, 68, 0.35), (25, 89, 0.65))
        canvas.at(35 * column + x, y, scale).fill(colour, *puffs(random))


def _mountains(canvas: Canvas, colour: Colour, height: float, random: Generator) -> None:
    for x in random.permutation(np.arange(0, 101, 33)) + random.uniform(-10, 10, 4):
        top = height * random.uniform(0.7, 1.15)
        foot = 12 + top * 0.8
        canvas.fill(colour, polygon((x - foot, 0), (x, top), (x + foot, 0)))
        slope = polygon((x, top), (x + foot, 0), (x + foot * 0.25, 0), (x - 1, top * 0.55))
        canvas.fill(shaded(colour, 0.07), slope)


def _hills(canvas: Canvas, colour: Colour, height: float, random: Generator) -> None:
    phase, pitch = random.uniform((0, 0.06), (2 * np.pi, 0.11))
    xs = np.linspace(-1, 101, 60)
    ys = height * (0.6 + 0.28 * np.sin(pitch * xs + phase) + 0.1 * np.sin(0.17 * xs - phase))
    canvas.fill(colour, np.concatenate([xs + 1j * ys, polygon((101, 0), (-1, 0))]))


def _city(canvas: Canvas, colour: Colour, height: float, random: Generator) -> None:
    left = -2.0
    while left < 100:
        width, share = random.uniform((5, 0.35), (10, 1.1))
        right, top = left + width, height * share
        canvas.fill(colour, box(left, 0, right, top))
        if share > 0.9:
            canvas.fill(colour, box(left + 1.5, top, right - 1.5, top + 1.8))
        left = right + random.uniform(-0.5, 1.5)


def _water(
    canvas: Canvas, palette: Palette, horizon: float, shore: float, random: Generator
) -> None:
    canvas.fill(palette.water, box(0, shore, 100, horizon))
    canvas.fill(mix(palette.water, palette.haze, 0.4), box(0, horizon - 2, 100, horizon))
    ripples = [
        rod((x, y), (x + random.uniform(5, 14), y), 0.6)
        for x, y in zip(
            random.uniform(-5, 95, 6), np.linspace(shore + 3, horizon - 4, 6), strict=True
        )
    ]
    canvas.fill(mix(palette.water, WHITE, 0.45), *ripples)


def _road(canvas: Canvas, palette: Palette, random: Generator) -> None:
    canvas.fill(palette.verge, box(0, -40, 100, 1.5))
    canvas.fill(mix(palette.road, CREAM, 0.65), box(0, -ROAD_WIDTH - 0.8, 100, 0))
    canvas.fill(palette.road, box(0, -ROAD_WIDTH, 100, -0.8))
    y = -ROAD_WIDTH / 2
    dashes = [rod((x, y), (x + 8, y), 0.7) for x in np.arange(random.uniform(-18, 0), 100, 18)]
    canvas.fill(mix(palette.road, CREAM, 0.6), *dashes)
    crest = random.uniform(10, 90)
    bank = rounded((crest - 80, -32, 0), (crest, -ROAD_WIDTH + 1, 45), (crest + 80, -32, 0))
    canvas.fill(mix(palette.verge, palette.leaves, 0.25), bank)


def cloud(scene: Landscape, x: float, y: float, size: float, random: Generator) -> None:
    """Draw a cloud at (x, y)."""
    canvas = scene.canvas.at(x, y - size * 0.2, size / 20)
    outline = puffs(random)
    canvas.at(0, -1).fill(mix(scene.palette.cloud, scene.palette.zenith, 0.3), *outline)
    canvas.fill(scene.palette.cloud, *outline)


def broadleaf(scene: Landscape, x: float, y: float, size: float, random: Generator) -> None:
    """Draw a leafy tree at (x, y)."""
    leaves = scene.palette.leaves
    radius = size * 0.55
    y = max(y, _FOOT + radius + 9)
    _stem(scene, x, y, 1 + size * 0.07, _BARK, random)
    crown = scene.canvas.at(x, y, radius / 10, mirrored=random.random() < 0.5)
    crown.fill(shaded(leaves, 0.15), circle(-5, -3.5, 6.5), circle(5, -3, 7), circle(1, 4, 7.5))
    crown.fill(leaves, circle(-5.3, -2.3, 5.8), circle(0, 4.6, 6.6), circle(2, -1, 5.5))
    crown.fill(mix(leaves, CREAM, 0.16), circle(-1.8, 6.2, 3.2), circle(-6.8, -0.8, 2.2))


def conifer(scene: Landscape, x: float, y: float, size: float, random: Generator) -> None:
    """Draw a fir tree at (x, y)."""
    base, top = _FOOT + 6, y + size
    _stem(scene, x, y, 2.4, _BARK, random)
    for tier in range(3):
        bottom = base + (top - base) * tier * 0.25
        tip, reach = bottom + (top - base) * 0.5, (size * 0.5 + 5) * (1 - tier * 0.22)
        boughs = rounded((x - reach, bottom, 2), (x, tip, 1.5), (x + reach, bottom, 2))
        colour = mix(scene.palette.leaves, CREAM, tier * 0.06)
        scene.canvas.fill(colour, boughs)
        scene.canvas.fill_within(boughs, shaded(colour, 0.15), box(x, 0, x + 50, 120))


def signpost(scene: Landscape, x: float, y: float, size: float, random: Generator) -> None:
    """Draw a road sign at (x, y)."""
    _stem(scene, x, y, 1.5, shaded(scene.palette.road, 0.45), random)
    sign = scene.canvas.at(x, y, size / 24, mirrored=random.random() < 0.5)
    paint = (TEAL, NAVY, AMBER)[random.integers(3)]
    sign.fill(CREAM, box(-13, -9, 13, 9, 3))
    sign.fill(paint, box(-11.8, -7.8, 11.8, 7.8, 2.2))
    sign.fill(CREAM, rod((-6.5, 0), (3, 0), 2.8), polygon((1.5, 5), (8.5, 0), (1.5, -5)))


def fog(scene: Landscape, y: float, density: float) -> None:
    """Draw a veil over everything, thickest around the height `y`."""
    colour = mix(scene.palette.haze, scene.palette.cloud, 0.6)
    scene.canvas.fill(colour, box(0, 0, 100, 100), opacity=density)
    for depth in range(6, 24, 2):
        scene.canvas.fill(colour, box(0, y - depth, 100, y + depth), opacity=0.045)


def _stem(
    scene: Landscape, x: float, top: float, width: float, colour: Colour, random: Generator
) -> None:
    """A trunk or a pole, rising from a tuft on the verge."""
    scene.canvas.fill(colour, rod((x, _FOOT + 1), (x, top), width))
    tuft = mix(scene.palette.leaves, scene.palette.verge, 0.3)
    scene.canvas.at(x, _FOOT - 2, 0.26).fill(tuft, *puffs(random))
