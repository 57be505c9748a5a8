"""Working out what a transform or an image processor does, by giving it pictures.

The result is plain data, so a workspace can repeat it without the transform. It is accepted only
if it gives the transform's own numbers on drawn pictures and on real photos.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any, TypeAlias, get_args

import numpy as np
import torch
from PIL import Image
from torchvision.transforms.functional import pil_to_tensor

from explorer.arrays import Array
from explorer.data.decoding.framing import Fit, Framing, Interpolation, Resizer, Size
from explorer.errors import UserError
from explorer.models.preprocessing import Preprocessing
from explorer.option_names import option

# From a photo to (channels, H, W) numbers.
Prepare: TypeAlias = Callable[[Image.Image], Array]

_PROBE = Size(400, 600)
# In levels from 0 to 255. Only floating-point error is allowed.
_TOLERANCE = 0.02
_GEOMETRIES_TRIED = 8


def as_function(transform: Callable[..., Any], photo: Image.Image, channels: int = 3) -> Prepare:
    """The transform, given pictures in the first form that it takes and that gives `channels`."""

    def call(picture: Any) -> Array:
        if hasattr(transform, "preprocess") or hasattr(transform, "image_processor"):
            result = transform(images=picture, return_tensors="pt")
        else:
            result = transform(picture)
        result = result["pixel_values"] if isinstance(result, Mapping) else result
        numbers = torch.as_tensor(result).detach().cpu().float().numpy()
        numbers = numbers[0] if numbers.ndim == 4 and len(numbers) == 1 else numbers
        if numbers.ndim != 3 or len(numbers) not in (1, 3):
            raise ValueError(f"it returns an array of shape {numbers.shape}")
        return numbers

    forms: list[Prepare] = [
        call,
        lambda picture: call(picture.convert("L")),
        lambda picture: call(pil_to_tensor(picture)),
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
    """Refuses one that is random, or does more than resize, crop, pad and standardise.

    `what` names it, as in "the transform".
    """
    results = [prepare(photo) for photo in photos]
    if any(
        not np.array_equal(prepare(p), result) for p, result in zip(photos, results, strict=True)
    ):
        raise UserError(
            f"{what.capitalize()} gives different results for the same photo; give the one that "
            "the model is evaluated with, not the one that it was trained with."
        )
    if len({result.shape for result in results}) > 1:
        raise UserError(f"{what.capitalize()} gives photos different sizes; end it with a crop.")
    size, origin = Size(*results[0].shape[1:]), f"from {what}, checked on {len(photos)} photos"
    Framing(size=size)  # refuses a size beyond the limits before any search
    with suppress(UserError, ValueError, RuntimeError):
        base = _levels(prepare)

        def levels(picture: Image.Image) -> Array:
            return _as_levels(prepare(picture), base)

        if levels(_texture(_PROBE)).shape[:2] == size == levels(_texture(Size(500, 300))).shape[:2]:
            geometries, drawn = _geometries(levels, base.framing, size)
        else:
            geometries, drawn = [replace(base.framing, size=size, resize=size, fit="stretch")], []
            origin += "; photos of other shapes are assumed to be stretched"
        expected = [(picture, levels(picture)) for picture in (*drawn, *photos)]
        for framing in (variant for each in geometries for variant in _variants(each)):
            if all(_gaps(framing, *pair).max() <= _TOLERANCE for pair in expected):
                return replace(base, framing=framing, origin=origin)
    raise UserError(
        f"{what.capitalize()} does more than resize, crop the centre, pad, turn grey and "
        "standardise, or does so in a way that cannot be repeated exactly; apply its other steps "
        f"to the files or in the model's forward, or describe it with {option('--size')}, "
        f"{option('--resize')}, --interpolation, {option('--mean')} and {option('--std')}."
    )


def _levels(prepare: Prepare) -> Preprocessing:
    """The mean, the std and the treatment of colour, from what becomes of plain pictures."""

    def middle(colour: str) -> Array:
        numbers = prepare(Image.new("RGB", (_PROBE.height, _PROBE.height), colour))
        return numbers[:, numbers.shape[1] // 2, numbers.shape[2] // 2].astype(float)

    black, span = middle("black"), middle("white") - middle("black")
    if span.min() <= 0:
        raise ValueError("White is not brighter than black.")
    red = (middle("red") - black) / span
    mean, std = (tuple(float(f"{n:.6g}") + 0 for n in each) for each in (-black / span, 1 / span))
    framing = Framing(grey="before" if np.ptp(red) < 0.1 else "no")
    return Preprocessing(framing=framing, mean=mean, std=std, bgr=bool(red[-1] - red[0] > 0.5))


def _as_levels(numbers: Array, base: Preprocessing) -> Array:
    """Undo the standardising, giving (H, W, 3) levels from 0 to 255."""
    levels = (numbers.transpose(1, 2, 0) * base.std + base.mean) * 255
    return np.broadcast_to(levels[..., ::-1] if base.bgr else levels, (*levels.shape[:2], 3))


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
