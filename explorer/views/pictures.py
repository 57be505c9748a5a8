"""The pixels that a card refers to."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

from PIL import Image

from explorer.concepts.bank import Patch
from explorer.data.framing import View
from explorer.workspace.photos import Photos


@dataclass(frozen=True)
class Pictures:
    """A card holds only coordinates, so whoever draws it is handed this beside it.

    Attributes:
        photos: The image set, which patches are cut from.
        photo: The explained photo, where there is one. It need not be in the set.
        link: What a link to a patch's image must carry to reach this workspace in the app.
            Outside the app it is None, and patches are no links.
    """

    photos: Photos
    photo: Image.Image | None = None
    link: Mapping[str, str] | None = None

    def view(self, view: View, size: int) -> Image.Image:
        """The explained photo, as the model sees it."""
        if self.photo is None:
            raise ValueError("These pictures have no explained photo.")
        return self.photos.view(self.photo, view, size)

    def patch(self, patch: Patch, size: int) -> Image.Image:
        return self.photos.patch(patch, size)

    def name(self, image: int) -> str:
        return self.photos.images.names[image]

    def identity(self, image: int) -> Hashable:
        """Differs whenever the image's pixels would."""
        return self.photos.images.digests[image], self.photos.preprocessing
