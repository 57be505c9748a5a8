"""One DINOv2 for the process, loaded when it is first needed."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from explorer.models.helpers.dinov2 import Judge


@cache
def dinov2() -> "Judge":
    from explorer.models.helpers.dinov2 import Judge

    return Judge()
