"""The card for a screen: one row a concept. assets/theme/cards.css styles it, with no script."""

from collections.abc import Sequence
from dataclasses import replace

from markupsafe import Markup

from explorer.cards.card import Card, Row, card_axis, rows_of, sharing_concepts
from explorer.cards.concept import Likeness
from explorer.cards.html.bars import Axis, measure_html, zero_place
from explorer.cards.html.patches import examples_html, photo_html, region_html
from explorer.cards.pictures import Pictures
from explorer.data.decoding.framing import View
from explorer.figures import palette
from explorer.figures.markup import macros

# From this width over height, a photo leaves a row less room for its examples.
_WIDE = 1.3


def card_html(
    card: Card,
    pictures: Pictures,
    axis: Axis,
    badge: str = "",
    *,
    numbers: bool = True,
    foot: str = "",
) -> Markup:
    """Return one card. Those that are to be compared are given the same axis.

    To leave out the totals too, draw `without_totals(card)`, on an axis made without them.
    """
    return _group_html([card], pictures, axis, [badge], numbers, foot)


def cards_html(
    cards: Sequence[Card],
    pictures: Pictures,
    badges: Sequence[str] = (),
    feet: Sequence[str] = (),
) -> list[Markup]:
    """Return the cards on one axis. Two that share their concepts become one, with two bars a row.

    Each card may have a badge and a foot. Two that become one keep the first foot.
    """
    axis, faces, start = card_axis(cards), [], 0
    badges, feet = badges or [""] * len(cards), feet or [""] * len(cards)
    for group in sharing_concepts(cards):
        own = badges[start : start + len(group)]
        faces.append(_group_html(group, pictures, axis, own, True, feet[start]))
        start += len(group)
    return faces


def explained_html(cards: Sequence[Card], pictures: Pictures, style: str = "") -> Markup:
    """Return the plain photo and then its cards, after any `style` sheet that they need."""
    photo = photo_html(pictures, cards[0].view)
    return macros("card").grid([photo, *cards_html(cards, pictures)], Markup(style))


def likeness_html(
    likeness: Likeness,
    pictures: Pictures,
    method: str = "",
    view: View = "plain",
    lazy: bool = False,
) -> Markup:
    """Return the explained photo with the region marked, if there is one, and then the examples.

    An example links to its image as `method` explains it. `lazy` pictures load only once in sight.
    """
    region = likeness.region and region_html(pictures, likeness.region, view, lazy)
    examples = examples_html(pictures, likeness.examples, method, lazy)
    return macros("card").likeness(region, likeness.relation, examples)


def _group_html(
    cards: Sequence[Card],
    pictures: Pictures,
    axis: Axis,
    badges: Sequence[str],
    numbers: bool,
    foot: str,
) -> Markup:
    first, html, hooks = cards[0], macros("card"), _hooks(cards[0], pictures)
    if first.anonymous:
        pictures = replace(pictures, anonymous=True, link=None)

    def shown(likeness: Likeness, lazy: bool) -> Markup:
        if first.anonymous:
            examples = [example._replace(of_class="") for example in likeness.examples]
            likeness = replace(likeness, examples=examples)
        return likeness_html(likeness, pictures, first.method, first.view, lazy)

    def row_html(row: Row, lazy: bool = False) -> Markup:
        bar = row.bars[0]
        measures = [measure_html(each, axis, bool(first.sides), numbers) for each in row.bars]
        if bar.concept:
            return html.concept(bar, shown(bar.concept, lazy), measures)
        inside = [row_html(each, lazy=True) for each in row.folded]
        if bar.kind == "gap":
            inside = [
                html.remainder(card.title, shown(card.remainder, lazy=True))
                for card in cards
                if card.remainder
            ]
        line = html.line(bar, measures)
        return html.folded(line, inside) if inside else line

    return html.card(
        cards,
        badges,
        hooks,
        measures=f"--aspect:{pictures.aspect:.4g};--zero:{zero_place(axis):.2f}%",
        is_wide=pictures.aspect > _WIDE,
        key=list(zip(first.sides, (palette.FOR, palette.AGAINST), strict=False)),
        rows=list(map(row_html, rows_of(cards))),
        foot=foot,
    )


def _hooks(card: Card, pictures: Pictures) -> dict[str, str]:
    """What scripts know a card by. They say no more than the card itself does."""
    image = pictures.photo_digest if card.anonymous else pictures.photo_name
    method, k = (card.method, card.k) if card.subtitle or not card.anonymous else ("", "")
    return {"data-image": image, "data-method": method, "data-k": str(k)}
