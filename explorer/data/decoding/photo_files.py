"""Decoding photos, with their orientation, transparency, depth and colour profile."""

import io
import math
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple, Self

import numpy as np
from pi_heif import register_heif_opener
from PIL import Image, ImageCms, ImageFile, ImageOps, ImageSequence, UnidentifiedImageError
from PIL.ExifTags import Base

from explorer.arrays import Array
from explorer.errors import UserError

_USUAL_TOPS = tuple(2**bits - 1 for bits in (8, 10, 12, 14, 16))
_STRAY_SHARE = 1e-4
# Resampling and filtering leave floats somewhat outside their range.
_OVERSHOOT = 0.25


class PixelRange(NamedTuple):
    """The values that become black and white."""

    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}"


def given_range(values: str | Sequence[float]) -> PixelRange:
    """Return the range in "LOW,HIGH", or in a pair of numbers."""
    try:
        low, high = map(float, values.split(",") if isinstance(values, str) else values)
    except (TypeError, ValueError):
        low = high = math.nan
    if not (math.isfinite(high - low) and low < high):
        raise UserError(f"The pixel range is {values!r}; give two rising numbers, as in 0,4095.")
    return PixelRange(low, high)


def span(values: Array) -> PixelRange:
    """Return the lowest and highest finite values, but for a few stray pixels at either end."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        return PixelRange(0, 0)
    strays = min(math.ceil(finite.size * _STRAY_SHARE), (finite.size - 1) // 2)
    ends = [strays, finite.size - 1 - strays]
    return PixelRange(*np.partition(finite, ends)[ends].astype(float).tolist())


def choose_range(spans: Sequence[Sequence[float]], floating: bool) -> PixelRange:
    """Return the narrowest usual range that holds all these spans, or else their own extent."""
    low, high = min(each[0] for each in spans), max(each[1] for each in spans)
    slack = _OVERSHOOT if floating else 0
    usual = [PixelRange(0, 1), PixelRange(-1, 1)] if floating else []
    for each in usual + [PixelRange(0, top) for top in _USUAL_TOPS]:
        if each.low - slack * each.high <= low and high <= each.high * (1 + slack):
            # Floats in other units, such as metres, would be left nearly black.
            if not floating or max(high, -low) >= each.high / 8 or low == high:
                return each
            break
    return PixelRange(low, max(high, low + 1e-6))


def to_bytes(values: Array, within: PixelRange) -> Array:
    """Return the values as levels from 0 to 255, in the same shape."""
    scaled = (values.astype(np.float32) - within.low) * (255 / (within.high - within.low))
    return np.nan_to_num(scaled).round().clip(0, 255).astype(np.uint8)


MAX_MEGAPIXELS = 100
MAX_FILE_MEGABYTES = 50
# Named, because Pillow would otherwise hand some formats to outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF", "PPM")
SUFFIXES = (
    *("jpg", "jpeg", "jfif", "png", "webp", "tif", "tiff", "bmp", "gif", "avif", "heic", "heif"),
    *("ppm", "pgm", "pbm", "pnm"),
)
_AMPLE_SIDE = 700
_SIXTEEN_BITS = PixelRange(0, 65535)
_DEEP_COLOUR = re.compile(r"RGB[AX]?;16[BLN]")
_MODES = {"RGB": "RGB", "GRAY": "L", "CMYK": "CMYK"}
_SAME_WITHIN = 2


@dataclass(frozen=True, kw_only=True)
class Decoding:
    """The choices by which all the files of one image set become RGB bytes.

    Attributes:
        integers, floats: The range of deep images of each kind. Without one, an image's is chosen
            from its own values.
        profiles: Which embedded colour profiles are converted to sRGB.
        as_saved: No turning, no white behind transparency and no profile, as in a plain
            `Image.open(path).convert("RGB")`.
    """

    integers: PixelRange | None = None
    floats: PixelRange | None = None
    profiles: Literal["cmyk", "all"] = "all"
    as_saved: bool = False

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        """Return the decoding that has these stored fields."""
        ranges = {k: PixelRange(*content[k]) for k in ("integers", "floats") if content.get(k)}
        return cls(**{**content, **ranges})

    def range_of(self, floating: bool) -> PixelRange | None:
        """Return the range for deep images of floats, or for those of integers."""
        return self.floats if floating else self.integers

    def converts(self, profile_mode: str) -> bool:
        """Return whether a colour profile for this mode is converted to sRGB."""
        is_wanted = profile_mode == "CMYK" or (bool(profile_mode) and self.profiles == "all")
        return is_wanted and not self.as_saved


ANY_PHOTO = Decoding()


register_heif_opener()
# The limit here is MAX_MEGAPIXELS, which is a little above Pillow's.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def check_file_size(path: Path) -> None:
    """Refuse a file that is over the limit for a photo."""
    if path.stat().st_size > MAX_FILE_MEGABYTES * 2**20:
        raise UserError(f"{path.name} is over {MAX_FILE_MEGABYTES} MB; save a smaller copy.")


class Loaded(NamedTuple):
    """An image as Pillow has it, and its (H, W) or (H, W, 3) values if they are `deep`.

    Unless it is to stay `whole`, a large one is reduced on the way to RGB.
    """

    image: Image.Image
    deep: Array | None
    whole: bool
    turned: bool

    @property
    def floating(self) -> bool:
        """Return whether its values are floats."""
        return self.image.mode == "F"


def read_file(path: Path) -> bytes:
    """Return the bytes of a photo's file, unless it is too large or cannot be read."""
    try:
        check_file_size(path)
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path} ({error.strerror}); check the path.") from error


def is_image_file(file: Path | BinaryIO) -> bool:
    """Return whether a file begins as an image does, whatever it is called."""
    try:
        with Image.open(file, formats=FORMATS):
            return True
    except Image.DecompressionBombError:
        return True
    except (OSError, SyntaxError, ValueError):
        return False


def read_image(path: Path, *, whole: bool = False, decoding: Decoding = ANY_PHOTO) -> Image.Image:
    """Return the photo in a file, in RGB. A large one is reduced, unless wanted `whole`."""
    return decode_image(read_file(path), path.name, whole=whole, decoding=decoding)


def decode_image(
    data: bytes, name: str, *, whole: bool = False, decoding: Decoding = ANY_PHOTO
) -> Image.Image:
    """Return the photo in `data`, in RGB: upright and over white, unless wanted as saved."""
    return as_rgb(load_image(data, name, whole=whole, turn=not decoding.as_saved), decoding)


def upright_rgb(
    image: Image.Image, *, whole: bool = False, decoding: Decoding = ANY_PHOTO
) -> Image.Image:
    """Return a Pillow image as `decode_image` would return its file."""
    return as_rgb(_loaded(image, whole, not decoding.as_saved), decoding)


def load_image(data: bytes, name: str, *, whole: bool = False, turn: bool = True) -> Loaded:
    """Return the image in `data` with its own mode, or refuse it with the cause."""
    too_large = UserError(f"{name} is over {MAX_MEGAPIXELS} megapixels; save a smaller copy.")
    try:
        image = Image.open(io.BytesIO(data), formats=FORMATS)
        if image.width * image.height > MAX_MEGAPIXELS * 10**6:
            raise too_large
        if image.format == "TIFF" and (pages := _pages(image)) > 1:
            raise UserError(
                f"{name} has {pages} pages, of which a model would see only the first; save "
                "its channels or slices as one RGB image."
            )
        if image.format in ("JPEG", "MPO") and not whole:
            image.draft(image.mode, (_AMPLE_SIDE, _AMPLE_SIDE))
        if not _has_deep_colour(image):
            return _loaded(image, whole, turn)
        deep = _deep_colours(
            data, image.getexif() if turn or image.format == "TIFF" else Image.Exif()
        )
        return _loaded(image, whole, turn)._replace(deep=deep)
    except Image.DecompressionBombError as error:
        raise too_large from error
    except UnidentifiedImageError as error:
        raise UserError(
            f"{name} is not an image that can be read; save it as JPEG, PNG, WebP, TIFF, BMP, "
            "GIF, AVIF, HEIC or PPM."
        ) from error
    except (EOFError, OSError, RuntimeError, SyntaxError, ValueError) as error:
        raise UserError(f"{name} is damaged ({error}); save or copy it again.") from error


def as_rgb(loaded: Loaded, decoding: Decoding = ANY_PHOTO) -> Image.Image:
    """Return a loaded image in 8-bit RGB."""
    mode, profile = profile_mode(loaded.image), loaded.image.info.get("icc_profile", b"")
    image = loaded.image if loaded.deep is None else _in_bytes(loaded, loaded.deep, decoding)
    if decoding.as_saved:
        image = image.convert("RGB")
        image.info.pop("transparency", None)
    if not loaded.whole:
        image = _reduced(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return to_srgb(image, profile) if decoding.converts(mode) else image.convert("RGB")


def _loaded(image: Image.Image, whole: bool, turn: bool) -> Loaded:
    image.load()  # Pillow itself turns a TIFF as it loads it
    turned = turn and image.getexif().get(Base.Orientation, 1) in range(2, 9)
    if turned:
        ImageOps.exif_transpose(image, in_place=True)
    is_deep = image.mode == "F" or image.mode.startswith("I")
    return Loaded(image, np.asarray(image) if is_deep else None, whole or is_deep, turned)


def _pages(tiff: Image.Image) -> int:
    """Smaller pages are previews, and are not counted."""
    size, count = tiff.size, 0
    for page in ImageSequence.Iterator(tiff):
        count += page.width * page.height >= size[0] * size[1]
    tiff.seek(0)
    return count


def _reduced(image: Image.Image) -> Image.Image:
    """Shrink a huge photo before converting it, since each conversion makes a full copy."""
    factor = min(image.size) // _AMPLE_SIDE
    can_average = (
        image.mode in ("RGB", "RGBA", "L", "LA", "CMYK") and "transparency" not in image.info
    )
    return image.reduce(factor) if factor > 1 and can_average else image


def _in_bytes(loaded: Loaded, values: Array, decoding: Decoding) -> Image.Image:
    """Pillow's own conversion clips deep greys, and keeps only the high byte of deep colours."""
    image, within = loaded.image, decoding.range_of(loaded.floating)
    within = within or choose_range([span(values)], loaded.floating)
    if values.ndim == 3 and within == _SIXTEEN_BITS:
        return image
    scaled = Image.fromarray(to_bytes(values, within))
    if image.mode == "RGBA":
        scaled.putalpha(image.getchannel("A"))
    return scaled


def _has_deep_colour(image: ImageFile.ImageFile) -> bool:
    return bool(image.tile) and all(_DEEP_COLOUR.fullmatch(_raw_mode(t.args)) for t in image.tile)


def _deep_colours(data: bytes, exif: Image.Exif) -> Array:
    """(H, W, 3) upright 16-bit values, of which Pillow would keep only the high byte."""
    import imagecodecs

    decode = imagecodecs.png_decode if data.startswith(b"\x89PNG") else imagecodecs.tiff_decode
    channels = [Image.fromarray(each) for each in np.moveaxis(decode(data)[..., :3], -1, 0).copy()]
    for channel in channels:
        channel.getexif()[Base.Orientation] = exif.get(Base.Orientation, 1)
    return np.dstack([np.asarray(ImageOps.exif_transpose(channel)) for channel in channels])


def _raw_mode(arguments: object) -> str:
    return str(arguments[0] if isinstance(arguments, tuple) and arguments else arguments)


def profile_mode(image: Image.Image) -> str:
    """Return the mode that the image's profile is for, if it is usable and not sRGB's."""
    transform = _transform(image.info.get("icc_profile") or b"")
    if not transform or (transform.input_mode == "CMYK") != (image.mode == "CMYK"):
        return ""
    if transform.input_mode == "L" and Image.getmodebase(image.mode) != "L":
        return ""
    return transform.input_mode


def to_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    """Return the image in sRGB, given a profile that `profile_mode` found usable."""
    transform = _transform(profile)
    return transform.apply(image.convert(transform.input_mode)) if transform else image


@lru_cache(maxsize=16)
def _transform(profile: bytes) -> ImageCms.ImageCmsTransform | None:
    """None for a missing or damaged profile, and for one that changes no colour."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        mode = _MODES[source.profile.xcolor_space.strip()]
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (ImageCms.PyCMSError, KeyError, OSError, ValueError):
        return None
    colours = np.array([list(product(range(0, 256, 51), repeat=3))], dtype=np.uint8)
    probe = Image.fromarray(colours).convert(mode)
    change = np.asarray(transform.apply(probe), dtype=int) - np.asarray(probe.convert("RGB"))
    return transform if np.abs(change).max() > _SAME_WITHIN else None
