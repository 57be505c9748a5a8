"""Decoding photos, and the square view of them that the model sees."""

import io
import warnings
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from explorer.arrays import Array
from explorer.errors import UserError

VIEW_SIZE = 224
MAX_MEGAPIXELS = 100
MAX_FILE_MEGABYTES = 50
# Named, because Pillow would otherwise hand some formats to outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF")
SUFFIXES = (
    "jpg",
    "jpeg",
    "jfif",
    "png",
    "webp",
    "tif",
    "tiff",
    "bmp",
    "gif",
    "avif",
    "heic",
    "heif",
)

_CROP_FRACTION = 0.95  # timm's setting for resnet50.a1_in1k
_ZOOM_FRACTION = 0.9
_MAX_ASPECT = 8
_AMPLE_SIDE = 700

View: TypeAlias = Literal["plain", "mirrored", "zoomed", "mirrored and zoomed"]
VIEWS: tuple[View, ...] = ("plain", "mirrored", "zoomed", "mirrored and zoomed")

register_heif_opener()
# The limit here is MAX_MEGAPIXELS, which is a little above Pillow's.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def check_file_size(path: Path) -> None:
    if path.stat().st_size > MAX_FILE_MEGABYTES * 2**20:
        raise UserError(f"{path.name} is over {MAX_FILE_MEGABYTES} MB; save a smaller copy.")


def read_image(path: Path) -> Image.Image:
    """The photo in a file, upright and in RGB."""
    try:
        check_file_size(path)
        data = path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path} ({error.strerror}); check the path.") from error
    return decode_image(data, path.name)


def decode_image(data: bytes, name: str) -> Image.Image:
    """The photo in `data`, upright and in RGB, with any transparency laid over white."""
    too_large = UserError(f"{name} is over {MAX_MEGAPIXELS} megapixels; save a smaller copy.")
    try:
        image = Image.open(io.BytesIO(data), formats=FORMATS)
        if image.width * image.height > MAX_MEGAPIXELS * 10**6:
            raise too_large
        if image.format in ("JPEG", "MPO"):
            image.draft(image.mode, (_AMPLE_SIDE, _AMPLE_SIDE))
        return upright_rgb(image)
    except Image.DecompressionBombError as error:
        raise too_large from error
    except UnidentifiedImageError as error:
        raise UserError(
            f"{name} is not an image that can be read; save it as JPEG, PNG, WebP, TIFF, BMP, "
            "GIF, AVIF or HEIC."
        ) from error
    except (EOFError, OSError, RuntimeError, SyntaxError, ValueError) as error:
        raise UserError(f"{name} is damaged ({error}); save or copy it again.") from error


def upright_rgb(image: Image.Image) -> Image.Image:
    ImageOps.exif_transpose(image, in_place=True)
    return _as_rgb(_reduced(image))


def _reduced(image: Image.Image) -> Image.Image:
    """Shrink a huge photo before converting it, since each conversion makes a full copy."""
    factor = min(image.size) // _AMPLE_SIDE
    can_average = (
        image.mode in ("RGB", "RGBA", "L", "LA", "CMYK") and "transparency" not in image.info
    )
    return image.reduce(factor) if factor > 1 and can_average else image


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F" or image.mode.startswith("I"):
        # Pillow's own conversion clips these instead of scaling them.
        values = np.nan_to_num(np.asarray(image, dtype=np.float32))
        if image.mode.startswith("I;16") or values.max() > 255:
            values /= 257
        elif image.mode == "F" and values.max() <= 1:
            values *= 255
        image = Image.fromarray(values.round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def model_view(image: Image.Image, view: View = "plain", size: int = VIEW_SIZE) -> Image.Image:
    """The centre square that the model sees. At the default size this is timm's transform."""
    shorter = min(image.size)
    if max(image.size) > _MAX_ASPECT * shorter:
        # Only the centre is kept, and enlarging all of a thin strip could fill the memory.
        image = _centre(image, *(min(side, _MAX_ASPECT * shorter) for side in image.size))
    if "zoomed" in view:
        image = _centre(image, *(max(1, round(side * _ZOOM_FRACTION)) for side in image.size))
    target, shorter = int(size / _CROP_FRACTION), min(image.size)
    width, height = (int(target * side / shorter) for side in image.size)
    square = _centre(image.resize((width, height), Image.Resampling.BICUBIC), size, size)
    return ImageOps.mirror(square) if "mirrored" in view else square


def read_view(path: Path) -> Array:
    """(224, 224, 3) bytes, as the model sees them."""
    return np.asarray(model_view(read_image(path)))


def view_patch(image: Image.Image, left: int, top: int, side: int, size: int) -> Image.Image:
    """A square of the plain 224 px view, cut from the photo at its own resolution."""
    scale = min(image.size) / int(VIEW_SIZE / _CROP_FRACTION)
    x = image.width / 2 + (left - VIEW_SIZE / 2) * scale
    y = image.height / 2 + (top - VIEW_SIZE / 2) * scale
    box = (x, y, x + side * scale, y + side * scale)
    return image.resize((size, size), Image.Resampling.BICUBIC, box)


def _centre(image: Image.Image, width: int, height: int) -> Image.Image:
    left, top = round((image.width - width) / 2), round((image.height - height) / 2)
    return image.crop((left, top, left + width, top + height))
