"""Ways of altering a photo before the model sees it: the audit's tests, and erasing.

Each acts on the whole photo, so that the model's own preprocessing still follows. Lengths are in
the 224 units of the model's view, so an alteration is as strong on a large photo as on a small one.
"""

import io
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from explorer.arrays import Array
from explorer.data.decoding.framing import VIEW_SIZE, Framing
from explorer.errors import UserError

Box: TypeAlias = tuple[int, int, int, int]
OwnTest: TypeAlias = Callable[[Image.Image], Image.Image]

_BRIGHTNESS, _BLUR_RADIUS, _JPEG_QUALITY, _CORNER_DEGREES = 0.6, 2, 20, 30
_GREY = (128, 128, 128)
# An object is erased with this margin, and takes the colour of a rim this wide.
_MARGIN, _RIM = 2, 6
_SHIFTS_TRIED = 32


@dataclass(frozen=True)
class Original:
    """A photo to alter, with the model's `framing` and, if there is one, its (H, W) `mask`.

    `image` is its index in the image set, if it has one.
    """

    photo: Image.Image
    framing: Framing
    mask: Array | None = None
    image: int | None = None

    def box(
        self, left: float = 0, top: float = 0, width: float = VIEW_SIZE, height: float = VIEW_SIZE
    ) -> Box:
        """Return the photo's pixels (left, top, right, bottom) under a box of the view, or all."""
        x, y, *_ = self.framing.box(self.photo, left, top, 0)
        right, bottom, *_ = self.framing.box(self.photo, left + width, top + height, 0)
        ends = np.clip(np.round([x, y, right, bottom]), 0, self.photo.size * 2).astype(int).tolist()
        return ends[0], ends[1], ends[2], ends[3]

    @property
    def unit(self) -> float:
        """Return how many of the photo's pixels make one of the view's units."""
        left, top, right, bottom = self.framing.box(self.photo, 0, 0, 1)
        return min(right - left, bottom - top)


@dataclass(frozen=True)
class Alteration:
    """One way of altering photos.

    Attributes:
        done: What has been done to a photo, to follow "with", as in "with the colour removed".
        apply: Returns the altered photo, or None if this photo has nothing to alter.
        control: Alters as much of the photo in another place.
        is_stored: Its name tells all that it does, so its results can be kept under that name.
    """

    name: str
    done: str
    apply: Callable[[Original], Image.Image | None]
    needs_mask: bool = False
    control: "Alteration | None" = None
    is_stored: bool = True


def erased(original: Original, where: Array) -> Image.Image:
    """Return the photo with (H, W) pixels painted in the median colour of those around them."""
    rim = _grown(where, _RIM * original.unit) & ~where
    colour = np.median(np.asarray(original.photo)[rim], axis=0) if rim.any() else _GREY
    return _painted(original.photo, where, colour)


def box_erased(original: Original, left: int, top: int, width: int, height: int) -> Image.Image:
    """Return the photo with a box of the view `erased`."""
    x, y, right, bottom = original.box(left, top, width, height)
    where = np.zeros(original.photo.size[::-1], bool)
    where[y:bottom, x:right] = True
    return erased(original, where)


def with_corners(original: Original, level: int = 0) -> Image.Image:
    """Return the photo with this grey level in the corners that rotating its view would empty."""
    kept = Image.new("1", (VIEW_SIZE, VIEW_SIZE), 1).rotate(_CORNER_DEGREES)
    return _painted(original.photo, _on_photo(original, ~np.asarray(kept)), (level,) * 3)


def object_places(original: Original) -> tuple[Array, Array] | None:
    """Return where the object is and a place elsewhere in the view, as (H, W) truth values.

    The second is the first's shape, shifted off it. Any part that still overlaps is made up around
    the rest, so the two have the same area unless the object fills more than half of the view.
    It is None if the view holds no object.
    """
    from scipy.ndimage import distance_transform_edt

    if (place := _object_place(original)) is None:
        return None
    left, top, right, bottom = original.box()
    in_view = Image.fromarray(place[top:bottom, left:right])
    small = np.asarray(in_view.resize(np.minimum(in_view.size, 2 * VIEW_SIZE).tolist()))
    random = np.random.default_rng(zlib.crc32(np.packbits(small).tobytes()))
    shifts = random.integers(small.shape, size=(_SHIFTS_TRIED, 2))
    moved = max((np.roll(small, shift, (0, 1)) & ~small for shift in shifts), key=np.count_nonzero)
    distances = np.where(small, np.inf, distance_transform_edt(~moved))
    # As many of the nearest pixels as the object has. Of those that tie, the first are taken.
    count = int(small.sum())
    farthest = np.sort(distances, axis=None)[max(0, count - 1)]
    other = distances < farthest
    other.flat[np.flatnonzero(distances == farthest)[: count - np.count_nonzero(other)]] = True
    return place, _on_photo(original, other) & ~place


def _object_place(original: Original) -> Array | None:
    left, top, right, bottom = original.box()
    if original.mask is None or not original.mask[top:bottom, left:right].any():
        return None
    return _grown(original.mask, _MARGIN * original.unit)


def _erasing(original: Original, keep: bool, elsewhere: bool) -> Image.Image | None:
    places = object_places(original) if elsewhere else None
    if (where := places[1] if places else _object_place(original)) is None:
        return None
    # The background's own colour would give away the very thing that is being hidden.
    return _painted(original.photo, ~where, _GREY) if keep else erased(original, where)


def _compressed(original: Original) -> Image.Image:
    """Shrunk first, since the blocks of a large photo would vanish in the model's view."""
    size = [max(1, round(side / max(1, original.unit))) for side in original.photo.size]
    jpeg = io.BytesIO()
    original.photo.resize(size).save(jpeg, "JPEG", quality=_JPEG_QUALITY)
    return Image.open(jpeg).resize(original.photo.size)


def _grown(where: Array, reach: float) -> Array:
    from scipy.ndimage import maximum_filter

    return maximum_filter(where, 2 * max(1, round(reach)) + 1)


def _on_photo(original: Original, in_view: Array) -> Array:
    """Truth values on the photo's pixels, from a grid of any size that spans the view."""
    left, top, right, bottom = original.box()
    where = Image.new("1", original.photo.size)
    where.paste(Image.fromarray(in_view).resize((right - left, bottom - top)), (left, top))
    return np.asarray(where)


def _painted(photo: Image.Image, where: Array, colour: Iterable[float]) -> Image.Image:
    painted = photo.copy()
    painted.paste(tuple(map(round, colour)), mask=Image.fromarray(where))
    return painted


def _masked_test(name: str, done: str, control_done: str, keep: bool) -> Alteration:
    test = Alteration(name, done, partial(_erasing, keep=keep, elsewhere=False), needs_mask=True)
    elsewhere = partial(_erasing, keep=keep, elsewhere=True)
    return replace(test, control=Alteration(f"{name}-control", control_done, elsewhere, True))


TESTS = {
    test.name: test
    for test in (
        Alteration("mirror", "left and right swapped", lambda each: ImageOps.mirror(each.photo)),
        Alteration(
            "grey", "the colour removed", lambda each: each.photo.convert("L").convert("RGB")
        ),
        Alteration(
            "darker",
            f"the brightness cut to {_BRIGHTNESS:.0%}",
            lambda each: ImageEnhance.Brightness(each.photo).enhance(_BRIGHTNESS),
        ),
        Alteration(
            "blur",
            "a slight blur",
            lambda each: each.photo.filter(ImageFilter.GaussianBlur(_BLUR_RADIUS * each.unit)),
        ),
        Alteration("jpeg", "heavy JPEG compression", _compressed),
        Alteration("corners", "black corners painted on", with_corners),
        _masked_test(
            "no-object", "the object painted out", "as much painted out elsewhere", keep=False
        ),
        _masked_test("only-object", "only the object left", "as much left elsewhere", keep=True),
    )
}
HOW_TO_GIVE_MASKS = "Give `build` a folder of masks with --masks, or a table with a mask column."


def chosen_tests(given: Iterable[str | OwnTest] | None, has_masks: bool) -> list[Alteration]:
    """Return the tests with these names and the user's own functions, or all that can be run."""
    if given is None:
        return [test for test in TESTS.values() if has_masks or not test.needs_mask]
    tests: dict[str, Alteration] = {}
    for each in dict.fromkeys(given):
        if callable(each):
            test = _own_test(each, taken=[*TESTS, *tests])
        elif (name := str(each).strip().lower().replace("gray", "grey")) not in TESTS:
            raise UserError(f"There is no test {each!r}; choose from {', '.join(TESTS)}.")
        elif (test := TESTS[name]).needs_mask and not has_masks:
            raise UserError(f"The test {name} needs masks of held-out photos. {HOW_TO_GIVE_MASKS}")
        tests[test.name] = test
    return list(tests.values())


def _own_test(function: OwnTest, taken: list[str]) -> Alteration:
    stem = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    stem = name = "own" if stem == "<lambda>" else stem
    for number in range(2, len(taken) + 3):
        name = f"{stem}-{number}" if name in taken else name

    def apply(original: Original) -> Image.Image:
        if not isinstance(photo := function(original.photo.copy()), Image.Image):
            raise UserError(
                f"The test {name} returned {type(photo).__name__}; make it return a Pillow image."
            )
        return photo

    return Alteration(name, f"{name} applied", apply, is_stored=False)
