"""Drawing regions and boxes into a photo's pixels."""

from PIL import Image, ImageChops, ImageDraw

from explorer.data.decoding.framing import VIEW_SIZE
from explorer.views.cards.card import Card
from explorer.views.cards.regions import BAND_OPACITY, bands


def with_regions(view: Image.Image, card: Card) -> Image.Image:
    """The photo under the regions of the card's leading concepts."""
    canvas = view.copy()
    across, down = (length / VIEW_SIZE for length in view.size)
    for bar, concept in card.leading:
        for place, band in enumerate(bands(concept.heatmap, card.levels)):
            rings = [[(x * across, y * down) for x, y in ring] for ring in band]
            inside = Image.new("1", view.size)
            for ring in rings:
                mask = Image.new("1", view.size)
                ImageDraw.Draw(mask).polygon(ring, fill=1)
                inside = ImageChops.logical_xor(inside, mask)
            canvas.paste(bar.colour, mask=inside.convert("L").point(lambda v: v * BAND_OPACITY))
            for ring in rings if place == 0 else ():
                width = max(1, round(max(view.size) / 160))
                ImageDraw.Draw(canvas).line(ring, bar.colour, width, joint="curve")
    return canvas


def with_box(view: Image.Image, left: int, top: int, side: int) -> Image.Image:
    """A square, in the view's 224 units a side, outlined so that it shows on any photo."""
    canvas, scale = view.copy(), view.width / VIEW_SIZE
    down = view.height / VIEW_SIZE
    box = [left * scale, top * down, (left + side) * scale, (top + side) * down]
    for colour, width in (("black", 3.5), ("white", 2.5)):
        ImageDraw.Draw(canvas).rectangle(box, outline=colour, width=round(width * scale))
    return canvas
