"""Embedded colour profiles."""

import io
from functools import lru_cache
from itertools import product

import numpy as np
from PIL import Image, ImageCms

_MODES = {"RGB": "RGB", "GRAY": "L", "CMYK": "CMYK"}
_SAME_WITHIN = 2


def profile_mode(image: Image.Image) -> str:
    """The mode that its profile is for, if it has a usable one that is not sRGB's."""
    transform = _transform(image.info.get("icc_profile") or b"")
    if not transform or (transform.input_mode == "CMYK") != (image.mode == "CMYK"):
        return ""
    if transform.input_mode == "L" and Image.getmodebase(image.mode) != "L":
        return ""
    return transform.input_mode


def to_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    """For a profile in which `profile_mode` found something to convert."""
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
