"""The choices that turn the values in a file into RGB bytes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from explorer.data.decoding.levels import PixelRange


@dataclass(frozen=True, kw_only=True)
class Decoding:
    """One for a whole image set.

    Attributes:
        integers, floats: The range of deep images of each kind. Without one, an image's is chosen
            from its own values.
        profiles: Which embedded colour profiles are converted to sRGB.
        as_saved: No turning, no white behind transparency and no profile, as in a plain
            `Image.open(path).convert("RGB")`.
    """

    integers: PixelRange | None = None
    floats: PixelRange | None = None
    profiles: Literal["cmyk", "all"] = "all"
    as_saved: bool = False

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        ranges = {k: PixelRange(*content[k]) for k in ("integers", "floats") if content.get(k)}
        return cls(**{**content, **ranges})

    def range_of(self, floating: bool) -> PixelRange | None:
        return self.floats if floating else self.integers

    def converts(self, profile_mode: str) -> bool:
        is_wanted = profile_mode == "CMYK" or (bool(profile_mode) and self.profiles == "all")
        return is_wanted and not self.as_saved


ANY_PHOTO = Decoding()
