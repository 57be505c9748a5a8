"""Strips of captioned pictures: a concept's examples, its regions, or whole photos."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from markupsafe import Markup

from explorer.arrays import Array
from explorer.cards.concept import Example
from explorer.cards.html.patches import Tiles, examples_html, region_html
from explorer.cards.html.picture_urls import image_link
from explorer.cards.pictures import Pictures
from explorer.cards.regions import region_of
from explorer.concepts.bank import Patch
from explorer.data.decoding.framing import VIEW_SIZE
from explorer.figures.markup import macros

STRIP_PATCHES, STRIP_HEATMAPS = 6, 3


def region_strip(
    pictures: Pictures, captions: Mapping[int, str], heatmaps: Array, method: str, count: int
) -> Markup:
    """Return n images, `count` to a line, marked as a card would mark their (n, G, G) maps.

    An image with an empty caption is called by its file's name.
    """
    cells = []
    for (image, caption), heatmap in zip(captions.items(), heatmaps, strict=True):
        link = "" if pictures.link is None else image_link(pictures, image, method)
        picture = region_html(replace(pictures, photo=image), region_of(heatmap), link=link)
        cells.append((picture, caption or _stem(pictures, image)))
    return macros("patches").strip(cells, count)


def example_strip(pictures: Pictures, examples: Sequence[Example], method: str) -> Markup:
    """Return the first examples, each captioned by its class if it has one, or else by its file."""
    examples = examples[:STRIP_PATCHES]
    captions = (
        each.of_class or ("" if pictures.link is None else _stem(pictures, each.patch.image))
        for each in examples
    )
    cells = zip(examples_html(pictures, examples, method), captions, strict=True)
    return macros("patches").strip(cells, STRIP_PATCHES)


def photo_strip(pictures: Pictures, captions: Mapping[int, str], method: str) -> Markup:
    """Return whole images, each with its caption and a link to its explanation."""
    patches = [Patch(image, 0, 0, VIEW_SIZE) for image in captions]
    tiles, cells = Tiles(pictures, patches), []
    for patch, (image, caption) in zip(patches, captions.items(), strict=True):
        name, link = pictures.name(image), image_link(pictures, image, method)
        cells.append((macros("patches").linked(tiles.bare(patch, name), link, name), caption))
    return macros("patches").strip(cells, STRIP_PATCHES)


def _stem(pictures: Pictures, image: int) -> str:
    return PurePosixPath(pictures.name(image)).stem
