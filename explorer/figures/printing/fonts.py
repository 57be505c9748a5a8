"""Finding installed fonts for whatever characters a printed figure holds."""

import logging
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

BASE_FAMILY = "DejaVu Sans"

# A fallback font seldom has a bold face, and its regular one serves.
logging.getLogger(font_manager.__name__).addFilter(lambda note: "font weight" not in str(note.msg))


@dataclass
class Lettering:
    """Every text of one figure passes through it, and it collects the fonts that they need.

    Attributes:
        embedded: The file carries its own glyphs. An SVG file leaves them to its viewer.
        missing: The characters that no installed font has.
    """

    embedded: bool
    families: list[str] = field(default_factory=lambda: [BASE_FAMILY])
    missing: list[str] = field(default_factory=list)

    def __call__(self, text: str) -> str:
        """The text, with each character that would print as a box written as its code point."""
        return "".join(map(self._character, text))

    @property
    def complaint(self) -> str:
        codes = ", ".join(map(_code_point, self.missing[:3]))
        return (
            f"No installed font has {codes}{' and others' if self.missing[3:] else ''}; install "
            "one that does, such as Noto Sans CJK, or save as SVG."
        )

    def _character(self, character: str) -> str:
        if character == "\n":
            return character
        if character < " ":
            return " "
        family = _family_with(character)
        if family and family not in self.families:
            self.families.append(family)
        if family or not self.embedded:
            return character
        if character not in self.missing:
            self.missing.append(character)
        return f"[{_code_point(character)}]"


def _code_point(character: str) -> str:
    return f"U+{ord(character):04X}"


def _family_with(character: str) -> str | None:
    if ord(character) in _base_characters():
        return BASE_FAMILY
    return next(
        (name for name, codes in installed_fonts().items() if ord(character) in codes), None
    )


@cache
def _base_characters() -> frozenset[int]:
    return frozenset(FT2Font(font_manager.findfont(BASE_FAMILY)).get_charmap())


@cache
def installed_fonts() -> dict[str, frozenset[int]]:
    """Each family's characters. Matplotlib's own list misses what was installed after it."""
    fonts = {}
    for path in sorted(font_manager.findSystemFonts()):
        # Bitmap fonts, such as coloured emoji, cannot be drawn at any size.
        with suppress(OSError, RuntimeError, ValueError):
            font = FT2Font(path)
            if font.scalable and font.family_name not in fonts:
                font_manager.fontManager.addfont(path)
                fonts[font.family_name] = frozenset(font.get_charmap())
    return fonts
