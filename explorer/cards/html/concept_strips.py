"""A concept's row on the Concepts page: its patches, and where it responds on a few images."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import PurePosixPath

from markupsafe import Markup

from explorer.arrays import Array
from explorer.cards.html.outlines import legend_html, region_paths, region_svg
from explorer.cards.html.patches import Tiles
from explorer.cards.html.picture_urls import address, image_link
from explorer.cards.pictures import SOURCE_SIZE, Pictures, Whole
from explorer.cards.regions import bands, heat_levels
from explorer.concepts.bank import Patch
from explorer.data.decoding.framing import VIEW_SIZE
from explorer.figures.markup import macros

STRIP_PATCHES, STRIP_HEATMAPS = 6, 3
_SCALE = "The concept's score on each part of the photo. Every row has this scale."


def patch_strip(
    pictures: Pictures,
    patches: Sequence[Patch],
    colour: str,
    method: str,
    classes: Sequence[str] = (),
) -> Markup:
    """The first patches, each captioned by its class if `classes` are given, or else its file."""
    patches, cells = patches[:STRIP_PATCHES], []
    tiles = Tiles(pictures, patches, method)
    for patch, of_class in zip_longest(patches, classes[:STRIP_PATCHES]):
        file = "" if pictures.link is None else PurePosixPath(pictures.name(patch.image)).stem
        cells.append((tiles.sourced(patch, of_class or ""), of_class or file))
    return macros("patches").strip(cells, STRIP_PATCHES, colour)


def photo_strip(pictures: Pictures, captions: Mapping[int, str], method: str) -> Markup:
    """Whole images, each with its caption and a link to its explanation."""
    patches = [Patch(image, 0, 0, VIEW_SIZE) for image in captions]
    tiles = Tiles(pictures, patches, method)
    cells = []
    for patch, (image, caption) in zip(patches, captions.items(), strict=True):
        name, link = pictures.name(image), image_link(pictures, image, method)
        cells.append((macros("patches").linked(tiles.bare(patch, name), link, name), caption))
    return macros("patches").strip(cells, STRIP_PATCHES)


def heatmap_strips(
    pictures: Pictures, images: Sequence[int], heatmaps: Array, colours: Sequence[str], method: str
) -> tuple[list[Markup], Markup]:
    """A strip for each of A concepts, all on one scale, and the legend of that scale.

    `heatmaps` (n, G, G, A) are the concepts' responses on the n `images`.
    """
    grids = heatmaps.transpose(3, 0, 1, 2).clip(min=0)
    levels = heat_levels([grid for row in grids for grid in row])
    strips = []
    for row, colour in zip(grids, colours, strict=True):
        cells = [
            _heatmap(pictures, image, region_paths(bands(grid, levels), colour), method)
            for image, grid in zip(images, row, strict=True)
        ]
        strips.append(macros("patches").strip(cells, STRIP_HEATMAPS))
    return strips, legend_html("Score", levels, _SCALE)


def _heatmap(pictures: Pictures, image: int, paths: Markup, method: str) -> tuple[Markup, str]:
    """The picture, and its caption."""
    name, source = pictures.name(image), address(pictures, Whole(image, SOURCE_SIZE))
    link = "" if pictures.link is None else image_link(pictures, image, method)
    picture = macros("patches").heatmap(source, name, paths and region_svg(paths), link)
    return picture, PurePosixPath(name).stem
