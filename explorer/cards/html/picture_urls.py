"""The addresses of pictures, for HTML: URLs where the caller serves them, or else the data."""

import base64
from collections.abc import Hashable
from dataclasses import dataclass, field
from threading import Lock
from urllib.parse import urlencode

from cachetools import LRUCache, cached
from markupsafe import Markup
from PIL import Image

from explorer.cards.pictures import (
    PHOTO_SIZE,
    THUMBNAIL_SIZE,
    Picture,
    Pictures,
    Sprite,
    Whole,
    jpeg_bytes,
    picture_bytes,
)
from explorer.concepts.bank import Patch
from explorer.data.decoding.framing import VIEW_SIZE, View
from explorer.figures.markup import macros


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


def image_html(image: Image.Image, alt: str) -> Markup:
    return macros("patches").photo(data_address(image), alt, image.width == image.height)


def thumbnail_address(pictures: Pictures, image: int) -> str:
    return address(pictures, Sprite((Patch(image, 0, 0, VIEW_SIZE),), THUMBNAIL_SIZE))


def image_link(pictures: Pictures, image: int, method: str, patch: Patch | None = None) -> str:
    """The address that opens an image on the Images page."""
    box = {"patch": ",".join(map(str, patch[1:]))} if patch else {}
    query = {"image": pictures.name(image), **box, "method": method, **(pictures.link or {})}
    return f"images?{urlencode(query)}"


@dataclass(frozen=True)
class _Request:
    """Equal wherever the result would be, whichever visit asks for it."""

    identity: Hashable
    picture: Picture
    pictures: Pictures = field(compare=False)


@cached(LRUCache(2**25, getsizeof=len), lock=Lock())
def _embedded(request: _Request) -> str:
    return _as_address(picture_bytes(request.pictures, request.picture))


def _as_address(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
