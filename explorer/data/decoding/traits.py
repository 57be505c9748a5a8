"""What one look at each image file tells, and how a set of them is therefore decoded."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from explorer.data.decoding.copies import sketch
from explorer.data.decoding.photo_files import (
    Decoding,
    PixelRange,
    as_rgb,
    choose_range,
    load_image,
    profile_mode,
    read_file,
    span,
)
from explorer.data.image_set import ImageSet
from explorer.option_names import option


class Traits(NamedTuple):
    """What one look at an image tells.

    `sketch` is for finding its copies, and `profile` is the mode of any other than sRGB's.

    An image of more than eight bits has a `span` of values, which may be `floating`. One that is
    `altered` looks different upright and over white than as it was saved.
    """

    sketch: str
    profile: str = ""
    span: Sequence[float] | None = None
    floating: bool = False
    altered: bool = False
    size: Sequence[int] = (1, 1)


def read_traits(path: Path) -> Traits:
    """Return the traits of the image in a file."""
    loaded = load_image(read_file(path), path.name)
    image = loaded.image
    is_clear = image.has_transparency_data and np.asarray(image.convert("RGBA"))[..., 3].min() < 255
    altered = bool(loaded.turned or is_clear)
    traits = Traits(
        sketch(as_rgb(loaded)), profile_mode(image), altered=altered, size=list(image.size)
    )
    if loaded.deep is None:
        return traits
    return traits._replace(span=list(span(loaded.deep)), floating=loaded.floating)


def choose_decoding(
    traits: Collection[Traits], given: PixelRange | None, own_head: bool, as_saved: bool = False
) -> Decoding:
    """Return a decoding with one range for integers and one for floats, unless one is `given`.

    A model's own head learnt from values as Pillow opens them, so only a new head gets sRGB.
    CMYK is converted for both, since its inks are no colours without their profile, unless the
    photos are wanted `as_saved`.
    """

    def chosen(floating: bool) -> PixelRange | None:
        spans = [each.span for each in traits if each.span and each.floating == floating]
        return given or (choose_range(spans, floating) if spans else None)

    return Decoding(
        integers=chosen(False),
        floats=chosen(True),
        profiles="cmyk" if own_head else "all",
        as_saved=as_saved,
    )


def with_decoding(
    images: ImageSet,
    traits: Sequence[Traits],
    given: PixelRange | None,
    own_head: bool,
    as_saved: bool = False,
) -> ImageSet:
    """Return the images with the decoding that suits their `traits`, and hashes that cover it."""
    decoding = choose_decoding(traits, given, own_head, as_saved)
    pairs = zip(images.digests, traits, strict=True)
    digests = [decoded_digest(digest, each, decoding) for digest, each in pairs]
    return replace(images, digests=digests, decoded_by=asdict(decoding))


def decoded_digest(digest: str, traits: Traits, decoding: Decoding) -> str:
    """Return the file's hash, followed by one of any choice that its pixels depend on."""
    within = decoding.range_of(traits.floating) if traits.span else None
    converted = decoding.converts(traits.profile)
    unaltered = "as saved" if traits.altered and decoding.as_saved else ""
    if not (within or converted or unaltered):
        return digest
    choices = repr(([float(end) for end in within or ()], converted)) + unaltered
    return digest + hashlib.sha256(choices.encode()).hexdigest()[:6]


def describe_decoding(traits: Collection[Traits], decoding: Decoding, given: bool) -> list[str]:
    """Return sentences on any deep, turned or transparent images, and on colour profiles."""
    lines = []
    for floating, kind in ((False, "of more than 8 bits"), (True, "of floats")):
        spans = [each.span for each in traits if each.span and each.floating == floating]
        if spans and (within := decoding.range_of(floating)):
            found = PixelRange(min(s[0] for s in spans), max(s[1] for s in spans))
            origin = "as given" if given else f"which {option('--pixel-range')} overrides"
            lines.append(
                f"Pixel range: {within}, {origin}. The {len(spans):,} images {kind} have values "
                f"from about {found}."
            )
    if given and not lines:
        lines.append("Pixel range: not used, since no image has more than 8 bits.")
    if (altered := sum(each.altered for each in traits)) and decoding.as_saved:
        lines.append(
            f"Turned or transparent photos: {altered:,}. Your model gets them as saved, as "
            f"from Image.open().convert('RGB'); {option('--upright')} shows it them upright "
            "and over white."
        )
    elif altered:
        lines.append(
            f"Turned or transparent photos: {altered:,}, made upright and laid over white."
        )
    profiles = [decoding.converts(each.profile) for each in traits if each.profile]
    if converted := sum(profiles):
        lines.append(f"Colour profiles: {converted:,} converted to sRGB.")
    if left := len(profiles) - converted:
        lines.append(
            f"Colour profiles: {left:,} not applied, as in a plain Image.open().convert('RGB')."
        )
    return lines
