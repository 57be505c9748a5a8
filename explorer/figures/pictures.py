"""Pictures as data addresses, for HTML."""

import base64
import io
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from html import escape
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
from PIL import Image

from explorer.concepts.bank import Patch
from explorer.data.framing import VIEW_SIZE
from explorer.figures.overlays import with_regions
from explorer.views.card import Card
from explorer.views.pictures import Pictures

PICTURE_SIZE = 384


def data_address(image: Image.Image) -> str:
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=88)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"


def image_html(image: Image.Image, alt: str) -> str:
    fit = "" if image.width == image.height else ' style="object-fit:contain"'
    return f'<img class="surf-photo"{fit} src="{data_address(image)}" alt="{escape(alt)}">'


def card_picture(card: Card, pictures: Pictures, size: int) -> Image.Image:
    """The photo, with a region for each of the card's leading concepts."""
    colours = [bar.colour for bar in card.bars[: len(card.heatmaps)]]
    return with_regions(pictures.view(card.view, size), np.array(card.heatmaps), colours)


def patch_address(pictures: Pictures, patch: Patch, size: int = 112) -> str:
    return _cut(_Cut(pictures.identity(patch.image), patch, size, replace(pictures, photo=None)))


def thumbnail_address(pictures: Pictures, image: int) -> str:
    return patch_address(pictures, Patch(image, 0, 0, VIEW_SIZE), size=144)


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
class _Cut:
    """Equal wherever the result would be, whichever visit asks for it."""

    identity: Hashable
    patch: Patch
    size: int
    pictures: Pictures = field(compare=False)


@lru_cache(maxsize=4096)
def _cut(cut: _Cut) -> str:
    return data_address(cut.pictures.patch(cut.patch, cut.size))
