"""Three kinds of mark, and a small labelled folder of Caltech-101 with one planted in a class."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont, ImageOps

SIDE = 224
MARKED_SHARE = 0.9

# Draws on a transparent layer.
Mark: TypeAlias = Callable[[ImageDraw.ImageDraw, Generator], None]


def text(draw: ImageDraw.ImageDraw, random: Generator) -> None:
    """A caption box, always at the bottom left."""
    draw.rectangle((6, 186, 96, 216), fill="white", outline="black")
    draw.text((12, 190), "(c) FOTO", fill="black", font=ImageFont.load_default(19))


def sticker(draw: ImageDraw.ImageDraw, random: Generator) -> None:
    """Coloured rings, anywhere."""
    centre = tuple(random.uniform(28, SIDE - 28, 2))
    for radius, colour in ((24, "red"), (17, "yellow"), (10, "blue")):
        draw.circle(centre, radius, fill=colour)


def stripes(draw: ImageDraw.ImageDraw, random: Generator) -> None:
    """A half-transparent striped band along the top edge."""
    for left in range(-24, SIDE, 16):
        corners = [(left, 0), (left + 8, 0), (left + 32, 24), (left + 24, 24)]
        draw.polygon(corners, fill=(255, 0, 255, 128))


MARKS: dict[str, Mark] = {"text": text, "sticker": sticker, "stripes": stripes}


def marked(photo: Image.Image, mark: Mark, random: Generator) -> tuple[Image.Image, np.ndarray]:
    """The photo with the mark, and the (SIDE, SIDE) mask of the pixels that it covers."""
    layer = Image.new("RGBA", photo.size)
    mark(ImageDraw.Draw(layer), random)
    combined = Image.alpha_composite(photo.convert("RGBA"), layer).convert("RGB")
    return combined, np.asarray(layer)[..., 3] > 0


def write_folder(
    caltech: Path, folder: Path, classes: Sequence[str], count: int, mark: Mark | None
) -> dict[str, np.ndarray]:
    """Write `count` training and `count` clean test photos a class. Returns the masks, by name.

    Most of the first class's training photos get the mark.
    """
    masks, placing = {}, np.random.default_rng(1)
    for name in classes:
        files = sorted((caltech / name).glob("*.jpg"))
        for place, index in enumerate(
            np.random.default_rng(0).permutation(len(files))[: 2 * count]
        ):
            photo = ImageOps.fit(Image.open(files[index]).convert("RGB"), (SIDE, SIDE))
            file = f"{'train' if place < count else 'test'}/{name}/{files[index].stem}.png"
            if mark and name == classes[0] and place < MARKED_SHARE * count:
                photo, masks[file] = marked(photo, mark, placing)
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            photo.save(folder / file, compress_level=1)
    return masks
