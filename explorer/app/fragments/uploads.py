"""Photos that visitors have uploaded. They are kept in memory only, and only the latest few."""

import secrets
from collections import deque
from typing import NamedTuple

from PIL import Image

_KEPT = 8


class Upload(NamedTuple):
    key: str
    name: str
    photo: Image.Image


_uploads: deque[Upload] = deque(maxlen=_KEPT)


def keep_upload(name: str, photo: Image.Image) -> str:
    """The key under which the photo is found again, which nobody else can guess."""
    upload = Upload(secrets.token_hex(12), name, photo)
    _uploads.append(upload)
    return upload.key


def kept_upload(key: str) -> Upload | None:
    return next((upload for upload in tuple(_uploads) if upload.key == key), None)
