"""The explanation card for a screen. assets/theme/cards.css styles it.

A concept's bar, patches and region share one element, and the sheet puts each in its place. So
pointing at any of them lights all three, with no script.
"""

from dataclasses import replace
from html import escape
from itertools import zip_longest

from explorer.figures.bars_html import Axis, bar_html, chart_html
from explorer.figures.patches_html import Tiles, classes_text
from explorer.figures.pictures import photo_address
from explorer.figures.regions_svg import legend_html, region_paths, region_svg, regions_image
from explorer.views.card import LEADING_CONCEPTS, MAX_CONCEPT_BARS, Bar, Card, Concept
from explorer.views.pictures import Pictures
from explorer.views.regions import bands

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
) -> str:
    """One card. Those that are to be compared are given the same axis. `foot` is HTML.

    To leave out the totals too, draw `without_totals(card)`, on an axis made without them.
    """
    hooks = _hooks(card, pictures)
    if card.anonymous:
        # A URL holds an image's index, and images are in order of class.
        pictures = replace(pictures, url=None, link=None)
    in_bank_order = sorted((c for _, c in card.concepts), key=lambda c: (c.owner, c.index))
    tiles = Tiles(pictures, (p for concept in in_bank_order for p in concept.patches), card.method)
    regions = [region_paths(bands(c.heatmap, card.levels), bar.colour) for bar, c in card.concepts]

    def row(bar: Bar, place: int) -> str:
        line = bar_html(bar, axis, card.signed, numbers)
        if bar.folded:
            rows = "".join(row(each, place + step) for step, each in enumerate(bar.folded))
            return f'<details class="surf-others"><summary>{line}</summary>{rows}</details>'
        if bar.concept is None:
            return line
        role = "surf-leading" if place < LEADING_CONCEPTS else "surf-extra"
        figure = _figure(bar, bar.concept, tiles, card.anonymous, place >= MAX_CONCEPT_BARS)
        return (
            f'<div class="surf-concept {role}" tabindex="0" role="group" '
            f'aria-label="{escape(bar.label)}" style="--colour:{bar.colour}" '
            f'data-slot="{min(place, LEADING_CONCEPTS - 1)}">'
            f"{line}{figure}{region_svg(regions[place])}</div>"
        )

    bars = chart_html([row(bar, place) for place, bar in enumerate(card.bars)], axis)
    scene = (
        f'<img class="surf-photo" src="{escape(photo_address(pictures, card.view))}" '
        'alt="The photo, with a coloured region for each leading concept">'
        f"{regions_image(''.join(regions[:LEADING_CONCEPTS]))}"
        f"{legend_html('Strength', card.levels, _SCALE, numbers)}"
    )
    pill = f'<em class="surf-badge">{escape(badge)}</em>' if badge else ""
    note = f'<p class="surf-note">{escape(card.note)}</p>' if card.note else ""
    return (
        f'<section class="surf-card"{hooks}><header><b>{escape(card.title)}</b>{pill}'
        f"<span>{escape(card.subtitle)}</span></header>"
        f'<div class="surf-card-body" style="{_measures(card)}">'
        f'<div class="surf-scene">{scene}</div>{bars}</div>{note}{foot}</section>'
    )


def _hooks(card: Card, pictures: Pictures) -> str:
    """What scripts know a card by. They say no more than the card itself does."""
    image = pictures.photo_name
    if card.anonymous:
        image = pictures.photo_digest
    method, k = (card.method, card.k) if card.subtitle or not card.anonymous else ("", "")
    return f' data-image="{escape(image)}" data-method="{escape(method)}" data-k="{k}"'


def _measures(card: Card) -> str:
    """The shape of the photo, and how many lines the patches' captions need."""
    concepts = [concept for _, concept in card.concepts]
    lines = 2 if any(len(bar.label) > len("Concept A1000") for bar, _ in card.concepts) else 1
    classes = int(any(concept.patch_classes for concept in concepts))
    return f"--aspect:{card.aspect:.4g};--name-lines:{lines};--class-lines:{classes}"


def _figure(bar: Bar, concept: Concept, tiles: Tiles, anonymous: bool, lazy: bool) -> str:
    patches = "".join(
        tiles.bare(patch) if anonymous else tiles.sourced(patch, of_class or "", lazy)
        for patch, of_class in zip_longest(concept.patches, concept.patch_classes)
    )
    classes = classes_text(concept.patch_classes)
    origin = f'<small title="{classes}">{classes}</small>' if classes else ""
    return (
        f'<figure class="surf-patches"><div>{patches or "<p>No example</p>"}</div>'
        f"<figcaption><span>{escape(bar.label)}</span>{origin}</figcaption></figure>"
    )
