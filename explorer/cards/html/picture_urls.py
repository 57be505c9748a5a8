"""The addresses of pictures, for HTML: URLs where the caller serves them, or else the data."""

import base64
import weakref
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from threading import Lock
from urllib.parse import urlencode

from cachetools import LRUCache, cached
from markupsafe import Markup
from PIL import Image

from explorer.cards.pictures import (
    LARGE_SIZE,
    PHOTO_SIZE,
    THUMBNAIL_SIZE,
    Picture,
    Pictures,
    Sprite,
    Whole,
    jpeg_bytes,
    kept,
    picture_bytes,
)
from explorer.cards.regions import Region
from explorer.concepts.bank import Patch
from explorer.data.decoding.framing import VIEW_SIZE, View
from explorer.errors import UserError
from explorer.figures.markup import macros


def address(pictures: Pictures, picture: Picture) -> str:
    """Return the picture's URL where pictures are served, and otherwise its data."""
    if pictures.url and pictures.are_served:
        return pictures.url(picture)
    return _embedded(_Request(pictures.identity(picture), picture, Pictures(pictures.photos)))


def photo_address(
    pictures: Pictures, view: View = "plain", size: int = PHOTO_SIZE, region: Region = ()
) -> str:
    """Return the address of the explained photo, with any region marked."""
    if isinstance(pictures.photo, int):
        return address(pictures, Whole(pictures.photo, size, view, region))
    return data_address(pictures.view(view, size, region))


def large_address(pictures: Pictures, picture: Picture, small: str) -> str:
    """Return the URL of a large picture, given the address of its `small` version.

    There is none where nothing is served, since every large picture would go with the page.
    """
    if pictures.url is None:
        return ""
    if pictures.anonymous:
        picture = kept(small, partial(picture_bytes, Pictures(pictures.photos), picture))
    return pictures.url(picture)


def large_photo_address(pictures: Pictures, view: View, region: Region, small: str) -> str:
    """Return the `large_address` of the explained photo, with any region marked."""
    if isinstance(pictures.photo, int):
        return large_address(pictures, Whole(pictures.photo, LARGE_SIZE, view, region), small)
    if pictures.url is None or pictures.photo is None:
        return ""
    # An upload is forgotten when its keeper forgets it, whatever addresses it has had.
    photos, upload = pictures.photos, weakref.ref(pictures.photo)

    def make() -> bytes:
        if (photo := upload()) is None:
            raise UserError("Uploads are not kept for long; upload yours again.")
        return jpeg_bytes(Pictures(photos, photo).view(view, LARGE_SIZE, region))

    return pictures.url(kept(small, make))


def data_address(image: Image.Image) -> str:
    """Return any image as an address that holds it."""
    return _as_address(jpeg_bytes(image))


def image_html(image: Image.Image, alt: str) -> Markup:
    """Return any image as an element that holds it."""
    return macros("patches").photo(data_address(image), alt, image.width == image.height)


def thumbnail_address(pictures: Pictures, image: int) -> str:
    """Return the address of a small square with the whole of an image of the set."""
    return address(pictures, Sprite((Patch(image, 0, 0, VIEW_SIZE),), THUMBNAIL_SIZE))


def image_link(pictures: Pictures, image: int, method: str, patch: Patch | None = None) -> str:
    """Return the address that opens an image on the Images page."""
    box = {"patch": ",".join(map(str, patch[1:]))} if patch else {}
    query = {"image": pictures.name(image), **box, "method": method, **(pictures.link or {})}
    return "images?" + "&".join(map(_encoded, query.items()))


@lru_cache(maxsize=4096)
def _encoded(parameter: tuple[str, str]) -> str:
    """A card has hundreds of links, which share most of their parameters."""
    return urlencode([parameter])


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
