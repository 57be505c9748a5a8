"""The contrast card, with the words that say how to read it."""

from markupsafe import Markup

from explorer.app.fragments.charts import offer_cards
from explorer.app.fragments.draft import PageDraft
from explorer.cards.card import card_axis
from explorer.cards.contrast import contrast_card
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.html.card import card_html
from explorer.cards.pictures import Pictures
from explorer.data.decoding.framing import View
from explorer.figures.wording import download_name


def contrast_html(
    draft: PageDraft,
    explained: ExplainedImage,
    classes: tuple[int, int],
    pictures: Pictures,
    *,
    view: View = "plain",
) -> Markup:
    """Return the card that says why the first class rather than the second."""
    card, spec = contrast_card(explained, *classes, view), explained.spec
    name = download_name(pictures.photo_name, [spec.method.name], spec.k, "contrast")
    return draft.render(
        "contrast",
        method=spec.method,
        titles=[draft.workspace.titles[each] for each in classes],
        card=card_html(card, pictures, card_axis([card])),
        downloads=offer_cards(draft, name, [card], pictures),
    )
