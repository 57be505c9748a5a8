"""What one look at an image file tells, kept so that it need not be decoded again."""

from pathlib import Path
from typing import NamedTuple

from explorer.data.copies import sketch
from explorer.data.images import read_image


class Traits(NamedTuple):
    """`sketch` is for finding its copies."""

    sketch: str


def read_traits(path: Path) -> Traits:
    return Traits(sketch(read_image(path)))
