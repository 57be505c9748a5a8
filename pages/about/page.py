"""What a concept explanation is, and what SURF measures, for someone new to both."""

from markupsafe import Markup

from explorer.app.fragments.draft import PageDraft
from explorer.app.fragments.readiness import missing_concepts
from explorer.cards.checked_card import checked_card
from explorer.cards.descriptions import describe_workspace
from explorer.cards.html.card import cards_html
from explorer.cards.html.picture_urls import photo_address
from explorer.cards.puzzles import opening_image
from explorer.data.output_types import CLASSES
from explorer.figures.wording import signed
from explorer.measures.metrics import metrics_of
from explorer.methods.ice import ICE
from explorer.methods.registry import METHODS
from explorer.methods.spec import BankSpec


def about_page(draft: PageDraft) -> Markup:
    """Return the introduction, around a live card of this workspace's opening image."""
    workspace = draft.workspace
    image = opening_image(workspace)
    target, pictures = int(workspace.predictions.classes[image]), draft.context.pictures(image)
    spec = BankSpec(workspace.opening_method if workspace.unavailable(ICE) else ICE)
    shown, caption = missing_concepts(draft, spec, [target]), ""
    if not shown:
        card = checked_card(draft.explained(draft.embedding(image), spec), target)
        shown = Markup().join(cards_html([card], pictures))
        caption = (
            f"A live card from this workspace's model. It adds up to {signed(card.total)}, and the "
            f"model's {card.quantity} for {card.title} is {signed(card.model_logit)}. SURF "
            "measures that gap."
        )
    return draft.render(
        "about",
        photo=photo_address(pictures),
        card=shown,
        caption=caption,
        metrics=metrics_of(CLASSES).values(),
        methods=METHODS,
        # The owner reads this on the Workspaces page.
        description="" if draft.context.may_change else " ".join(describe_workspace(workspace)),
    )
