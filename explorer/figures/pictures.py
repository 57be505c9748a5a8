"""The addresses of pictures, for HTML: URLs where the caller serves them, or else the data."""

import base64
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from html import escape
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
from PIL import Image

from explorer.concepts.bank import Patch
from explorer.data.framing import VIEW_SIZE, View
from explorer.figures.overlays import with_regions
from explorer.figures.picture_files import jpeg_bytes, picture_bytes
from explorer.views.card import Card
from explorer.views.pictures import PHOTO_SIZE, THUMBNAIL_SIZE, Picture, Pictures, Sprite, Whole

PICTURE_SIZE = 384


def address(pictures: Pictures, picture: Picture) -> str:
    if pictures.url:
        return pictures.url(picture)
    return _embedded(_Request(pictures.identity(picture), picture, Pictures(pictures.photos)))


def photo_address(pictures: Pictures, view: View = "plain") -> str:
    """The address of the explained photo."""
    if isinstance(pictures.photo, int):
        return address(pictures, Whole(pictures.photo, PHOTO_SIZE, view))
    return data_address(pictures.view(view, PHOTO_SIZE))


def data_address(image: Image.Image) -> str:
    return _as_address(jpeg_bytes(image))


def image_html(image: Image.Image, alt: str) -> str:
    fit = "" if image.width == image.height else ' style="object-fit:contain"'
    return f'<img class="surf-photo"{fit} src="{data_address(image)}" alt="{escape(alt)}">'


def card_picture(card: Card, pictures: Pictures, size: int) -> Image.Image:
    """The photo, with a region for each of the card's leading concepts."""
    colours = [bar.colour for bar in card.bars[: len(card.heatmaps)]]
    return with_regions(pictures.view(card.view, size), np.array(card.heatmaps), colours)


def patch_address(pictures: Pictures, patch: Patch) -> str:
    return address(pictures, Sprite((patch,)))


def thumbnail_address(pictures: Pictures, image: int) -> str:
    return address(pictures, Sprite((Patch(image, 0, 0, VIEW_SIZE),), THUMBNAIL_SIZE))


def patch_link(pictures: Pictures, patch: Patch, method: str, captioned: bool = False) -> str:
    """A patch that names its source image, and opens it on the Images page."""
    name, box = pictures.name(patch.image), ",".join(map(str, patch[1:]))
    query = urlencode({"image": name, "patch": box, "method": method, **(pictures.link or {})})
    caption = f"<span>{escape(Path(name).stem)}</span>" if captioned else ""
    return (
        f'<a href="images?{escape(query)}" title="{escape(name)}">'
        f'<img src="{patch_address(pictures, patch)}" alt="Patch of {escape(name)}">{caption}</a>'
    )


@dataclass(frozen=True)
class _Request:
    """Equal wherever the result would be, whichever visit asks for it."""

    identity: Hashable
    picture: Picture
    pictures: Pictures = field(compare=False)


@lru_cache(maxsize=1024)
def _embedded(request: _Request) -> str:
    return _as_address(picture_bytes(request.pictures, request.picture))


def _as_address(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
