"""The explanation card for a screen. assets/theme/cards.css styles it."""

from collections.abc import Sequence
from html import escape

from explorer.figures.bars_html import Axis, bars_html
from explorer.figures.pictures import (
    PICTURE_SIZE,
    card_picture,
    image_html,
    patch_address,
    patch_link,
)
from explorer.figures.table_html import cell, heading, table
from explorer.views.card import Card
from explorer.views.pictures import Pictures
from explorer.views.wording import signed


def card_html(card: Card, pictures: Pictures, axis: Axis, badge: str = "") -> str:
    """One card. Those that are to be compared are given the same axis."""
    picture = image_html(
        card_picture(card, pictures, PICTURE_SIZE),
        "The photo, with a coloured region for each leading concept",
    )
    concepts = "".join(_concept(card, pictures, index) for index in range(len(card.patches)))
    pill = f'<em class="surf-badge">{escape(badge)}</em>' if badge else ""
    note = f'<p class="surf-note">{escape(card.note)}</p>' if card.note else ""
    return (
        f'<section class="surf-card"><header><b>{escape(card.title)}</b>{pill}'
        f"<span>{escape(card.subtitle)}</span></header>"
        f'<div class="surf-card-body">{picture}<div class="surf-concepts">{concepts}</div>'
        f"{bars_html(card.bars, axis, card.signed)}</div>{note}</section>"
    )


def totals_table(cards: Sequence[Card]) -> str:
    titles = [heading("Class", "surf-left"), heading("Card's total"), heading("Model's logit")]
    rows = [
        [heading(card.title), cell(signed(card.bars[-1].value)), cell(signed(card.model_logit))]
        for card in cards
    ]
    return table([titles], rows)


def _concept(card: Card, pictures: Pictures, index: int) -> str:
    bar = card.bars[index]
    tiles = "".join(
        f'<img src="{patch_address(pictures, patch)}" alt="Example patch">'
        if card.anonymous or pictures.link is None
        else patch_link(pictures, patch, card.method)
        for patch in card.patches[index]
    )
    return (
        f'<figure style="--colour:{bar.colour}"><div>{tiles}</div>'
        f'<figcaption title="{escape(bar.label)}">{escape(bar.label)}</figcaption></figure>'
    )
