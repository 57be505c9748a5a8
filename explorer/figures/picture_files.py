"""A picture as a JPEG file, whose name says all that is needed to draw it."""

import io
import re
from dataclasses import replace

from PIL import Image

from explorer.concepts.bank import Patch
from explorer.data.decoding.framing import VIEW_SIZE, VIEWS
from explorer.errors import UserError
from explorer.views import pictures as sizes
from explorer.views.pictures import MAX_TILES, Picture, Pictures, Sprite, Whole

_SIZES = (sizes.PHOTO_SIZE, sizes.SOURCE_SIZE, sizes.THUMBNAIL_SIZE, sizes.TILE_SIZE)
_SIZE = f"({'|'.join(map(str, _SIZES))})"
_WHOLE = re.compile(rf"whole-{_SIZE}-([0-{len(VIEWS) - 1}])-([0-9]{{1,9}})\.jpg")
_SPRITE = re.compile(
    rf"sprite-{_SIZE}((?:-[0-9]{{1,9}}(?:_[0-9]{{1,3}}){{3}}){{1,{MAX_TILES}}})\.jpg"
)


def picture_name(picture: Picture) -> str:
    """A name, safe in a URL, that `named_picture` reads back. A sprite's may be 800 letters."""
    if isinstance(picture, Whole):
        return f"whole-{picture.size}-{VIEWS.index(picture.view)}-{picture.image}.jpg"
    tiles = "-".join("_".join(map(str, patch)) for patch in picture.patches)
    return f"sprite-{picture.size}-{tiles}.jpg"


def named_picture(name: str, image_count: int) -> Picture:
    """The picture of this name, in a set of so many images. Any other name is a UserError."""
    picture: Picture | None = None
    if whole := _WHOLE.fullmatch(name):
        picture = Whole(int(whole[3]), int(whole[1]), VIEWS[int(whole[2])])
    elif sprite := _SPRITE.fullmatch(name):
        patches = tuple(Patch(*map(int, tile.split("_"))) for tile in sprite[2][1:].split("-"))
        if all(0 < side <= VIEW_SIZE - max(left, top) for _, left, top, side in patches):
            picture = Sprite(patches, int(sprite[1]))
    if picture is None or max(picture.images) >= image_count:
        raise UserError("This workspace has no such picture.")
    return picture


def picture_bytes(pictures: Pictures, picture: Picture) -> bytes:
    """The picture as a JPEG."""
    if isinstance(picture, Whole):
        return jpeg_bytes(replace(pictures, photo=picture.image).view(picture.view, picture.size))
    column = Image.new("RGB", (picture.size, picture.size * len(picture.patches)))
    for place, patch in enumerate(picture.patches):
        column.paste(pictures.patch(patch, picture.size), (0, place * picture.size))
    return jpeg_bytes(column)


def jpeg_bytes(image: Image.Image) -> bytes:
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=85)
    return jpeg.getvalue()
