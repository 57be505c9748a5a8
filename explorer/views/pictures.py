"""The pixels that a card refers to."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from PIL import Image

from explorer.concepts.bank import Patch
from explorer.data.decoding.framing import VIEW_SIZE, View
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
