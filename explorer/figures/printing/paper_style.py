"""Turning a Matplotlib drawing into a file for a paper."""

import io
import logging
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from textwrap import fill
from typing import Any

from matplotlib import font_manager, style
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

BASE_FAMILY = "DejaVu Sans"

# A fallback font seldom has a bold face, and its regular one serves.
logging.getLogger(font_manager.__name__).addFilter(lambda note: "font weight" not in str(note.msg))
DPI = 300
INK, MUTED, RULE = "#1D2130", "#666D7E", "#E3E5EA"
_STYLE: dict[str, Any] = {
    "font.size": 7,
    "text.color": INK,
    # Users' names may hold dollar signs, which would otherwise start a formula.
    "text.parse_math": False,
    # Publishers refuse Type 3 fonts, and text that stays text can be edited.
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "surf",
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.5,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": RULE,
    "grid.linewidth": 0.4,
    "legend.frameon": False,
}
_UNDATED: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
# Matplotlib's settings are global, and the app draws for several visitors at once.
_DRAWING = threading.Lock()


@dataclass
class Lettering:
    """The fonts that one figure needs, collected as each of its texts passes through.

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
        """Return a warning that names the first few missing characters, and the remedy."""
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


def printed(draw: Callable[[Lettering], Figure], file_format: str) -> bytes:
    """Return the figure that `draw` makes as the bytes of an "svg", "pdf" or "png" file.

    The user's own Matplotlib style has no effect on it.
    """
    letters, file = Lettering(embedded=file_format != "svg"), io.BytesIO()
    with _DRAWING, style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = draw(letters)
        if letters.missing:
            # In the picture too, since a download from the app has no other place for it.
            complaint = fill(letters.complaint, round(24 * figure.get_figwidth()))
            figure.text(
                0.01, 0, complaint, size=5, color="#B3261E", va="bottom", backgroundcolor="w"
            )
        for text in figure.findobj(Text):
            text.set_fontfamily([*letters.families, "sans-serif"])
        figure.savefig(
            file, format=file_format, dpi=DPI, facecolor="white", metadata=_UNDATED.get(file_format)
        )
    if letters.missing:
        warnings.warn(letters.complaint, stacklevel=2)
    return file.getvalue()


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
    """Return each installed font family's code points, and register it with Matplotlib.

    Matplotlib's own list misses what was installed after it.
    """
    fonts = {}
    for path in sorted(font_manager.findSystemFonts()):
        # Bitmap fonts, such as coloured emoji, cannot be drawn at any size.
        with suppress(OSError, RuntimeError, ValueError):
            font = FT2Font(path)
            if font.scalable and font.family_name not in fonts:
                font_manager.fontManager.addfont(path)
                fonts[font.family_name] = frozenset(font.get_charmap())
    return fonts
