"""Pictures as data addresses, for HTML."""

import base64
import io
from dataclasses import dataclass, field
from functools import lru_cache
from html import escape
from pathlib import Path
from urllib.parse import urlencode

from PIL import Image

from explorer.concepts.bank import Patch
from explorer.data.framing import VIEW_SIZE
from explorer.models.preprocessing import Preprocessing
from explorer.workspace.photos import Photos

PICTURE_SIZE = 384


def data_address(image: Image.Image) -> str:
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=88)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"


def image_html(image: Image.Image, alt: str) -> str:
    fit = "" if image.width == image.height else ' style="object-fit:contain"'
    return f'<img class="surf-photo"{fit} src="{data_address(image)}" alt="{escape(alt)}">'


def patch_address(photos: Photos, patch: Patch, size: int = 112) -> str:
    source = _Source(photos.images.digests[patch.image], photos.preprocessing, photos)
    return _cut(source, patch, size)


def thumbnail_address(photos: Photos, image: int) -> str:
    return patch_address(photos, Patch(image, 0, 0, VIEW_SIZE), size=144)


def patch_link(photos: Photos, patch: Patch, captioned: bool = False, /, **selection: str) -> str:
    """A patch that names its source image, and opens it on the Images page."""
    name = photos.images.names[patch.image]
    query = urlencode({"image": name, "patch": ",".join(map(str, patch[1:])), **selection})
    caption = f"<span>{escape(Path(name).stem)}</span>" if captioned else ""
    return (
        f'<a href="images?{escape(query)}" title="{escape(name)}">'
        f'<img src="{patch_address(photos, patch)}" alt="Patch of {escape(name)}">{caption}</a>'
    )


@dataclass(frozen=True)
class _Source:
    """Compares by all that a patch's pixels depend on, so a changed photo is cut again."""

    digest: str
    preprocessing: Preprocessing
    photos: Photos = field(compare=False)


@lru_cache(maxsize=4096)
def _cut(source: _Source, patch: Patch, size: int) -> str:
    return data_address(source.photos.patch(patch, size))
