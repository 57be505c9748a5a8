"""Turning a Matplotlib drawing into a file for a paper."""

import io
import threading
import warnings
from collections.abc import Callable
from textwrap import fill
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.text import Text

from explorer.figures.printing.fonts import Lettering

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


def printed(draw: Callable[[Lettering], Figure], file_format: str) -> bytes:
    """The figure that `draw` makes, as an "svg", "pdf" or "png" file, whatever the user's style."""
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
