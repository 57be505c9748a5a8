"""Decoding photos."""

import io
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from explorer.errors import UserError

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

_AMPLE_SIDE = 700

register_heif_opener()
# The limit here is MAX_MEGAPIXELS, which is a little above Pillow's.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def check_file_size(path: Path) -> None:
    if path.stat().st_size > MAX_FILE_MEGABYTES * 2**20:
        raise UserError(f"{path.name} is over {MAX_FILE_MEGABYTES} MB; save a smaller copy.")


def read_image(path: Path, *, whole: bool = False) -> Image.Image:
    """The photo in a file, upright and in RGB. A large one is reduced, unless wanted `whole`."""
    try:
        check_file_size(path)
        data = path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path} ({error.strerror}); check the path.") from error
    return decode_image(data, path.name, whole=whole)


def decode_image(data: bytes, name: str, *, whole: bool = False) -> Image.Image:
    """The photo in `data`, upright and in RGB, with any transparency laid over white."""
    too_large = UserError(f"{name} is over {MAX_MEGAPIXELS} megapixels; save a smaller copy.")
    try:
        image = Image.open(io.BytesIO(data), formats=FORMATS)
        if image.width * image.height > MAX_MEGAPIXELS * 10**6:
            raise too_large
        if image.format in ("JPEG", "MPO") and not whole:
            image.draft(image.mode, (_AMPLE_SIDE, _AMPLE_SIDE))
        return upright_rgb(image, whole=whole)
    except Image.DecompressionBombError as error:
        raise too_large from error
    except UnidentifiedImageError as error:
        raise UserError(
            f"{name} is not an image that can be read; save it as JPEG, PNG, WebP, TIFF, BMP, "
            "GIF, AVIF or HEIC."
        ) from error
    except (EOFError, OSError, RuntimeError, SyntaxError, ValueError) as error:
        raise UserError(f"{name} is damaged ({error}); save or copy it again.") from error


def upright_rgb(image: Image.Image, *, whole: bool = False) -> Image.Image:
    ImageOps.exif_transpose(image, in_place=True)
    return _as_rgb(image if whole else _reduced(image))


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
