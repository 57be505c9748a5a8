"""Masks: telling them from photos, finding each photo's, and reading them."""

import io
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TypeVar

import numpy as np
from PIL import Image, ImageColor, ImageOps
from PIL.ExifTags import Base

from explorer.arrays import Array
from explorer.data.decoding.photo_files import FORMATS, load_image, read_file
from explorer.data.splits.split_names import words_of
from explorer.errors import UserError
from explorer.option_names import option

_SURE_WORD = re.compile(r"masks?|trimaps?|segmentations?|groundtruths?|truths?|mattes?")
_LIKELY_WORD = re.compile(
    r"gts?|segs?|segm|annotations?|annos?|labels?|lesions?|rois?|alphas?|superpixels|manual"
)
_TOKEN = re.compile(r"[^\W_]+")
_SAMPLES = 3
_ROWS_LOOKED_AT = 64
_SHAPE_TOLERANCE = 0.03
_JPEG_NOISE = 24

Item = TypeVar("Item")


class _Inspection(NamedTuple):
    """What an image is like. A `flat` one is made of even patches, as a mask is."""

    size: tuple[int, int]
    flat: bool
    grey: bool


def has_mask_word(name: str) -> bool:
    """Return whether a name has a word that is used for masks, such as "mask" or "gt"."""
    return any(_SURE_WORD.fullmatch(w) or _LIKELY_WORD.fullmatch(w) for w in words_of(name))


def find_masks(root: Path, names: Sequence[str]) -> dict[str, bool]:
    """Return the images that are masks of the others, each with whether that is certain.

    Names only suggest it, since "mask" may be a class, and each class may have a "1.png". So a few
    files of each folder and kind of name are opened, to see if they are flat and the photos not.
    It is uncertain where they have a folder of their own, whose name does not speak of masks.
    """
    by_stem = _by_stem(names)
    families: dict[tuple[str, str, str], list[tuple[str, str]]] = defaultdict(list)
    for name in names:
        folder, _, file = name.rpartition("/")
        stem, suffix = _stem(name), file.rpartition(".")[2].lower()
        base = next((each for each in _bases(stem) if each in by_stem and each != stem), "")
        base = base or (stem if len(by_stem[stem]) > 1 else "")
        rest = re.sub(r"\d+", "", stem.replace(base, "", 1))
        if base or "mask" in name.lower() or "seg" in name.lower() or "truth" in name.lower():
            families[folder, rest, suffix].append((name, base))

    unworded = [name for name in _evenly_spaced(names, 60) if not has_mask_word(name)]
    photos_are_flat: bool | None = None
    found: dict[str, bool] = {}
    for (folder, rest, suffix), members in families.items():
        words = words_of(f"{folder}/{rest}")
        is_worded, is_named = has_mask_word(f"{folder}/{rest}"), any(map(_SURE_WORD.match, words))
        if not is_worded and suffix in ("jpg", "jpeg"):
            continue
        is_beside = True
        for name, base in _evenly_spaced(members, _SAMPLES):
            if not (look := _inspect(root / name)) or not (look.flat or (look.grey and is_named)):
                break
            partners = _nearest(name, [each for each in by_stem.get(base, ()) if each != name])
            looks = [each for other in partners[:_SAMPLES] if (each := _inspect(root / other))]
            looks = [each for each in looks if fits(look.size, each.size)]
            if not look.flat:
                is_mask = any(not each.grey and each.size == look.size for each in looks)
            elif looks and has_mask_word(rest):
                is_mask = True
            elif is_named and not looks:
                if photos_are_flat is None:
                    others = filter(
                        None, (_inspect(root / each) for each in _evenly_spaced(unworded, 5))
                    )
                    photos_are_flat = all(each.flat for each in others)
                is_mask = not photos_are_flat
            else:
                is_mask = any(not each.flat for each in looks)
            if not is_mask:
                break
            is_beside &= any(_folders(each) <= _folders(name) for each in partners[:1])
        else:
            found |= dict.fromkeys((name for name, _ in members), is_worded or is_beside)
    return found


def pair_masks(photos: Sequence[str], masks: Sequence[str]) -> dict[str, str]:
    """Return the mask of each photo that has one: its namesake, perhaps with a suffix.

    Among namesakes, the folders decide.
    """
    by_stem = _by_stem(photos)
    photo_folders = {PurePosixPath(name.casefold()).parent.name for name in photos}
    claims: dict[str, list[str]] = defaultdict(list)
    for mask in masks:
        stem = _stem(mask)
        # "7_2" is the mask of a photo "7_2" that is not listed, and not a mask of "7".
        bases = (b for b in _bases(stem) if re.search(r"[^\W\d_]", stem.replace(b, "", 1)))
        owners = by_stem.get(next((each for each in (stem, *bases) if each in by_stem), ""), [])
        folder = PurePosixPath(mask.casefold()).parent.name
        if folder in photo_folders:
            owners = [name for name in owners if folder in _folders(name)]
        if len(owners := _nearest(mask, owners)) > 1:
            raise UserError(
                f"{mask} could be the mask of {owners[0]} or of {owners[1]}; give the masks the "
                "photos' folders, or name each in a table's mask column."
            )
        for owner in owners:
            claims[owner].append(mask)
    pairs = {photo: _nearest(photo, found) for photo, found in claims.items()}
    for photo, (first, *others) in pairs.items():
        if others:
            raise UserError(
                f"{photo} has several masks, such as {first} and {others[0]}; give "
                f"{option('--masks')} a folder with one for each photo, or use a mask column."
            )
    return {photo: found[0] for photo, found in pairs.items()}


def fits(mask: Sequence[int], photo: Sequence[int]) -> bool:
    """Return whether a mask of this size has the shape of the photo, upright or on its side."""
    return _same_shape(mask, photo) or _same_shape(mask[::-1], photo)


def decode_mask(data: bytes, name: str, value: str, photo: bytes, upright: bool) -> Array:
    """Return (H, W) truth values that mark the object, on the pixels of the decoded photo.

    `photo` is that photo's file, which is either turned `upright` or left as saved. A mask lies on
    the photo's pixels as they were saved, unless only the upright photo has its shape.
    """
    mask = Image.fromarray(marked(load_image(data, name, whole=True).image, value))
    header, own_header = (Image.open(io.BytesIO(each), formats=FORMATS) for each in (photo, data))
    turn, own_turn = (each.getexif().get(Base.Orientation, 1) for each in (header, own_header))
    if header.format == "TIFF":
        # Pillow always turns a TIFF, and gives its size as turned.
        size, upright = header.size[::-1] if turn in range(5, 9) else header.size, True
    else:
        size = header.size
    if own_turn in range(2, 9) or not _same_shape(mask.size, size):
        mask = _upright(mask, {6: 8, 8: 6}.get(turn, turn))
    if not _same_shape(mask.size, size):
        raise UserError(f"{name} does not have the shape of its photo; save it the same way up.")
    mask = mask.resize(size, Image.Resampling.NEAREST)
    return np.asarray(_upright(mask, turn) if upright else mask)


def marked(mask: Image.Image, value: str = "") -> Array:
    """Return (H, W) truth values: where a mask has this level or colour, or else is not zero."""
    noise = _JPEG_NOISE if mask.format == "JPEG" else 0
    if value:
        levels, colour = _parsed(value)
        if colour:
            gaps: Array = np.abs(np.asarray(mask.convert("RGB"), int) - colour).max(axis=-1)
            return gaps <= noise
        return np.isin(
            _levels(mask), [level + step for level in levels for step in range(-noise, noise + 1)]
        )
    if noise:
        brightness = np.asarray(mask.convert("RGB")).max(axis=-1)
        return brightness > max(noise, brightness.max() // 2)
    if mask.mode in ("P", "RGB", "RGBA", "LA"):
        pixels = np.asarray(mask.convert("RGBA"))
        coloured, opaque = pixels[..., :3].max(axis=-1) > 0, pixels[..., 3] > 0
        if not opaque.all():
            return opaque & coloured if (opaque & coloured).any() else opaque
        if mask.mode != "P" or not coloured.all():
            return coloured
    return np.asarray(mask) != 0


def check_mask_value(files: Collection[Path], value: str) -> str:
    """Refuse a value by which these masks mark nothing or everything. Return any advice on it."""
    levels: set[str] = set()
    is_background_seen = is_object_seen = False
    for number, file in enumerate(files):
        mask = load_image(read_file(file), file.name, whole=True, turn=False).image
        inside = marked(mask, value)
        is_object_seen |= bool(inside.any())
        is_background_seen |= not inside.all()
        if mask.format != "JPEG" and len(levels) < 256:
            levels |= _level_names(mask)
        if is_object_seen and is_background_seen and number >= 2 * _SAMPLES:
            break
    shown = ", ".join(sorted(levels, key=lambda level: (len(level), level))[:8]) or "JPEG's greys"
    if not (is_object_seen and is_background_seen):
        extent = "the whole photo" if is_object_seen else "nothing"
        rule = f"By the value {value}" if value else "Taken wherever they are not zero"
        remedy = "choose another" if value else f"choose with {option('--mask-value')}"
        raise UserError(f"{rule}, the masks mark {extent}; they hold {shown}, so {remedy}.")
    if not value and len(levels) > 2:
        return f"They hold values such as {shown}, among which {option('--mask-value')} chooses."
    return ""


def _parsed(value: str) -> tuple[list[int], tuple[int, ...]]:
    """Return the levels that a `--mask-value` names, or else its colour."""
    if re.fullmatch(r"[0-9]{1,9}(\+[0-9]{1,9})*", text := value.replace(" ", "")):
        return list(map(int, text.split("+"))), ()
    try:
        return [], ImageColor.getrgb(f"rgb({text.strip('()[]')})" if "," in text else text)[:3]
    except ValueError as error:
        raise UserError(
            f"The mask value is {value!r}; give a level (2), several (1+3) or a colour (255,0,0)."
        ) from error


def _levels(mask: Image.Image) -> Array:
    """Return (H, W) numbers: a palette's indices, or greys. A colour has the level −1000."""
    if mask.mode == "1":
        return np.asarray(mask.convert("L"), int)
    if len(mask.getbands()) == 1:
        return np.asarray(mask).astype(int)
    pixels = np.asarray(mask.convert("RGB"), int)
    return np.where(np.ptp(pixels, axis=-1) == 0, pixels[..., 0], -1000)


def _level_names(mask: Image.Image) -> set[str]:
    if (levels := np.unique(_levels(mask))).min() >= 0:
        return set(map(str, levels))
    colours = mask.convert("RGB").getcolors(256) or []
    return {"#" + bytes(colour).hex() for _, colour in colours}  # type: ignore[arg-type]


def _upright(mask: Image.Image, orientation: int) -> Image.Image:
    mask.getexif()[Base.Orientation] = orientation
    return ImageOps.exif_transpose(mask)


def _same_shape(first: Sequence[int], second: Sequence[int]) -> bool:
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) <= _SHAPE_TOLERANCE


def _inspect(path: Path) -> _Inspection | None:
    try:
        image = load_image(read_file(path), path.name, whole=True, turn=False).image
    except UserError:
        return None
    pixels = _some_rows(image)
    grey = bool(np.ptp(pixels, axis=-1).max() <= _JPEG_NOISE // 4)
    if image.format == "JPEG":
        return _Inspection(
            image.size, (np.minimum(pixels, 255 - pixels) <= _JPEG_NOISE).mean() > 0.96, grey
        )
    # A drawn sky is even from left to right, but a mask is even from top to bottom as well.
    columns = _some_rows(image.transpose(Image.Transpose.TRANSPOSE))
    return _Inspection(image.size, _is_even(pixels) and _is_even(columns), grey)


def _some_rows(image: Image.Image) -> Array:
    """Return evenly spaced rows of an image, as (rows, W, channels) levels."""
    rows = image.resize((image.width, _ROWS_LOOKED_AT), Image.Resampling.NEAREST)
    is_deep = image.mode == "F" or image.mode.startswith("I")
    return np.asarray(rows, float)[..., None] if is_deep else np.asarray(rows.convert("RGB"), int)


def _is_even(rows: Array) -> bool:
    """Return whether nearly every pixel of these rows has its neighbour's colour."""
    codes = rows @ 256 ** np.arange(rows.shape[-1])
    evenness = (codes[:, 1:] == codes[:, :-1]).mean() if codes.shape[1] > 1 else 1
    return evenness > (0.8 if len(np.unique(codes)) <= 16 else 0.95)


def _stem(name: str) -> str:
    return name.rpartition("/")[2].rsplit(".", 1)[0].casefold()


def _by_stem(names: Sequence[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name in names:
        found.setdefault(_stem(name), []).append(name)
    return found


def _bases(stem: str) -> Iterator[str]:
    """Yield the stems that this one may extend, longest first: "a_b" and "a" for "a_b_mask"."""
    tokens = list(_TOKEN.finditer(stem))
    if len(tokens) > 1 and has_mask_word(tokens[0][0]):
        yield stem[tokens[1].start() :]
    if stem.endswith("mask"):
        yield stem.removesuffix("mask")
    for token in tokens[-2::-1]:
        yield stem[: token.end() + stem.startswith(")", token.end())]


def _folders(name: str) -> set[str]:
    return set(name.casefold().split("/")[:-1])


def _nearest(name: str, others: Sequence[str]) -> list[str]:
    """Return those of the others that share the most folder names with this one."""
    folders = _folders(name)
    shared: Mapping[str, int] = {other: len(folders & _folders(other)) for other in others}
    most = max(shared.values(), default=0)
    return [other for other in others if shared[other] == most]


def _evenly_spaced(items: Sequence[Item], count: int) -> Sequence[Item]:
    return items[:: max(1, len(items) // count)][:count]
