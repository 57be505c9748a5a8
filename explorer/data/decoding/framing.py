"""The part of a photo that a model sees, and squares of that view.

Places in the view are given in units of which each side has 224, whatever its size in pixels.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from explorer.arrays import Array
from explorer.data.decoding.resizing import resized_bytes
from explorer.errors import UserError

VIEW_SIZE = 224
MIN_SIDE, MAX_SIDE = 8, 1024

View: TypeAlias = Literal["plain", "mirrored", "zoomed", "mirrored and zoomed"]
VIEWS: tuple[View, ...] = ("plain", "mirrored", "zoomed", "mirrored and zoomed")

Fit: TypeAlias = Literal["shorter side", "stretch", "cover", "contain"]
Interpolation: TypeAlias = Literal["bilinear", "bicubic", "nearest", "lanczos", "box", "hamming"]
Resizer: TypeAlias = Literal["pillow", "torch bytes", "torch floats", "torch rounded"]

_ZOOM_FRACTION = 0.9
_MAX_ASPECT = 100
# A margin below this share of a side is only rounding.
_SLIVER = 0.005
_VEIL = (205, 205, 205)
_LETTERBOX = (128, 128, 128)


class Size(NamedTuple):
    """The sides of a picture in pixels, height first."""

    height: int
    width: int

    def __str__(self) -> str:
        return f"{self.height} × {self.width}"


@dataclass(frozen=True, kw_only=True)
class Framing:
    """How a photo is resized, and its centre cropped to `size`. The defaults are ResNet-50's.

    Attributes:
        fit: How the photo meets `resize`: by its shorter side, by stretching both sides, or by
            keeping its shape and just covering it or just being contained in it.
        resizer, antialias: Libraries round differently, by enough to move a logit.
        rounds_down: An odd margin's spare pixel always goes after the crop, as in transformers.
        grey: Whether colour is dropped, and on which side of the resizing.
        border: The colour of what the photo leaves uncovered.
    """

    size: Size = Size(VIEW_SIZE, VIEW_SIZE)  # noqa: RUF009
    resize: Size = Size(235, 235)  # noqa: RUF009
    fit: Fit = "shorter side"
    interpolation: Interpolation = "bicubic"
    resizer: Resizer = "pillow"
    antialias: bool = True
    rounds_down: bool = False
    grey: Literal["no", "before", "after"] = "no"
    border: tuple[int, ...] = (0, 0, 0)

    def __post_init__(self) -> None:
        if not MIN_SIDE <= min(self.size) <= max(self.size) <= MAX_SIDE:
            raise UserError(
                f"The input size is {self.size}; give sides from {MIN_SIDE} to {MAX_SIDE} pixels."
            )
        if not MIN_SIDE <= min(self.resize) <= max(self.resize) <= 4 * MAX_SIDE:
            raise UserError(
                f"Photos would be resized to {self.resize}; give sides from {MIN_SIDE} to "
                f"{4 * MAX_SIDE} pixels."
            )

    @property
    def region(self) -> tuple[object, ...]:
        """Return the settings that decide which part of a photo is seen, for a key."""
        return self.fit, self.size, self.resize

    def describe(self) -> str:
        """Return the steps as a phrase, such as "resized to 224 × 224 px (bicubic), no crop"."""
        resizing = {
            "shorter side": f"shorter side resized to {self.resize.height} px",
            "stretch": f"resized to {self.resize} px",
            "cover": f"resized to cover {self.resize} px",
            "contain": f"resized to fit within {self.resize} px",
        }
        steps = [f"{resizing[self.fit]} ({self.interpolation})"]
        if self.fit == "contain":
            steps.append(f"padded to {self.size}")
        elif self.fit == "stretch" and self.size == self.resize:
            steps.append("no crop")
        else:
            steps.append(f"centre crop of {self.size}")
        if self.grey != "no":
            steps.append("in grey")
        return ", ".join(steps)

    def pixels(self, photo: Image.Image, view: View = "plain") -> Array:
        """Return the (H, W, 3) levels, from 0 to 255, that are standardised for the network.

        They are bytes, unless the resizer is "torch floats".
        """
        photo = zoomed(self._without_far_ends(photo), view)
        if self.grey == "before":
            photo = photo.convert("L").convert("RGB")
        pixels = self._cropped(self._resized(photo))
        if self.grey == "after":
            pixels = _in_grey(pixels)
        return np.ascontiguousarray(pixels[:, ::-1] if "mirrored" in view else pixels)

    def picture(
        self, photo: Image.Image, view: View = "plain", size: int = VIEW_SIZE
    ) -> Image.Image:
        """Return the model's view for showing, in its own shape, its longer side `size` pixels."""
        scale = size / max(self.size)
        shown, resize = (_scaled(sides, scale) for sides in (self.size, self.resize))
        if (factor := min(photo.size) // (2 * max(resize))) > 1:
            photo = photo.reduce(factor)
        framing = replace(
            self, size=shown, resize=resize, interpolation="bicubic", resizer="pillow"
        )
        return Image.fromarray(framing.pixels(photo, view))

    def uncropped(self, photo: Image.Image, size: int) -> Image.Image | None:
        """Return the whole photo, with what the crop cuts off veiled, or None if nothing is.

        Its longer side has `size` pixels.
        """
        seen = np.array(self.box(photo, 0, 0, VIEW_SIZE)) / (photo.size * 2)
        if max(seen[:2]) < _SLIVER:
            return None
        whole = ImageOps.contain(photo, (size, size), Image.Resampling.BICUBIC)
        left, top, right, bottom = (seen.clip(0, 1) * (whole.size * 2)).round().astype(int).tolist()
        shown = Image.blend(whole, Image.new("RGB", whole.size, _VEIL), 0.45)
        shown.paste(whole.crop((left, top, right, bottom)), (left, top))
        outline = (left, top, max(left, right - 1), max(top, bottom - 1))
        ImageDraw.Draw(shown).rectangle(outline, None, "black", 2)
        return shown

    def box(self, photo: Image.Image, left: float, top: float, side: float) -> tuple[float, ...]:
        """Return the photo's (left, top, right, bottom) under a square of the plain view."""
        down, across = self._photo_pixels_a_pixel(photo)
        down, across = down * (self.size.height / VIEW_SIZE), across * (self.size.width / VIEW_SIZE)
        x = photo.width / 2 + (left - VIEW_SIZE / 2) * across
        y = photo.height / 2 + (top - VIEW_SIZE / 2) * down
        return x, y, x + side * across, y + side * down

    def patch(self, photo: Image.Image, left: int, top: int, side: int, size: int) -> Image.Image:
        """Return a square of the plain view as a `size` px tile, cut from the full photo.

        Where the view is not square, the tile is padded so that nothing is distorted or lost.
        """
        x, y, right, bottom = self.box(photo, left, top, side)
        if min(x, y) < 0 or right > photo.width or bottom > photo.height:
            # The patch reaches into the border, or a rounding error beyond the edge.
            picture = self.picture(photo, size=2 * VIEW_SIZE)
            across, down = (length / VIEW_SIZE for length in picture.size)
            x, y, right, bottom = np.array([left, top, left + side, top + side]) * (
                [across, down] * 2
            )
            photo = picture
        height, width = (max(1, round(size * length / max(self.size))) for length in self.size)
        tile = photo.resize((width, height), Image.Resampling.BICUBIC, (x, y, right, bottom))
        if self.grey != "no":
            tile = tile.convert("L").convert("RGB")
        return ImageOps.pad(tile, (size, size), color=_LETTERBOX)

    def _photo_pixels_a_pixel(self, photo: Image.Image) -> tuple[float, float]:
        """Down and across."""
        down, across = photo.height / self.resize.height, photo.width / self.resize.width
        if self.fit == "stretch":
            return down, across
        scale = max(down, across) if self.fit == "contain" else min(down, across)
        return scale, scale

    def _without_far_ends(self, photo: Image.Image) -> Image.Image:
        """Only the centre is kept, and enlarging all of a thin strip could fill the memory."""
        longest = min(photo.size) * _MAX_ASPECT
        if self.fit in ("stretch", "contain") or max(photo.size) <= longest:
            return photo
        return _centre(photo, min(photo.width, longest), min(photo.height, longest))

    def _resized(self, photo: Image.Image) -> Array:
        if self.fit == "shorter side":
            width, height = (
                int(self.resize.height * side / min(photo.size)) for side in photo.size
            )
        else:
            down, across = self._photo_pixels_a_pixel(photo)
            width, height = max(1, round(photo.width / across)), max(1, round(photo.height / down))
        if self.resizer == "pillow":
            resampling = Image.Resampling[self.interpolation.upper()]
            return np.asarray(photo.resize((width, height), resampling))
        if self.resizer == "torch bytes" and self.interpolation in ("bilinear", "bicubic"):
            cubic = self.interpolation == "bicubic"
            return resized_bytes(np.asarray(photo), (height, width), cubic, self.antialias)

        # The last digits of PyTorch's other ways depend on the order of its sums.
        import torch
        from torchvision.transforms.v2 import InterpolationMode, functional

        levels = torch.tensor(np.asarray(photo)).permute(2, 0, 1)
        levels = levels if self.resizer == "torch bytes" else levels.float()
        mode = InterpolationMode(self.interpolation)
        resized = functional.resize(levels, [height, width], mode, antialias=self.antialias)
        if self.resizer == "torch rounded":
            resized = resized.clamp(0, 255).round().byte()
        return resized.permute(1, 2, 0).numpy()

    def _cropped(self, pixels: Array) -> Array:
        sources, targets = [], []
        for have, want in zip(pixels.shape, self.size, strict=False):
            margin, kept = abs(have - want) / 2, min(have, want)
            start = int(margin) if self.rounds_down or have < want else round(margin)
            inner, whole = slice(start, start + kept), slice(kept)
            sources.append(whole if have < want else inner)
            targets.append(inner if have < want else whole)
        cropped = np.full((*self.size, 3), self.border, pixels.dtype)
        cropped[tuple(targets)] = pixels[tuple(sources)]
        return cropped


def zoomed(photo: Image.Image, view: View) -> Image.Image:
    """Return the part of the photo that a view starts from: all, or its middle if zoomed."""
    if "zoomed" not in view:
        return photo
    return _centre(photo, *(max(1, round(side * _ZOOM_FRACTION)) for side in photo.size))


def crops_of(pixels: Array, boxes: Iterable[tuple[int, int, int]]) -> list[Array]:
    """Return the boxes (left, top, side) of a view's (H, W, 3) pixels, given in its 224 units.

    A box has the view's own shape in pixels, so enlarging it distorts nothing.
    """

    def span(start: int, side: int, length: int) -> slice:
        first = start * length // VIEW_SIZE
        return slice(first, first + max(1, side * length // VIEW_SIZE))

    height, width = pixels.shape[:2]
    return [pixels[span(top, side, height), span(left, side, width)] for left, top, side in boxes]


def _scaled(size: Size, scale: float) -> Size:
    return Size(*(max(MIN_SIDE, round(side * scale)) for side in size))


def _in_grey(pixels: Array) -> Array:
    if pixels.dtype == np.uint8:
        return np.asarray(Image.fromarray(pixels).convert("L").convert("RGB"))
    # torchvision's weights, which fall just short of Pillow's.
    return (pixels @ np.array([0.2989, 0.587, 0.114], np.float32))[..., None].repeat(3, axis=-1)


def _centre(image: Image.Image, width: int, height: int) -> Image.Image:
    left, top = round((image.width - width) / 2), round((image.height - height) / 2)
    return image.crop((left, top, left + width, top + height))
