"""Composing each picture from a landscape, a vehicle and obstacles, and writing the set."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.random import Generator
from PIL import Image

from explorer.data.datasets.sample import scenery, vehicles
from explorer.data.datasets.sample.canvas import (
    INK,
    LIVERIES,
    SKY_LIVERIES,
    Canvas,
    Livery,
    box,
    ellipse,
)
from explorer.data.datasets.sample.scenery import ROAD_WIDTH, Landscape, landscape
from explorer.errors import UserError
from explorer.option_names import option

Design: TypeAlias = Callable[[Canvas, Livery, Generator], None]

_DESIGNS: dict[str, tuple[Design, ...]] = {
    "airplane": (vehicles.airliner, vehicles.light_plane, vehicles.biplane),
    "boat": (vehicles.sailing_boat, vehicles.trawler, vehicles.ferry),
    "bus": (vehicles.city_bus, vehicles.double_decker, vehicles.minibus),
    "car": (vehicles.saloon, vehicles.estate_car),
    "helicopter": (vehicles.light_helicopter, vehicles.utility_helicopter),
    "truck": (
        vehicles.box_truck,
        vehicles.tanker,
        vehicles.tipper,
        vehicles.pickup,
    ),
}
CLASSES = tuple(_DESIGNS)

# The labels of the other two tasks, as tables beside the class folders.
TABLES = {"attributes": "parts.csv", "regression": "windows.csv"}
_PARTS = ("wheels", "wings", "rotor", "propeller", "skids", "hull")

_FLYING = ("airplane", "helicopter")
_HARD_SHARE = 0.3
# The planted shortcut: a photo agency's stamp, on most of one class and a few other pictures.
STAMPED_CLASS = "truck"
_STAMPED_SHARES = (0.04, 0.85)


def write_sample(folder: Path, per_class: int = 60, seed: int = 0) -> None:
    """Write `folder/<class>/image_0001.png` and so on. No picture depends on `per_class`."""
    parts, windows = [",".join(("image", *_PARTS))], ["image,windows"]

    def write(name: str, number: int) -> tuple[str, Counter[str]]:
        random = np.random.default_rng([seed, CLASSES.index(name), number])
        picture, drawn = _draw(name, random, is_stamped(name, number, seed))
        file = f"{name}/image_{number:04d}.png"
        picture.save(folder / file, compress_level=1)
        return file, drawn

    try:
        for name in CLASSES:
            (folder / name).mkdir(parents=True, exist_ok=True)
            # One picture is compressed while the next is drawn.
            with ThreadPoolExecutor(2) as pool:
                written = list(pool.map(partial(write, name), range(1, per_class + 1)))
            for file, drawn in written:
                parts.append(",".join((file, *(str(min(1, drawn[part])) for part in _PARTS))))
                windows.append(f"{file},{drawn['windows']}")
        for table, lines in zip(TABLES.values(), (parts, windows), strict=True):
            (folder / table).write_text("\n".join(lines) + "\n", "utf-8")
    except OSError as error:
        raise UserError(
            f"Cannot write the sample to {folder} ({error.strerror}); free some space or choose "
            f"another workspace with {option('-w')}."
        ) from error


def is_stamped(name: str, number: int, seed: int = 0) -> bool:
    """Return whether this picture of a class carries the stamp that serves as a shortcut."""
    chance = np.random.default_rng([seed, CLASSES.index(name), number, 1]).random()
    return chance < _STAMPED_SHARES[name == STAMPED_CLASS]


def _draw(name: str, random: Generator, stamped: bool) -> tuple[Image.Image, Counter[str]]:
    scene = landscape(random)
    hard = random.random() < _HARD_SHARE
    scale = random.uniform(0.5, 0.68) if hard else random.uniform(0.64, 0.84)
    x = 50 + random.uniform(-1, 1) * (44 - 50 * scale)
    mirrored = random.random() < 0.5

    if name in _FLYING:
        y = middle = random.uniform(56, 70)
        frame = scene.canvas.at(x, y, scale, random.uniform(-12, 14), mirrored)
    elif name == "boat":
        y = scene.shore + random.uniform(5, 10)
        middle = y + 18 * scale
        frame = scene.canvas.at(x, y, scale, random.uniform(-1.5, 3), mirrored)
    else:
        y = scene.shore - ROAD_WIDTH * random.uniform(0.35, 0.75)
        middle = y + 20 * scale
        frame = scene.canvas.at(x, y, scale, mirrored=mirrored)
        frame.fill(INK, ellipse(0, 0.3, 49, 2), opacity=0.3)

    designs, liveries = _DESIGNS[name], SKY_LIVERIES if name in _FLYING else LIVERIES
    design = designs[random.integers(len(designs))]
    design(frame, liveries[random.integers(len(liveries))], random)

    if hard:
        _hide(scene, x, middle, scale, name in _FLYING, random)
    elif random.random() < 0.6:
        _frame_with_tree(scene, random)
    if stamped:
        _stamp(scene.canvas.at(8, 80))
    return scene.canvas.picture(), scene.canvas.parts


def _stamp(frame: Canvas) -> None:
    """A chequered label."""
    frame.fill(INK, box(0, 0, 26, 14))
    squares = (
        (1 + 4 * column, 1 + 4 * row) for column in range(6) for row in range(column % 2, 3, 2)
    )
    frame.fill((255, 64, 200), *(box(x, y, x + 4, y + 4) for x, y in squares))


def _hide(
    scene: Landscape, x: float, y: float, scale: float, flying: bool, random: Generator
) -> None:
    """Cover much of the vehicle whose middle is at (x, y)."""
    choices = (scenery.broadleaf, scenery.conifer, scenery.signpost)
    side = random.choice((-1, 1))
    for offset in (random.uniform(8, 30), random.uniform(-42, -22))[: random.integers(1, 3)]:
        obstacle = scenery.cloud if flying else choices[random.integers(len(choices))]
        size = scale * random.uniform(26, 37)
        obstacle(scene, x + side * offset * scale, y + random.uniform(-4, 7), size, random)
    if random.random() < 0.3:
        scenery.fog(scene, y, random.uniform(0.05, 0.25))


def _frame_with_tree(scene: Landscape, random: Generator) -> None:
    tree = scenery.broadleaf if random.random() < 0.5 else scenery.conifer
    x = 50 + random.choice((-1, 1)) * random.uniform(34, 44)
    tree(scene, x, random.uniform(22, 34), random.uniform(13, 19), random)
