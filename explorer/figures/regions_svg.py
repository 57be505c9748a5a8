"""Regions over a photo as SVG, and the legend of their scale."""

from collections.abc import Sequence
from urllib.parse import quote

import numpy as np

from explorer.data.framing import VIEW_SIZE
from explorer.views.regions import BAND_OPACITY, Ring

_FRAME = f'viewBox="0 0 {VIEW_SIZE} {VIEW_SIZE}" preserveAspectRatio="none"'


def region_paths(bands: Sequence[Sequence[Ring]], colour: str) -> str:
    """A path for each band. The outermost is outlined, over white so that it shows on any photo."""
    if not bands:
        return ""
    outer, *inner = ("".join(map(_ring, band)) for band in bands)
    return (
        f'<g fill="{colour}" fill-opacity="{BAND_OPACITY}" fill-rule="evenodd" '
        'stroke-linejoin="round">'
        f'<path d="{outer}" fill="none" stroke="white" stroke-opacity=".75" stroke-width="4.2"/>'
        f'<path d="{outer}" stroke="{colour}" stroke-width="2.4"/>'
        + "".join(f'<path d="{band}"/>' for band in inner)
        + "</g>"
    )


def region_svg(paths: str) -> str:
    if not paths:
        return '<span class="surf-faint">Too faint to outline</span>'
    return f'<svg class="surf-region" {_FRAME} aria-hidden="true">{paths}</svg>'


def regions_image(paths: str) -> str:
    """The paths as an <img>, which survives where inline SVG is stripped, as by `st.html`."""
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" {_FRAME}>{paths}</svg>'.replace('"', "'")
    data = quote(svg, safe=" ='/:")
    return f'<img class="surf-regions" src="data:image/svg+xml,{data}" alt="">'


def legend_html(title: str, levels: Sequence[float], meaning: str, numbers: bool = True) -> str:
    """A swatch for each band, with the level at which it starts."""
    if not levels:
        return '<p class="surf-legend">No concept responds here</p>'
    decimals = max(0, 1 - int(np.floor(np.log10(levels[0]))))
    labels = [f"{level:.{decimals}f}" for level in levels]
    if not numbers:
        labels = ["weak", *[""] * (len(levels) - 2), "strong"]
    swatches = "".join(
        f'<span><i style="opacity:{1 - (1 - BAND_OPACITY) ** depth:.2f}"></i>{label}</span>'
        for depth, label in enumerate(labels, start=1)
    )
    return f'<p class="surf-legend" title="{meaning}"><span>{title}</span>{swatches}</p>'


def _ring(ring: Ring) -> str:
    return "M" + " ".join(f"{x:g} {y:g}" for x, y in ring[:-1]) + "Z"
