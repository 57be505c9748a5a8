"""Outlining a patch in a photo's pixels."""

from PIL import Image, ImageDraw

from explorer.data.decoding.framing import VIEW_SIZE


def with_box(view: Image.Image, left: int, top: int, side: int) -> Image.Image:
    """A square, in the view's 224 units a side, outlined so that it shows on any photo."""
    canvas, scale = view.copy(), view.width / VIEW_SIZE
    down = view.height / VIEW_SIZE
    box = [left * scale, top * down, (left + side) * scale, (top + side) * down]
    for colour, width in (("black", 3.5), ("white", 2.5)):
        ImageDraw.Draw(canvas).rectangle(box, outline=colour, width=round(width * scale))
    return canvas
