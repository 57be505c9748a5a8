"""Photos, regions and examples in HTML. Each of them opens large."""

from collections.abc import Hashable, Iterable, Sequence
from threading import Lock

from cachetools import LRUCache, cached
from markupsafe import Markup

from explorer.cards.concept import Example
from explorer.cards.html.picture_urls import (
    address,
    image_link,
    large_address,
    large_photo_address,
    photo_address,
)
from explorer.cards.pictures import (
    EXAMPLE_SIZE,
    LARGE_SIZE,
    MAX_TILES,
    PHOTO_SIZE,
    SOURCE_SIZE,
    Pictures,
    Sprite,
)
from explorer.cards.regions import Region
from explorer.concepts.bank import Patch
from explorer.data.decoding.framing import View
from explorer.figures.markup import macros


class Tiles:
    """Small, unmarked squares for a long list, which are fetched together.

    Where pictures are served, `lazy` ones are fetched only once in sight.
    """

    def __init__(
        self, pictures: Pictures, patches: Iterable[Patch], method: str = "", lazy: bool = False
    ) -> None:
        self._lazy = lazy and pictures.are_served
        distinct = list(dict.fromkeys(patches))
        self._sources: dict[Patch, tuple[str, float]] = {}
        for start in range(0, len(distinct), MAX_TILES):
            column = tuple(distinct[start : start + MAX_TILES])
            self._sources |= zip(column, _tiles(pictures, Sprite(column)), strict=True)

    def bare(self, patch: Patch, alt: str = "Example patch") -> Markup:
        """Return the patch alone, which says nothing of where it is from."""
        return macros("patches").patch(*self._sources[patch], alt, self._lazy)


def photo_html(pictures: Pictures, view: View = "plain") -> Markup:
    """Return the plain photo that is being explained."""
    html, alt = macros("patches"), "The photo, as the model sees it"
    source = photo_address(pictures, view)
    small, large = (
        html.image(source, alt, "surf-photo"),
        large_photo_address(pictures, view, (), source),
    )
    return html.opening("surf-whole", small, large, alt, aspect=pictures.aspect)


def region_html(
    pictures: Pictures, region: Region, view: View = "plain", lazy: bool = False, link: str = ""
) -> Markup:
    """Return the explained photo with one region marked. The large one may `link` somewhere."""
    html = macros("patches")
    found = "with one concept outlined" if any(map(any, region)) else "without this concept"
    alt = f"{pictures.photo_name if link else 'This photo'}, {found}"
    size = PHOTO_SIZE if pictures.aspect > 1.5 else SOURCE_SIZE
    source = photo_address(pictures, view, size, region)
    small, large = (
        html.image(source, alt, lazy=lazy),
        large_photo_address(pictures, view, region, source),
    )
    return html.opening("surf-region", small, large, alt, link, pictures.aspect)


def examples_html(
    pictures: Pictures, examples: Sequence[Example], method: str, lazy: bool = False
) -> list[Markup]:
    """Return each example. In the app it names its photo and links to it; elsewhere it does not."""
    draw = _served_examples if pictures.are_served else _examples
    return draw(pictures, examples, method, lazy)


def _examples(
    pictures: Pictures, examples: Sequence[Example], method: str, lazy: bool
) -> list[Markup]:
    html, shown = macros("patches"), []
    patches = tuple(example.patch for example in examples)
    regions = tuple(example.region for example in examples if example.region)
    tiles = _tiles(pictures, Sprite(patches, EXAMPLE_SIZE, regions))
    for (patch, region, of_class), tile in zip(examples, tiles, strict=True):
        alt, link = "A training photo" + (f" of {of_class}" if of_class else ""), ""
        if pictures.link is not None:
            alt = f"{alt}, {pictures.name(patch.image)}"
            link = image_link(pictures, patch.image, method, None if region else patch)
        large = Sprite((patch,), LARGE_SIZE, (region,) if region else ())
        source = large_address(pictures, large, tile[0])
        shown.append(html.opening("surf-example", html.patch(*tile, alt, lazy), source, alt, link))
    return shown


def _examples_key(
    pictures: Pictures, examples: Sequence[Example], method: str, lazy: bool = False
) -> Hashable:
    """All that the HTML depends on. A URL names its workspace, and the state of its photos."""
    names = (pictures.name(example.patch.image) for example in examples)
    where = address(pictures, Sprite(())), *(pictures.link or {}).items(), pictures.link is None
    return where, method, lazy, *examples, *names


# A step of K changes few rows, so the others are not written out again.
_served_examples = cached(LRUCache(1024), _examples_key, Lock())(_examples)


def _tiles(pictures: Pictures, sprite: Sprite) -> list[tuple[str, float]]:
    """The address of each tile, and how far down it lies in that picture, in per cent."""
    count = len(sprite.patches)
    if pictures.are_served:
        source = address(pictures, sprite)
        return [(source, 100 * place / max(1, count - 1)) for place in range(count)]
    # A sprite saves requests, but embedded it would be repeated whole in every tile.
    return [(address(pictures, tile), 0) for tile in sprite.tiles]
