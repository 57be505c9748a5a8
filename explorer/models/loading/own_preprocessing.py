"""A model's preprocessing: from its own settings, or as the user stated it."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import timm
import torchvision
from PIL import Image
from torch import nn

from explorer.data.decoding.framing import MAX_SIDE, Fit, Framing, Size
from explorer.errors import Unavailable, UserError
from explorer.models.loading.architectures import TORCHVISION, first_convolution
from explorer.models.loading.choice import PixelChoice
from explorer.models.loading.loader import Loaded
from explorer.models.loading.own_code import NeedsCode
from explorer.models.loading.transform_steps import as_function, read_transform
from explorer.models.preprocessing import IMAGENET_MEAN, IMAGENET_STD, Prepare, Preprocessing
from explorer.models.training.recipe import TINY
from explorer.option_names import option, surface

_MOST_STRETCH, _MOST_OBLONG = 1.2, 3
_USUAL = "as is usual"
_USUAL_SETTINGS = {
    "input_size": (3, 224, 224),
    "crop_pct": 0.95,
    "interpolation": "bicubic",
    "mean": IMAGENET_MEAN,
    "std": IMAGENET_STD,
}


def whole_photo(own: Preprocessing, size: Size, shapes: Sequence[float]) -> Preprocessing:
    """Return `own`, changed so that the network gets all of a photo, at this size.

    `shapes` are some photos' widths over their heights. If nearly all are close to that of `size`,
    photos are resized to it. Otherwise each keeps its shape, and is padded with the mean colour.
    """
    stretches = np.abs(np.log(np.array(shapes) * size.height / size.width))
    is_alike = np.quantile(stretches, 0.9) <= math.log(_MOST_STRETCH)
    border = tuple(round(255 * level) for level in _each(own.mean, 3))[:: -1 if own.bgr else 1]
    framing = replace(own.framing, size=size, resize=size, fit="stretch")
    if not is_alike:
        framing = replace(framing, fit="contain", border=border)
    return replace(
        own, framing=framing, origin=f"the whole photo, for a new head; the rest {own.origin}"
    )


def usual_size(own: Size, shapes: Sequence[float], step: int = 32) -> Size:
    """Return a size of the median shape and about the `own` area, in multiples of `step`."""
    shape = float(np.clip(np.median(shapes), 1 / _MOST_OBLONG, _MOST_OBLONG))
    oblong, area = max(shape, 1 / shape), own.height * own.width
    short = max(1, round(math.sqrt(area / oblong) / step))
    long = min(round(short * oblong), MAX_SIDE // step)
    if long <= short:
        return own
    # With just as many patches, a ViT would run with its positions in the wrong places.
    long -= short * long * step**2 == area
    return Size(short * step, long * step) if shape > 1 else Size(long * step, short * step)


def patch_step(architecture: str, network: nn.Module | None = None) -> int:
    """Return the number of pixels that the network's input sides should be a multiple of."""
    named = re.search(r"patch(\d+)", architecture)
    patch = getattr(getattr(network, "config", None), "patch_size", named and int(named[1]))
    return patch if isinstance(patch, int) and 32 % patch else 32


def asked_size(asked: PixelChoice, photo: Image.Image) -> Size | None:
    """Return the input size that the user gave, which some networks have to be built for."""
    if asked.transform is not None:
        return Size(*as_function(asked.transform, photo)(photo).shape[1:])
    return asked.size


def own_transform(
    network: nn.Module, transform: Callable[..., Any] | None, photo: Image.Image
) -> Prepare | None:
    """Return the user's transform, if any, as a function that gives what this network takes."""
    return None if transform is None else as_function(transform, photo, _channels(network))


def _channels(network: nn.Module, usual: int = 3) -> int:
    if not (first := first_convolution(network)):
        return usual
    # With any other number it is not the first to run, or running it will say what is wrong.
    return 1 if first[1].in_channels == 1 else 3


def choose_preprocessing(
    loaded: Loaded, asked: PixelChoice, photos: Sequence[Image.Image]
) -> Preprocessing:
    """Return the model's preprocessing, with the user's changes.

    Refuse a model that came without settings, unless the user has stated them.
    """
    if loaded.bare and not (asked.is_complete or asked.preprocessing):
        raise _unstated_error(loaded, "Its weights do not say how its photos were prepared")
    if prepare := own_transform(loaded.network, asked.transform, photos[0]):
        return read_transform(prepare, photos, "the transform")
    size, channels = asked.size, _channels(loaded.network, len(asked.mean or IMAGENET_MEAN))
    own = _from_processor(loaded, asked, photos, channels)
    if own is None:
        own = default_preprocessing(loaded.architecture, loaded.network, size)
    elif size:
        own = replace(own, framing=_at_size(own.framing, size))
    if own.origin == _USUAL and loaded.architecture != TINY and not asked.is_complete:
        raise _unstated_error(
            loaded, "It has no published settings for its photos", has_settings=False
        )
    chosen = _with_choices(own, asked, channels, by_hand=loaded.bare and not asked.preprocessing)
    if not asked.is_complete and (other := _recorded_otherwise(loaded.recorded, chosen, asked)):
        raise _unstated_error(loaded, f"Its file records {other}, unlike the architecture", False)
    return chosen


def _recorded_otherwise(
    recorded: Mapping[str, Any], chosen: Preprocessing, asked: PixelChoice
) -> str:
    """A recorded setting that `chosen` does not follow and the user did not overrule, or ""."""
    size, resize = chosen.framing.size, chosen.framing.resize
    ours: dict[str, Any] = {
        "mean": chosen.mean,
        "std": chosen.std,
        "crop_pct": size.height / resize.height,
    }
    overruled = {"mean": asked.mean, "std": asked.std, "crop_pct": asked.resize}
    for name, value in recorded.items():
        with suppress(TypeError, ValueError):
            theirs = np.ravel(value)[0 if name in ours else -2 :].astype(float)
            if not overruled.get(name, asked.size) and not np.allclose(
                theirs, ours.get(name, size), atol=0.005
            ):
                return f"{name}={value!r}"
    return ""


def _unstated_error(loaded: Loaded, cause: str, has_settings: bool = True) -> UserError:
    usual = {
        "Resize(256), CenterCrop(224), ImageNet's Normalize": ("256", IMAGENET_MEAN, IMAGENET_STD),
        "Resize((224, 224)), ImageNet's Normalize": ("224x224", IMAGENET_MEAN, IMAGENET_STD),
        "Resize((224, 224)), no Normalize": ("224x224", (0,), (1,)),
    }
    lines, in_python = [], surface() == "python"
    for steps, (resize, mean, std) in usual.items():
        flags = f"--resize {resize} --mean {_with_commas(mean)} --std {_with_commas(std)}"
        keywords = f'resize="{resize}", mean={list(mean)}, std={list(std)}'
        lines.append(f"  {keywords if in_python else flags}    # {steps}")
    if has_settings:
        lines.append(
            f"  {option('--preprocessing architecture')}    # as the published weights expect"
        )
    remedies = {
        "command": "add one of these:\n" + "\n".join(lines),
        "python": "pass the transform= that you evaluate with, or one of these:\n"
        + "\n".join(lines),
        "form": f"choose it under {option('--preprocessing')}.",
    }
    return UserError(
        f"{loaded.title} needs its preprocessing stated. {cause}, and a wrong guess would change "
        f"its answers unnoticed; {remedies[surface()]}"
    )


def _with_commas(levels: Sequence[float]) -> str:
    return ",".join(map(str, levels))


def default_preprocessing(
    architecture: str, network: nn.Module | None = None, size: Size | None = None
) -> Preprocessing:
    """Return the preprocessing in timm's or torchvision's settings, at `size` if that is given."""
    size = size or _built_for(network)
    if architecture.startswith(TORCHVISION):
        name = architecture.removeprefix(TORCHVISION)
        steps = torchvision.models.get_model_weights(name).DEFAULT.transforms()
        framing = Framing(
            size=Size(*steps.crop_size * 2),
            resize=Size(*steps.resize_size * 2),
            interpolation=steps.interpolation.value,
        )
        return Preprocessing(
            framing=_at_size(framing, size or framing.size),
            mean=tuple(steps.mean),
            std=tuple(steps.std),
            origin=f"from torchvision's settings for {name}",
        )
    settings = getattr(network, "pretrained_cfg", None)
    is_timms = architecture not in ("", TINY) and ":" not in architecture
    if not settings and is_timms and (config := timm.get_pretrained_cfg(architecture)):
        settings = config.to_dict()
    if settings:
        return _from_timm(settings, size, "from the model's timm settings")
    return _from_timm(_USUAL_SETTINGS, size, _USUAL)


def _from_processor(
    loaded: Loaded, asked: PixelChoice, photos: Sequence[Image.Image], channels: int
) -> Preprocessing | None:
    """None if there is no image processor, or the user has described what takes its place."""
    try:
        if loaded.processor and (processor := loaded.processor()):
            prepare = as_function(processor, photos[0], channels)
            if (found := read_transform(prepare, photos, "the model's image processor")).exact:
                return found
            raise NeedsCode(
                "The model's image processor does more than resize, crop and standardise"
            )
    except UserError as error:
        is_optional = loaded.bare and isinstance(error, Unavailable)
        if not asked.resize and not is_optional:
            raise
    return None


def _built_for(network: nn.Module | None) -> Size | None:
    """The one input size that a transformer takes."""
    if (settings := getattr(network, "pretrained_cfg", None)) and not settings.get(
        "fixed_input_size"
    ):
        return None
    patches, config = getattr(network, "patch_embed", None), getattr(network, "config", None)
    for owner, name in ((patches, "img_size"), (network, "image_size"), (config, "image_size")):
        sides = getattr(owner, name, None)
        with suppress(TypeError):
            return Size(sides, sides) if isinstance(sides, int) else Size(*sides)  # type: ignore[misc]
    return None


def _from_timm(settings: Mapping[str, Any], size: Size | None, origin: str) -> Preprocessing:
    """What timm's `create_transform` does for evaluation."""
    size = size or Size(*settings["input_size"][1:])
    resize = Size(*(math.floor(side / (settings.get("crop_pct") or 0.875)) for side in size))
    fits: dict[str, Fit] = {"squash": "stretch", "border": "contain"}
    fit = fits.get(settings.get("crop_mode", ""), _keeping_shape(resize))
    mean, std = tuple(settings["mean"]), tuple(settings["std"])
    framing = Framing(size=size, resize=resize, fit=fit, interpolation=settings["interpolation"])
    if fit == "contain":
        framing = replace(framing, border=tuple(round(255 * level) for level in _each(mean, 3)))
    return Preprocessing(framing=framing, mean=mean, std=std, origin=origin)


def _keeping_shape(resize: Size) -> Fit:
    return "shorter side" if resize.height == resize.width else "cover"


def _at_size(framing: Framing, size: Size) -> Framing:
    """Cropping the same share of the photo."""
    sides = zip(size, framing.resize, framing.size, strict=True)
    resize = Size(*(side * resized // cropped for side, resized, cropped in sides))
    fit = _keeping_shape(resize) if framing.fit in ("shorter side", "cover") else framing.fit
    return replace(framing, size=size, resize=resize, fit=fit)


def _with_choices(
    own: Preprocessing, asked: PixelChoice, channels: int, by_hand: bool
) -> Preprocessing:
    framing, origin = own.framing, own.origin
    if asked.resize:
        fit: Fit = "stretch" if isinstance(asked.resize, Size) else "shorter side"
        resize = (
            asked.resize if isinstance(asked.resize, Size) else Size(asked.resize, asked.resize)
        )
        # Unless it is asked for, a crop never reaches beyond the photo.
        whole = by_hand and fit == "stretch"
        size = asked.size or (resize if whole else Size(*map(min, framing.size, resize)))
        # As torchvision's Resize, unless the architecture's settings are asked for.
        interpolation = "bilinear" if by_hand else framing.interpolation
        framing = Framing(size=size, resize=resize, fit=fit, interpolation=interpolation)
    if asked.interpolation:
        framing = replace(framing, interpolation=asked.interpolation)
    if channels == 1 and framing.grey == "no":
        framing = replace(framing, grey="before")
    if channels == 1 and max(len(asked.mean or ()), len(asked.std or ())) > 1:
        raise UserError(
            f"The model takes one channel; give {option('--mean')} and {option('--std')} one "
            "number each."
        )
    if channels < own.channels and not (asked.mean and asked.std):
        raise UserError(
            f"The model takes one channel; give its {option('--mean')} and {option('--std')}, one "
            "number each."
        )
    if given := [name for name in asked.given if name != "preprocessing"]:
        names = f"{', '.join(given[:-1])} and {given[-1]}" if len(given) > 1 else given[0]
        origin = (
            "as given" if by_hand or len(given) == 5 else f"{names} as given, the rest {origin}"
        )
    mean, std = _each(asked.mean or own.mean, channels), _each(asked.std or own.std, channels)
    return replace(own, framing=framing, mean=mean, std=std, origin=origin)


def _each(levels: Sequence[float], channels: int) -> tuple[float, ...]:
    """A number for each channel. Any other count is left for `Preprocessing` to refuse."""
    return tuple(levels) * (channels if len(levels) == 1 else 1)
