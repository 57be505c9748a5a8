"""What a fragment is drawn from besides its address: the workspace, and visitors' uploads."""

import secrets
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from explorer.cards.pictures import Picture, Pictures
from explorer.jobs.queue import JobQueue
from explorer.workspace.workspace import Workspace

_KEPT = 8


class Upload(NamedTuple):
    """A visitor's photo, with its file's name and the secret key that finds it again."""

    key: str
    name: str
    photo: Image.Image


_uploads: deque[Upload] = deque(maxlen=_KEPT)


def keep_upload(name: str, photo: Image.Image) -> str:
    """Keep a photo in memory, and return its key, which nobody else can guess."""
    upload = Upload(secrets.token_hex(12), name, photo)
    _uploads.append(upload)
    return upload.key


def kept_upload(key: str) -> Upload | None:
    """Return the upload with this key, or None if it is unknown or newer ones pushed it out."""
    return next((upload for upload in tuple(_uploads) if upload.key == key), None)


@dataclass(frozen=True, kw_only=True)
class Excerpt:
    """All that a static site holds. Its pages offer these choices and no others."""

    methods: Sequence[str]
    images: Sequence[int]
    classes: Sequence[int]
    puzzles: Sequence[int]


@dataclass(frozen=True, kw_only=True)
class PageContext:
    """A workspace, and how the browser reaches it.

    Attributes:
        picture_url: Where a picture is served. Without it, pictures are embedded.
        downloads: What a download's name is appended to. Without it, none is offered.
        link: What a link must carry to open this workspace.
        excerpt: What a static site holds, if this is for one.
        queue: Takes requests for work. Without it, nothing is computed or stored.
        refusal: Why this visitor may change nothing, and how they could. Empty if they may.
        shown: Takes out of a fragment's HTML what this visitor may not read.
        seen: The images that have been opened, whose embeddings are therefore at hand.
        in_advance: Nobody is looking yet, so missing work is named but not planned.
        carried: What a picture's link keeps of the address.
        others, open_other: The other workspaces that this visitor may see, and their contexts.
    """

    workspace: Workspace
    picture_url: Callable[[Picture], str] | None = None
    downloads: str | None = None
    link: Mapping[str, str] = field(default_factory=dict)
    queue: JobQueue | None = None
    refusal: str = "This copy is read-only."
    shown: Callable[[str], str] = str
    excerpt: Excerpt | None = None
    seen: set[int] = field(default_factory=set)
    in_advance: bool = False
    carried: Mapping[str, str] = field(default_factory=dict)
    others: Callable[[], Mapping[str, Path]] = dict
    open_other: "Callable[[Path], PageContext] | None" = None

    @property
    def may_change(self) -> bool:
        """Return whether this visitor may store names, decisions and edits."""
        return not self.refusal

    def pictures(self, photo: Image.Image | int | None = None, upload: str = "") -> Pictures:
        """Return the maker of a fragment's pictures. `photo` is the one being explained."""
        # A site has no page for a patch's image.
        link = None if self.excerpt else {**self.link, **self.carried}
        return Pictures(self.workspace.photos, photo, link, self.picture_url, upload)

    def has_embedding(self, image: int) -> bool:
        """Return whether this image can be explained without running the model."""
        return image in self.seen or self.workspace.embeddings.has(image)
