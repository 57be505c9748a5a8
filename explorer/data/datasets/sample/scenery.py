"""The landscape. Each has sky, water and a road, so that any vehicle can appear in any."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from explorer.data.datasets.sample.canvas import Canvas
from explorer.data.datasets.sample.colours import (
    CREAM,
    PALETTES,
    WHITE,
    Colour,
    Palette,
    mix,
    shaded,
)
from explorer.data.datasets.sample.shapes import Shape, box, circle, polygon, rod, rounded

ROAD_WIDTH = 12


@dataclass(frozen=True)
class Landscape:
    """Water lies between the heights `horizon` and `shore`, with the road just below it."""

    canvas: Canvas
    palette: Palette
    horizon: float
    shore: float


def landscape(random: Generator) -> Landscape:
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
    """A cloud or a bush, 40 units wide and about 18 high, on a flat base at y = 0."""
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
