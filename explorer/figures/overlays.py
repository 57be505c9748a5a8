"""Drawing heatmaps over photos."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from explorer.arrays import Array
from explorer.data.framing import VIEW_SIZE

_REGION_THRESHOLD = 0.55
_FILL_OPACITY = 0.36


def with_regions(view: Image.Image, heatmaps: Array, colours: Sequence[str]) -> Image.Image:
    """Each (G, G) heatmap as one outlined, translucent region.

    A concept's region is where it is above 55% of its own peak and no other concept is nearer
    to its own. One that nowhere fires has none.
    """
    canvas = view.copy()
    levels = [_enlarged(heatmap / (heatmap.max(initial=0) or 1), view) for heatmap in heatmaps]
    stroke = max(view.size) / 160
    for index, colour in enumerate(colours):
        margin = levels[index] - _REGION_THRESHOLD
        for other in (*levels[:index], *levels[index + 1 :]):
            margin = np.minimum(margin, levels[index] - other)
        # Margin over slope is the distance to the border, which gives smooth edges.
        down, across = np.gradient(margin)
        depth = margin / np.sqrt(down * down + across * across + 1e-12)
        opacity = depth.clip(0, 1) * (stroke + 1 - depth).clip(_FILL_OPACITY, 1)
        canvas.paste(colour, mask=_mask(opacity))
    return canvas


def with_glow(view: Image.Image, heatmap: Array, colour: str) -> Image.Image:
    """The photo in dim grey, lit in `colour` as far as the (G, G) heatmap nears 1."""
    grey = view.convert("L")
    canvas = grey.point(lambda level: level * 0.6).convert("RGB")
    lit = Image.blend(grey.convert("RGB"), Image.new("RGB", view.size, colour), 0.68)
    canvas.paste(lit, mask=_mask(_enlarged(heatmap, view).clip(0, 1) ** 0.7))
    return canvas


def with_box(view: Image.Image, left: int, top: int, side: int) -> Image.Image:
    """A square, in the view's 224 units a side, outlined so that it shows on any photo."""
    canvas, scale = view.copy(), view.width / VIEW_SIZE
    down = view.height / VIEW_SIZE
    box = [left * scale, top * down, (left + side) * scale, (top + side) * down]
    for colour, width in (("black", 3.5), ("white", 2.5)):
        ImageDraw.Draw(canvas).rectangle(box, outline=colour, width=round(width * scale))
    return canvas


def _enlarged(heatmap: Array, view: Image.Image) -> Array:
    small = Image.fromarray(heatmap.astype(np.float32))
    return np.asarray(small.resize(view.size, Image.Resampling.BICUBIC))


def _mask(opacity: Array) -> Image.Image:
    return Image.fromarray((opacity * 255).astype(np.uint8))
