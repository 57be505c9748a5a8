"""The pixels that a card refers to, and the names of the JPEG files that hold them."""

import io
import re
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

from PIL import Image

from explorer.concepts.bank import Patch
from explorer.data.decoding.framing import VIEW_SIZE, VIEWS, View
from explorer.errors import UserError
from explorer.workspace.photos import Photos

PHOTO_SIZE, SOURCE_SIZE, THUMBNAIL_SIZE, TILE_SIZE = 448, 224, 144, 112
MAX_TILES = 40
SURROUNDINGS = 1.25


@dataclass(frozen=True)
class Whole:
    """An image of the set as the model sees it, with a longer side of `size` pixels."""

    image: int
    size: int
    view: View = "plain"

    @property
    def images(self) -> tuple[int, ...]:
        return (self.image,)


@dataclass(frozen=True)
class Sprite:
    """Patches as one column of square tiles, each `size` pixels wide."""

    patches: tuple[Patch, ...]
    size: int = TILE_SIZE

    @property
    def images(self) -> tuple[int, ...]:
        return tuple(patch.image for patch in self.patches)


Picture: TypeAlias = Whole | Sprite


@dataclass(frozen=True)
class Pictures:
    """A card holds only coordinates, so whoever draws it is handed this beside it.

    Attributes:
        photos: The image set, which patches are cut from.
        photo: The explained photo, where there is one: any photo, or an index into the set.
        link: What a link to a patch's image must carry to reach this workspace in the app.
            Outside the app it is None, and a patch says nothing of its photo.
        url: Where a picture is served. Without it, pictures are embedded as data addresses, as
            a photo from outside the set and an anonymous card's patches always are.
        upload: The name of a photo from outside the set.
    """

    photos: Photos
    photo: Image.Image | int | None = None
    link: Mapping[str, str] | None = None
    url: Callable[[Picture], str] | None = None
    upload: str = ""

    @property
    def photo_name(self) -> str:
        return self.name(self.photo) if isinstance(self.photo, int) else self.upload

    @property
    def photo_digest(self) -> str:
        """Tells one of the set's photos from another without naming it."""
        return self.photos.images.digests[self.photo] if isinstance(self.photo, int) else ""

    def view(self, view: View, size: int) -> Image.Image:
        """The explained photo, as the model sees it."""
        if self.photo is None:
            raise ValueError("These pictures have no explained photo.")
        photo = self.photo if isinstance(self.photo, Image.Image) else self.photos.open(self.photo)
        return self.photos.view(photo, view, size)

    def patch(self, patch: Patch, size: int) -> Image.Image:
        """With a little of its surroundings, which help to tell what it is."""
        side = min(VIEW_SIZE, round(patch.side * SURROUNDINGS))
        left, top = (
            min(max(0, at - (side - patch.side) // 2), VIEW_SIZE - side) for at in patch[1:3]
        )
        return self.photos.patch(Patch(patch.image, left, top, side), size)

    def name(self, image: int) -> str:
        return self.photos.images.names[image]

    def identity(self, picture: Picture) -> Hashable:
        """Differs whenever the picture's pixels would."""
        digests = tuple(self.photos.images.digests[image] for image in picture.images)
        return picture, digests, self.photos.preprocessing


_SIZES = (PHOTO_SIZE, SOURCE_SIZE, THUMBNAIL_SIZE, TILE_SIZE)
_SIZE = f"({'|'.join(map(str, _SIZES))})"
_WHOLE = re.compile(rf"whole-{_SIZE}-([0-{len(VIEWS) - 1}])-([0-9]{{1,9}})\.jpg")
_SPRITE = re.compile(
    rf"sprite-{_SIZE}((?:-[0-9]{{1,9}}(?:_[0-9]{{1,3}}){{3}}){{1,{MAX_TILES}}})\.jpg"
)


def picture_name(picture: Picture) -> str:
    """A name, safe in a URL, that `named_picture` reads back. A sprite's may be 800 letters."""
    if isinstance(picture, Whole):
        return f"whole-{picture.size}-{VIEWS.index(picture.view)}-{picture.image}.jpg"
    tiles = "-".join("_".join(map(str, patch)) for patch in picture.patches)
    return f"sprite-{picture.size}-{tiles}.jpg"


def named_picture(name: str, image_count: int) -> Picture:
    """The picture of this name, in a set of so many images. Any other name is a UserError."""
    picture: Picture | None = None
    if whole := _WHOLE.fullmatch(name):
        picture = Whole(int(whole[3]), int(whole[1]), VIEWS[int(whole[2])])
    elif sprite := _SPRITE.fullmatch(name):
        patches = tuple(Patch(*map(int, tile.split("_"))) for tile in sprite[2][1:].split("-"))
        if all(0 < side <= VIEW_SIZE - max(left, top) for _, left, top, side in patches):
            picture = Sprite(patches, int(sprite[1]))
    if picture is None or max(picture.images) >= image_count:
        raise UserError("This workspace has no such picture.")
    return picture


def picture_bytes(pictures: Pictures, picture: Picture) -> bytes:
    """The picture as a JPEG."""
    if isinstance(picture, Whole):
        return jpeg_bytes(replace(pictures, photo=picture.image).view(picture.view, picture.size))
    column = Image.new("RGB", (picture.size, picture.size * len(picture.patches)))
    for place, patch in enumerate(picture.patches):
        column.paste(pictures.patch(patch, picture.size), (0, place * picture.size))
    return jpeg_bytes(column)


def jpeg_bytes(image: Image.Image) -> bytes:
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=85)
    return jpeg.getvalue()
