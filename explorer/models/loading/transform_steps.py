"""Working out what a transform or an image processor does, by giving it pictures.

The result is plain data. It is `exact` if it gives the transform's own numbers on drawn pictures
and on real photos. If not, it only says which part of a photo the network sees.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any, get_args

import numpy as np
import torch
from PIL import Image
from torchvision.transforms.functional import pil_to_tensor

from explorer.arrays import Array
from explorer.data.decoding.framing import Fit, Framing, Interpolation, Resizer, Size
from explorer.errors import UserError
from explorer.models.loading.own_code import printing_to_stderr
from explorer.models.preprocessing import IMAGENET_MEAN, IMAGENET_STD, Prepare, Preprocessing

_PROBE = Size(400, 600)
# In levels from 0 to 255. Only floating-point error is allowed.
_TOLERANCE = 0.02
_GEOMETRIES_TRIED = 8
# Enough to catch a step that is taken one time in ten.
_REPEATS = 12
_CROPPED_SHARES = (1, 0.95, 0.9, 0.875, 0.8, 0.75)


def as_function(transform: Callable[..., Any], photo: Image.Image, channels: int = 3) -> Prepare:
    """Return the transform as a function of a Pillow image.

    It is given pictures in the first form that it takes and that gives `channels`.
    """

    def call(*picture: Any, **named: Any) -> Array:
        with printing_to_stderr():
            if hasattr(transform, "preprocess") or hasattr(transform, "image_processor"):
                result = transform(images=picture[0], return_tensors="pt")
            else:
                result = transform(*picture, **named)
        if isinstance(result, Mapping):
            result = result["pixel_values" if "pixel_values" in result else "image"]
        numbers = np.asarray(
            result.detach().cpu().float() if torch.is_tensor(result) else result, np.float32
        )
        numbers = numbers[0] if numbers.ndim == 4 and len(numbers) == 1 else numbers
        if numbers.ndim == 3 and len(numbers) > 3 and numbers.shape[2] in (1, 3):
            numbers = numbers.transpose(2, 0, 1)
        if numbers.ndim != 3 or len(numbers) not in (1, 3):
            raise ValueError(f"it returns an array of shape {numbers.shape}")
        return numbers

    forms: list[Prepare] = [
        call,
        lambda picture: call(picture.convert("L")),
        lambda picture: call(pil_to_tensor(picture)),
        lambda picture: call(image=np.array(picture)),  # Albumentations
        lambda picture: call(np.array(picture)),
    ]
    working, errors = [], []
    for form in forms:
        try:
            if len(form(photo)) == channels:
                return form
            working.append(form)
        except Exception as error:  # the user's own code may raise anything
            errors.append(error)
    if working:
        return working[0]
    raise UserError(
        f"The transform does not turn a Pillow image into a channels × height × width tensor "
        f"({type(errors[0]).__name__}: {errors[0]}); give the one that the model is evaluated with."
    ) from errors[0]


def read_transform(prepare: Prepare, photos: Sequence[Image.Image], what: str) -> Preprocessing:
    """Return a transform's steps, or the nearest that can be found. Refuse one that is random.

    `what` names it, as in "the transform".
    """
    results = [prepare(photo) for photo in photos]
    pairs = list(zip(photos, results, strict=True)) * _REPEATS
    if any(not np.array_equal(prepare(photo), result, equal_nan=True) for photo, result in pairs):
        raise UserError(
            f"{what.capitalize()} gives different results for the same photo; give the one that "
            "the model is evaluated with, not the one that it was trained with."
        )
    if len({result.shape for result in results}) > 1:
        raise UserError(
            f"{what.capitalize()} gives photos different sizes; give photos of one size, or add a "
            "resize and a crop to it."
        )
    size, origin = Size(*results[0].shape[1:]), f"from {what}, checked on {len(photos)} photos"
    Framing(size=size)  # refuses a size beyond the limits before any search
    geometries: list[Framing] = []
    with suppress(Exception), np.errstate(all="ignore"):
        base = _levels(prepare)

        def levels(picture: Image.Image) -> Array:
            return base.levels(prepare(picture))

        if levels(_texture(_PROBE)).shape[:2] == size == levels(_texture(Size(500, 300))).shape[:2]:
            geometries, drawn = _geometries(levels, base.framing, size)
        else:
            raise ValueError("Photos of other shapes get other sizes.")
        expected = [(picture, levels(picture)) for picture in (*drawn, *photos)]
        for framing in (variant for each in geometries for variant in _variants(each)):
            if all(_gaps(framing, *pair).max() <= _TOLERANCE for pair in expected):
                return replace(base, framing=framing, origin=origin)
    sizes = {Size(photo.height, photo.width) for photo in photos}
    one_size = sizes.pop() if len(sizes) == 1 and not geometries else None
    return _nearest(prepare, results[0].shape, geometries, what, one_size)


def _nearest(
    prepare: Prepare, shape: tuple[int, ...], found: list[Framing], what: str, photos: Size | None
) -> Preprocessing:
    """Return the framing, `found` or usual, whose view of a drawn picture is most like its own.

    A transform may rely on all `photos` having one size, so the picture is drawn at that size.
    """
    size = Size(*shape[1:])
    resizes = [Size(*(round(side / share) for side in size)) for share in _CROPPED_SHARES]
    usual = [
        Framing(size=size, resize=resize, fit=fit)
        for resize in resizes
        for fit in ("stretch", "cover", "contain")
    ]
    with suppress(UserError):
        usual += [Framing(size=size, resize=photos, fit="stretch")] if photos else []
    picture, framing, placed = _texture(photos or Size(331, 457)), usual[0], "may be misplaced"
    with suppress(Exception):  # the user's own code may raise anything on a drawn picture
        seen = prepare(picture).mean(axis=0).ravel()
        likeness = {
            each: abs(np.corrcoef(seen, each.pixels(picture).mean(axis=2).ravel())[0, 1])
            for each in (*found, *usual)
        }
        if likeness[best := max(likeness, key=likeness.__getitem__)] > 0.5:
            framing, placed = best, "are placed by these steps"
    origin = f"the network gets {what}'s own output, and patches and regions {placed}"
    levels = IMAGENET_MEAN[: shape[0]], IMAGENET_STD[: shape[0]]
    return Preprocessing(framing=framing, mean=levels[0], std=levels[1], exact=False, origin=origin)


def _levels(prepare: Prepare) -> Preprocessing:
    """The mean, the std and the treatment of colour, from what becomes of plain pictures."""

    def middle(colour: str) -> Array:
        numbers = prepare(Image.new("RGB", (_PROBE.height, _PROBE.height), colour))
        return numbers[:, numbers.shape[1] // 2, numbers.shape[2] // 2].astype(float)

    black, span = middle("black"), middle("white") - middle("black")
    if not span.min() > 0:
        raise ValueError("White is not brighter than black.")
    red = (middle("red") - black) / span
    mean, std = (tuple(float(f"{n:.6g}") + 0 for n in each) for each in (-black / span, 1 / span))
    framing = Framing(grey="before" if np.ptp(red) < 0.1 else "no")
    return Preprocessing(framing=framing, mean=mean, std=std, bgr=bool(red[-1] - red[0] > 0.5))


def _geometries(
    levels: Prepare, base: Framing, size: Size
) -> tuple[list[Framing], list[Image.Image]]:
    """The likeliest ways of resizing and cropping, and pictures that tell them apart."""
    height, width = (_resized_length(levels, axis) for axis in (0, 1))
    shares = [side / probe for side, probe in zip(size, _PROBE, strict=True)]
    scale = height / _PROBE.height
    near: dict[Fit, Sequence[float]] = {
        "shorter side": (height, height),
        "stretch": (height, width),
        "cover": [side * scale / max(shares) for side in size],
        "contain": [side * scale / min(shares) for side in size],
    }
    corner = levels(Image.new("RGB", (_PROBE.width, _PROBE.height // 4), "white"))[0, 0]
    candidates = [
        replace(
            base,
            size=size,
            resize=Size(round(sides[0]) + down, round(sides[1]) + across),
            fit=fit,
            interpolation="bilinear",
            rounds_down=rounds_down,
            border=tuple(round(level) for level in corner) if fit == "contain" else base.border,
        )
        for fit, sides in near.items()
        for down, across, rounds_down in product((0, -1, 1), (0, -1, 1), (False, True))
        if (fit != "shorter side" or down == across) and min(sides) >= 9
    ]
    # Four lengths in a row meet every way of rounding a margin.
    shapes = [(331, 457), (389, 270), *((round(height), round(height) + n) for n in range(20, 24))]
    drawn = [_texture(Size(*shape)) for shape in shapes]
    judged = [(picture, levels(picture)) for picture in drawn[:2]]
    candidates.sort(key=lambda each: sum(_gaps(each, *pair).mean() for pair in judged))
    likeliest = candidates[:_GEOMETRIES_TRIED]
    return likeliest, drawn


def _resized_length(levels: Prepare, axis: int) -> float:
    """One side of the probe after resizing, from how steep a ramp along it has become."""
    ramp = np.indices(_PROBE)[axis] * 255 / _PROBE[axis]
    seen = levels(Image.fromarray(ramp.round().astype(np.uint8)).convert("RGB"))[..., 0]
    line = seen[:, seen.shape[1] // 2] if axis == 0 else seen[len(seen) // 2]
    places = np.arange(len(line))[len(line) // 4 : -(len(line) // 4)]
    slope = np.polyfit(places, line[places], 1)[0]
    if slope < 0.01:
        raise ValueError("The picture is mirrored, turned or evened out.")
    return 255 / slope


def _variants(geometry: Framing) -> Iterator[Framing]:
    """Every library's way of doing it."""
    orders = [geometry] if geometry.grey == "no" else [geometry, replace(geometry, grey="after")]
    for each in orders:
        for interpolation in get_args(Interpolation):
            plain = replace(each, interpolation=interpolation)
            yield plain
            if interpolation in ("bilinear", "bicubic", "nearest"):
                for resizer, antialias in product(get_args(Resizer), (True, False)):
                    if resizer != plain.resizer:
                        yield replace(plain, resizer=resizer, antialias=antialias)


def _gaps(framing: Framing, picture: Image.Image, expected: Array) -> Array:
    return np.abs(framing.pixels(picture) - expected)


def _texture(size: Size) -> Image.Image:
    """Blotches, which show where a crop lies, under grain, which shows how it was resized."""
    random = np.random.default_rng(0)
    blotches = Image.fromarray(random.integers(224, size=(24, 24, 3), dtype=np.uint8))
    smooth = np.asarray(blotches.resize(size[::-1], Image.Resampling.BILINEAR))
    return Image.fromarray(smooth + random.integers(32, size=(*size, 3), dtype=np.uint8))
