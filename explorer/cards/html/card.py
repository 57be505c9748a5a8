"""The explanation card for a screen. assets/theme/cards.css styles it.

A concept's bar, patches and region share one element, and the sheet puts each in its place. So
pointing at any of them lights all three, with no script.
"""

from dataclasses import replace
from itertools import chain, zip_longest

from markupsafe import Markup

from explorer.cards.card import LEADING_CONCEPTS, Bar, Card, Remainder
from explorer.cards.html.bars import Axis, bar_html, chart_html
from explorer.cards.html.outlines import legend_html, region_paths, region_svg, regions_image
from explorer.cards.html.patches import Tiles
from explorer.cards.html.picture_urls import photo_address
from explorer.cards.pictures import Pictures
from explorer.cards.regions import bands, heat_levels
from explorer.figures import palette
from explorer.figures.markup import macros

_SCALE = (
    "Each bar is spread over the photo where its concept responds. A shade is the size that the "
    "bar would have if the whole photo were like that spot."
)


def card_html(
    card: Card,
    pictures: Pictures,
    axis: Axis,
    badge: str = "",
    *,
    numbers: bool = True,
    foot: str = "",
) -> Markup:
    """One card. Those that are to be compared are given the same axis.

    To leave out the totals too, draw `without_totals(card)`, on an axis made without them.
    """
    hooks = _hooks(card, pictures)
    if card.anonymous:
        # A URL holds an image's index, and images are in order of class.
        pictures = replace(pictures, url=None, link=None)
    examples = [concept.patches for _, concept in card.concepts]
    # Sorted, so that the sprite stays the same while its concepts change places.
    shown = Tiles(pictures, sorted(chain(*examples[:LEADING_CONCEPTS])), card.method)
    hidden = Tiles(pictures, sorted(chain(*examples[LEADING_CONCEPTS:])), card.method, lazy=True)
    regions = [region_paths(bands(c.heatmap, card.levels), bar.colour) for bar, c in card.concepts]

    def row(bar: Bar, place: int) -> Markup:
        line = bar_html(bar, axis, card.signed, numbers)
        if bar.folded:
            rows = [row(each, place + step) for step, each in enumerate(bar.folded)]
            return macros("card").folded(line, rows)
        if bar.kind == "gap" and card.remainder:
            return _remainder_html(card, card.remainder, line, pictures)
        if bar.concept is None:
            return line
        tiles = shown if place < LEADING_CONCEPTS else hidden
        patches = [
            tiles.bare(patch) if card.anonymous else tiles.sourced(patch, of_class or "")
            for patch, of_class in zip_longest(bar.concept.patches, bar.concept.patch_classes)
        ]
        region = region_svg(regions[place])
        return macros("card").concept(bar, line, place, LEADING_CONCEPTS, patches, region)

    return macros("card").card(
        card,
        hooks,
        badge,
        measures=_measures(card),
        photo=photo_address(pictures, card.view),
        # Our own pages keep inline SVG, and the flat copy would only slow them.
        regions="" if pictures.url else regions_image(Markup().join(regions[:LEADING_CONCEPTS])),
        legend=legend_html("Size", card.levels, _SCALE, numbers),
        bars=chart_html([row(bar, place) for place, bar in enumerate(card.bars)], axis),
        foot=foot,
    )


def _remainder_html(card: Card, remainder: Remainder, line: Markup, pictures: Pictures) -> Markup:
    tiles, heatmap = Tiles(pictures, remainder.patches, card.method, lazy=True), remainder.heatmap
    patches = [
        tiles.sourced(patch, of_class or "")
        for patch, of_class in zip_longest(remainder.patches, remainder.patch_classes)
    ]
    region = region_svg(region_paths(bands(heatmap, heat_levels([heatmap])), palette.REMAINDER))
    return macros("card").remainder(
        line, patches, remainder.patch_classes, region, palette.REMAINDER
    )


def _hooks(card: Card, pictures: Pictures) -> dict[str, str]:
    """What scripts know a card by. They say no more than the card itself does."""
    image = pictures.photo_name
    if card.anonymous:
        image = pictures.photo_digest
    method, k = (card.method, card.k) if card.subtitle or not card.anonymous else ("", "")
    return {"data-image": image, "data-method": method, "data-k": str(k)}


def _measures(card: Card) -> str:
    """The shape of the photo, and how many lines the patches' captions need."""
    concepts = [concept for _, concept in card.concepts]
    lines = 2 if any(len(bar.label) > len("Concept A1000") for bar, _ in card.concepts) else 1
    classes = int(any(concept.patch_classes for concept in concepts))
    return f"--aspect:{card.aspect:.4g};--name-lines:{lines};--class-lines:{classes}"
