"""Example patches in HTML: tiles of a sprite, each of which previews the photo it is from."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from markupsafe import Markup

from explorer.cards.html.picture_urls import address, image_link
from explorer.cards.pictures import MAX_TILES, SOURCE_SIZE, Pictures, Sprite, Whole
from explorer.concepts.bank import Patch
from explorer.data.decoding.framing import VIEW_SIZE
from explorer.figures.markup import macros


class Tiles:
    """Draws any of the patches that it is given, which are fetched together.

    Where pictures are served, `lazy` ones are fetched only once in sight, and have no preview.
    """

    def __init__(
        self, pictures: Pictures, patches: Iterable[Patch], method: str, lazy: bool = False
    ) -> None:
        self._pictures, self._method = pictures, method
        self._lazy = lazy and pictures.url is not None
        distinct = list(dict.fromkeys(patches))
        # A sprite saves requests, but embedded it would be repeated whole in every tile.
        step = MAX_TILES if pictures.url else 1
        self._sources: dict[Patch, tuple[str, float]] = {}
        for start in range(0, len(distinct), step):
            column = distinct[start : start + step]
            source = address(pictures, Sprite(tuple(column)))
            for place, patch in enumerate(column):
                down = 100 * place / max(1, len(column) - 1)
                self._sources[patch] = source, down

    def bare(self, patch: Patch, alt: str = "Example patch") -> Markup:
        """The patch alone, which says nothing of where it is from."""
        return macros("patches").patch(*self._sources[patch], alt, self._lazy)

    def sourced(self, patch: Patch, of_class: str = "") -> Markup:
        """In the app, a link to its photo, with a preview. What can be passed on holds neither."""
        pictures, html = self._pictures, macros("patches")
        if pictures.link is None:
            return html.tile(self.bare(patch, f"Patch of {of_class}" if of_class else "Patch"))
        name, preview = pictures.name(patch.image), ""
        if not self._lazy:
            box = (f"{100 * length / VIEW_SIZE:.1f}%" for length in patch[1:])
            source = address(pictures, Whole(patch.image, SOURCE_SIZE))
            preview = html.preview(source, *box, of_class or PurePosixPath(name).stem)
        alt = f"Patch of {name}, {of_class}" if of_class else f"Patch of {name}"
        link = image_link(pictures, patch.image, self._method, patch)
        return html.tile(self.bare(patch, alt), link, name, preview)
