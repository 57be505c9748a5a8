"""The pixels that a card refers to, and the names of the JPEG files that hold them."""

import base64
import hashlib
import io
import re
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from threading import Lock
from typing import TypeAlias

from cachetools import LRUCache, cached
from PIL import Image

from explorer.cards.regions import MAX_CELLS, Region, marked, square_around
from explorer.concepts.bank import Patch
from explorer.data.decoding.framing import VIEW_SIZE, VIEWS, View
from explorer.errors import UserError
from explorer.workspace.photos import Photos

PHOTO_SIZE, SOURCE_SIZE, THUMBNAIL_SIZE, TILE_SIZE = 448, 224, 144, 112
EXAMPLE_SIZE, LARGE_SIZE = 176, 896
MAX_TILES = 40
SURROUNDINGS = 1.25
_REMEMBERED_PIXELS = 2**23
_makers: LRUCache[str, Callable[[], bytes]] = LRUCache(4096)
_makers_lock = Lock()
_SIZES = (PHOTO_SIZE, SOURCE_SIZE, THUMBNAIL_SIZE, TILE_SIZE, EXAMPLE_SIZE, LARGE_SIZE)
_SIZE = f"({'|'.join(map(str, _SIZES))})"
_REGION = r"~[A-Za-z0-9_-]+"
_WHOLE = re.compile(rf"whole-{_SIZE}-([0-{len(VIEWS) - 1}])-([0-9]{{1,9}})({_REGION})?\.jpg")
_SPRITE = re.compile(
    rf"sprite-{_SIZE}((?:-[0-9]{{1,9}}(?:_[0-9]{{1,3}}){{3}}){{1,{MAX_TILES}}})((?:{_REGION})*)\.jpg"
)
_KEPT = re.compile(r"kept-([0-9a-f]{32})\.jpg")
_NO_SUCH_PICTURE = "This workspace has no such picture."


@dataclass(frozen=True)
class Whole:
    """An image of the set as the model sees it, with a longer side of `size` pixels."""

    image: int
    size: int
    view: View = "plain"
    region: Region = ()

    @property
    def images(self) -> tuple[int, ...]:
        """Return the images that this picture is made from."""
        return (self.image,)


@dataclass(frozen=True)
class Sprite:
    """Patches as one column of square tiles, each `size` pixels wide.

    With `regions`, a tile shows the region on its patch's image, and not the patch's own square.
    """

    patches: tuple[Patch, ...]
    size: int = TILE_SIZE
    regions: tuple[Region, ...] = ()

    @property
    def images(self) -> tuple[int, ...]:
        """Return the images that this picture is made from."""
        return tuple(patch.image for patch in self.patches)

    @property
    def tiles(self) -> list["Sprite"]:
        """Return each of its tiles as a picture of its own."""
        return [
            Sprite(self.patches[at : at + 1], self.size, self.regions[at : at + 1])
            for at in range(len(self.patches))
        ]


@dataclass(frozen=True)
class Kept:
    """A picture whose name says nothing of it: one of an upload, or on an anonymous card."""

    token: str
    images: tuple[int, ...] = ()


Picture: TypeAlias = Whole | Sprite | Kept


def kept(small: str, make: Callable[[], bytes]) -> Kept:
    """Remember for a while how to make a large JPEG, under a hash of its `small` version's data."""
    token = hashlib.sha256(small.encode()).hexdigest()[:32]
    with _makers_lock:
        _makers[token] = make
    return Kept(token)


@dataclass(frozen=True)
class Pictures:
    """The source of a card's pixels. The card itself holds only coordinates and regions.

    Attributes:
        photos: The image set, which patches are cut from.
        photo: The explained photo, where there is one: any photo, or an index into the set.
        link: What a link to a patch's image must carry to reach this workspace in the app.
            Outside the app it is None, and a patch says nothing of its photo.
        url: Where a picture is served. Without it, pictures are embedded as data addresses, as
            a photo from outside the set always is.
        upload: The name of a photo from outside the set.
        anonymous: No address may hold an image's index, since images are in order of class.
    """

    photos: Photos
    photo: Image.Image | int | None = None
    link: Mapping[str, str] | None = None
    url: Callable[[Picture], str] | None = None
    upload: str = ""
    anonymous: bool = False
    _views: dict[tuple[View, int], Image.Image] = field(default_factory=dict, init=False)

    @property
    def are_served(self) -> bool:
        """Return whether the set's pictures go by their URLs, and are not embedded."""
        return self.url is not None and not self.anonymous

    @property
    def aspect(self) -> float:
        """Return the width of the model's view over its height."""
        size = self.photos.preprocessing.framing.size
        return size.width / size.height

    @property
    def photo_name(self) -> str:
        """Return the name of the explained photo."""
        return self.name(self.photo) if isinstance(self.photo, int) else self.upload

    @property
    def photo_digest(self) -> str:
        """Return what tells one of the set's photos from another without naming it."""
        return self.photos.images.digests[self.photo] if isinstance(self.photo, int) else ""

    def view(self, view: View, size: int, region: Region = ()) -> Image.Image:
        """Return the explained photo as the model sees it, with any region marked."""
        if self.photo is None:
            raise ValueError("These pictures have no explained photo.")
        if (view, size) not in self._views:
            self._views[view, size] = (
                _plain_view(self, Whole(self.photo, size, view))
                if isinstance(self.photo, int)
                else self.photos.view(self.photo, view, size)
            )
        return marked(self._views[view, size], region)

    def patch(self, patch: Patch, size: int, region: Region = ()) -> Image.Image:
        """Return a square of the patch's image: around the region, marked, or around the patch."""
        if region:
            box = square_around(region, self.aspect)
            return marked(self.photos.cut(patch.image, box, size), region, box)
        side = min(VIEW_SIZE, round(patch.side * SURROUNDINGS))
        left, top = (
            min(max(0, at - (side - patch.side) // 2), VIEW_SIZE - side) for at in patch[1:3]
        )
        return self.photos.patch(Patch(patch.image, left, top, side), size)

    def name(self, image: int) -> str:
        """Return the name of an image of the set."""
        return self.photos.images.names[image]

    def identity(self, picture: Picture) -> Hashable:
        """Return a key that differs whenever the picture's pixels would."""
        digests = tuple(self.photos.images.digests[image] for image in picture.images)
        return picture, digests, self.photos.preprocessing, self.photos.images.decoding


def picture_name(picture: Picture) -> str:
    """Return a name, safe in a URL, that `named_picture` reads back. It spells out any regions."""
    if isinstance(picture, Kept):
        return f"kept-{picture.token}.jpg"
    if isinstance(picture, Whole):
        region = _spelled(picture.region) if picture.region else ""
        return f"whole-{picture.size}-{VIEWS.index(picture.view)}-{picture.image}{region}.jpg"
    tiles = "-".join("_".join(map(str, patch)) for patch in picture.patches)
    return f"sprite-{picture.size}-{tiles}{''.join(map(_spelled, picture.regions))}.jpg"


def named_picture(name: str, image_count: int) -> Picture:
    """Return the picture of this name, in a set of so many images, or raise a UserError."""
    if token := _KEPT.fullmatch(name):
        return Kept(token[1])
    picture: Picture | None = None
    if whole := _WHOLE.fullmatch(name):
        region = _read_region(whole[4][1:]) if whole[4] else ()
        picture = Whole(int(whole[3]), int(whole[1]), VIEWS[int(whole[2])], region)
    elif sprite := _SPRITE.fullmatch(name):
        patches = tuple(Patch(*map(int, tile.split("_"))) for tile in sprite[2][1:].split("-"))
        size, regions = int(sprite[1]), tuple(map(_read_region, sprite[3].split("~")[1:]))
        inside = all(0 < side <= VIEW_SIZE - max(left, top) for _, left, top, side in patches)
        if inside and len(regions) in (0, len(patches)) and (size < LARGE_SIZE or not patches[1:]):
            picture = Sprite(patches, size, regions)
    if picture is None or max(picture.images) >= image_count:
        raise UserError(_NO_SUCH_PICTURE)
    return picture


def picture_bytes(pictures: Pictures, picture: Picture) -> bytes:
    """Return the picture as a JPEG."""
    if isinstance(picture, Kept):
        with _makers_lock:
            make = _makers.get(picture.token)
        if make is None:
            raise UserError(_NO_SUCH_PICTURE)
        return make()
    size = picture.size
    if isinstance(picture, Whole):
        of_image = replace(pictures, photo=picture.image)
        return jpeg_bytes(of_image.view(picture.view, size, picture.region))
    column = Image.new("RGB", (size, size * len(picture.patches)))
    for place, tile in enumerate(picture.tiles):
        column.paste(_tile(pictures, tile), (0, place * size))
    return jpeg_bytes(column)


def jpeg_bytes(image: Image.Image) -> bytes:
    """Return any image as a JPEG."""
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=85)
    return jpeg.getvalue()


# Every row of a card marks the same photo, and the next K shows many of the same examples.
_remembered = cached(
    LRUCache(_REMEMBERED_PIXELS, lambda image: image.width * image.height),
    Pictures.identity,
    Lock(),
)


@_remembered
def _plain_view(pictures: Pictures, whole: Whole) -> Image.Image:
    return pictures.photos.view(pictures.photos.open(whole.image), whole.view, whole.size)


@_remembered
def _tile(pictures: Pictures, tile: Sprite) -> Image.Image:
    return pictures.patch(tile.patches[0], tile.size, *tile.regions)


def _spelled(region: Region) -> str:
    """Its width, and then its levels row by row, in base 64."""
    data = bytes([len(region[0]), *chain(*region)])
    return "~" + base64.urlsafe_b64encode(data).decode().rstrip("=")


def _read_region(text: str) -> Region:
    if len(text) % 4 == 1:
        raise UserError(_NO_SUCH_PICTURE)
    width, *levels = base64.urlsafe_b64decode(text + "==")
    if not (0 < width <= MAX_CELLS and 0 < len(levels) <= width * MAX_CELLS) or len(levels) % width:
        raise UserError(_NO_SUCH_PICTURE)
    return tuple(tuple(levels[start : start + width]) for start in range(0, len(levels), width))
