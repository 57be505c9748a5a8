"""Pictures as data addresses, for HTML."""

import base64
import io
from functools import lru_cache
from html import escape
from pathlib import Path
from urllib.parse import urlencode

from PIL import Image

from explorer.concepts.bank import Patch
from explorer.data.images import VIEW_SIZE, read_image, view_patch
from explorer.workspace.photos import Photos

PICTURE_SIZE = 384


def data_address(image: Image.Image) -> str:
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=88)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"


def image_html(image: Image.Image, alt: str) -> str:
    return f'<img class="surf-photo" src="{data_address(image)}" alt="{escape(alt)}">'


def patch_address(photos: Photos, patch: Patch, size: int = 112) -> str:
    return _cut(
        photos.root / photos.images.names[patch.image],
        photos.images.digests[patch.image],
        *patch[1:],
        size,
    )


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


@lru_cache(maxsize=4096)
def _cut(path: Path, digest: str, left: int, top: int, side: int, size: int) -> str:
    """`digest` is there so that a photo which has changed is cut again."""
    return data_address(view_patch(read_image(path), left, top, side, size))
