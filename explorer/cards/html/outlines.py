"""Regions over a photo as SVG, and the legend of their scale."""

from collections.abc import Sequence
from urllib.parse import quote

import numpy as np
from markupsafe import Markup

from explorer.cards.regions import BAND_OPACITY, Ring
from explorer.data.decoding.framing import VIEW_SIZE
from explorer.figures.markup import macros


def region_paths(bands: Sequence[Sequence[Ring]], colour: str) -> Markup:
    """A path for each band. The outermost is outlined, over white so that it shows on any photo."""
    if not bands:
        return Markup()
    outer, *inner = ("".join(map(_ring, band)) for band in bands)
    return macros("regions").paths(outer, inner, colour, BAND_OPACITY)


def region_svg(paths: Markup) -> Markup:
    return macros("regions").region(paths, VIEW_SIZE)


def regions_image(paths: Markup) -> Markup:
    """The paths as an <img>, which survives where inline SVG is stripped, as by `st.html`."""
    svg = str(macros("regions").file(paths, VIEW_SIZE)).replace('"', "'")
    return macros("regions").image(Markup(quote(svg, safe=" ='/:")))


def legend_html(title: str, levels: Sequence[float], meaning: str, numbers: bool = True) -> Markup:
    """A swatch for each band, with the level at which it starts."""
    labels = []
    if levels:
        decimals = max(0, 1 - int(np.floor(np.log10(levels[0]))))
        words = ["weak", *[""] * (len(levels) - 2), "strong"]
        labels = [f"{level:.{decimals}f}" for level in levels] if numbers else words
    return macros("regions").legend(title, meaning, labels, BAND_OPACITY)


def _ring(ring: Ring) -> str:
    return "M" + " ".join(f"{x:g} {y:g}" for x, y in ring[:-1]) + "Z"
