"""Example patches in HTML: tiles of a sprite, each of which previews the photo it is from."""

from collections.abc import Iterable, Sequence
from html import escape
from pathlib import PurePosixPath

from explorer.concepts.bank import Patch
from explorer.data.framing import VIEW_SIZE
from explorer.figures.pictures import address, image_link
from explorer.views.pictures import MAX_TILES, SOURCE_SIZE, Pictures, Sprite, Whole


class Tiles:
    """Draws any of the patches that it is given, which are fetched together."""

    def __init__(self, pictures: Pictures, patches: Iterable[Patch], method: str) -> None:
        self._pictures, self._method = pictures, method
        distinct = list(dict.fromkeys(patches))
        # A sprite saves requests, but embedded it would be repeated whole in every tile.
        step = MAX_TILES if pictures.url else 1
        self._sources: dict[Patch, str] = {}
        for start in range(0, len(distinct), step):
            column = distinct[start : start + step]
            source = escape(address(pictures, Sprite(tuple(column))))
            for place, patch in enumerate(column):
                down = 100 * place / max(1, len(column) - 1)
                self._sources[patch] = f'src="{source}" style="object-position:0 {down:.3f}%"'

    def bare(self, patch: Patch, alt: str = "Example patch", lazy: bool = False) -> str:
        """The patch alone, which says nothing of where it is from."""
        loading = ' loading="lazy"' if lazy else ""
        return f'<img class="surf-patch" {self._sources[patch]} alt="{escape(alt)}"{loading}>'

    def sourced(self, patch: Patch, of_class: str = "", lazy: bool = False) -> str:
        """In the app, a link to its photo, with a preview. What can be passed on holds neither."""
        pictures = self._pictures
        if pictures.link is None:
            alt = f"Patch of {of_class}" if of_class else "Example patch"
            return f'<span class="surf-tile">{self.bare(patch, alt, lazy)}</span>'
        name = pictures.name(patch.image)
        alt = f"Patch of {name}, {of_class}" if of_class else f"Patch of {name}"
        inside = self.bare(patch, alt, lazy)
        if pictures.url or not lazy:
            inside += self._preview(patch, of_class or PurePosixPath(name).stem)
        link = image_link(pictures, patch.image, self._method, patch)
        return f'<a class="surf-tile" href="{link}" title="{escape(name)}">{inside}</a>'

    def _preview(self, patch: Patch, caption: str) -> str:
        source = escape(address(self._pictures, Whole(patch.image, SOURCE_SIZE)))
        left, top, side = (f"{100 * length / VIEW_SIZE:.1f}%" for length in patch[1:])
        return (
            f'<span class="surf-preview"><img src="{source}" alt="" loading="lazy">'
            f'<i style="left:{left};top:{top};width:{side};height:{side}"></i>'
            f"<small>{escape(caption)}</small></span>"
        )


def classes_text(classes: Sequence[str]) -> str:
    """The distinct classes of some patches, in their order."""
    return escape(", ".join(dict.fromkeys(classes)))
