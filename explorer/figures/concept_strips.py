"""A concept's row on the Concepts page: its patches, and where it responds on a few images."""

from collections.abc import Mapping, Sequence
from html import escape
from itertools import zip_longest
from pathlib import PurePosixPath

from explorer.arrays import Array
from explorer.concepts.bank import Patch
from explorer.data.framing import VIEW_SIZE
from explorer.figures.patches_html import Tiles
from explorer.figures.pictures import address, image_link
from explorer.figures.regions_svg import legend_html, region_paths, regions_image
from explorer.views.pictures import SOURCE_SIZE, Pictures, Whole
from explorer.views.regions import bands, heat_levels

STRIP_PATCHES, STRIP_HEATMAPS = 6, 3
_SCALE = "The concept's score on each part of the photo. Every row has this scale."


def patch_strip(
    pictures: Pictures,
    patches: Sequence[Patch],
    colour: str,
    method: str,
    classes: Sequence[str] = (),
) -> str:
    """The first patches, each captioned by its class if `classes` are given, or else its file."""
    patches, cells = patches[:STRIP_PATCHES], []
    tiles = Tiles(pictures, patches, method)
    for patch, of_class in zip_longest(patches, classes[:STRIP_PATCHES]):
        file = "" if pictures.link is None else PurePosixPath(pictures.name(patch.image)).stem
        caption = of_class or file
        cells.append(
            f"<div>{tiles.sourced(patch, of_class or '')}<small>{escape(caption)}</small></div>"
        )
    return (
        f'<div class="surf-strip surf-framed" style="--count:{STRIP_PATCHES};--colour:{colour}">'
        f"{''.join(cells)}</div>"
    )


def photo_strip(pictures: Pictures, captions: Mapping[int, str], method: str) -> str:
    """Whole images, each with its caption and a link to its explanation."""
    patches = [Patch(image, 0, 0, VIEW_SIZE) for image in captions]
    tiles = Tiles(pictures, patches, method)
    cells = "".join(
        f'<div><a href="{image_link(pictures, patch.image, method)}" '
        f'title="{escape(name)}">{tiles.bare(patch, name)}</a>'
        f"<small>{escape(captions[patch.image])}</small></div>"
        for patch, name in zip(patches, map(pictures.name, captions), strict=True)
    )
    return f'<div class="surf-strip" style="--count:{STRIP_PATCHES}">{cells}</div>'


def heatmap_strips(
    pictures: Pictures, images: Sequence[int], heatmaps: Array, colours: Sequence[str], method: str
) -> tuple[list[str], str]:
    """A strip for each of A concepts, all on one scale, and the legend of that scale.

    `heatmaps` (n, G, G, A) are the concepts' responses on the n `images`.
    """
    grids = heatmaps.transpose(3, 0, 1, 2).clip(min=0)
    levels = heat_levels([grid for row in grids for grid in row])
    strips = []
    for row, colour in zip(grids, colours, strict=True):
        cells = "".join(
            _heatmap(pictures, image, region_paths(bands(grid, levels), colour), method)
            for image, grid in zip(images, row, strict=True)
        )
        strips.append(f'<div class="surf-strip" style="--count:{STRIP_HEATMAPS}">{cells}</div>')
    return strips, legend_html("Score", levels, _SCALE)


def _heatmap(pictures: Pictures, image: int, paths: str, method: str) -> str:
    name, source = pictures.name(image), address(pictures, Whole(image, SOURCE_SIZE))
    alt = f"Heatmap on {name}" if paths else f"Too faint to show on {name}"
    picture = f'<img src="{escape(source)}" alt="{escape(alt)}" title="{escape(name)}">'
    if paths:
        picture += regions_image(paths)
    if pictures.link is not None:
        picture = f'<a href="{image_link(pictures, image, method)}">{picture}</a>'
    return (
        f'<div><div class="surf-heatmap">{picture}</div>'
        f"<small>{escape(PurePosixPath(name).stem)}</small></div>"
    )
