"""What stands between the viewer and the vehicle, so that a classifier has hard cases."""

from numpy.random import Generator

from explorer.data.datasets.sample.colours import (
    AMBER,
    CREAM,
    NAVY,
    TEAL,
    WOOD,
    Colour,
    mix,
    shaded,
)
from explorer.data.datasets.sample.scenery import Landscape, puffs
from explorer.data.datasets.sample.shapes import box, circle, polygon, rod, rounded

_FOOT = 5
_BARK = shaded(WOOD, 0.25)


def cloud(scene: Landscape, x: float, y: float, size: float, random: Generator) -> None:
    canvas = scene.canvas.at(x, y - size * 0.2, size / 20)
    outline = puffs(random)
    canvas.at(0, -1).fill(mix(scene.palette.cloud, scene.palette.zenith, 0.3), *outline)
    canvas.fill(scene.palette.cloud, *outline)


def broadleaf(scene: Landscape, x: float, y: float, size: float, random: Generator) -> None:
    leaves = scene.palette.leaves
    radius = size * 0.55
    y = max(y, _FOOT + radius + 9)
    _stem(scene, x, y, 1 + size * 0.07, _BARK, random)
    crown = scene.canvas.at(x, y, radius / 10, mirrored=random.random() < 0.5)
    crown.fill(shaded(leaves, 0.15), circle(-5, -3.5, 6.5), circle(5, -3, 7), circle(1, 4, 7.5))
    crown.fill(leaves, circle(-5.3, -2.3, 5.8), circle(0, 4.6, 6.6), circle(2, -1, 5.5))
    crown.fill(mix(leaves, CREAM, 0.16), circle(-1.8, 6.2, 3.2), circle(-6.8, -0.8, 2.2))


def conifer(scene: Landscape, x: float, y: float, size: float, random: Generator) -> None:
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
    _stem(scene, x, y, 1.5, shaded(scene.palette.road, 0.45), random)
    sign = scene.canvas.at(x, y, size / 24, mirrored=random.random() < 0.5)
    paint = (TEAL, NAVY, AMBER)[random.integers(3)]
    sign.fill(CREAM, box(-13, -9, 13, 9, 3))
    sign.fill(paint, box(-11.8, -7.8, 11.8, 7.8, 2.2))
    sign.fill(CREAM, rod((-6.5, 0), (3, 0), 2.8), polygon((1.5, 5), (8.5, 0), (1.5, -5)))


def fog(scene: Landscape, y: float, density: float) -> None:
    """A veil over everything, thickest around the height `y`."""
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
