"""What a concept explanation is, and what SURF measures, for someone new to both."""

from pathlib import Path

import streamlit as st

from explorer.app.forms.display import literal, page_heading, while_embedding
from explorer.app.forms.jobs import bank_ready
from explorer.app.visit import current_visit
from explorer.cards.card import card_axis
from explorer.cards.checked_card import checked_card
from explorer.cards.descriptions import describe_workspace
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.html.card import card_html
from explorer.cards.puzzles import opening_image
from explorer.data.output_types import CLASSES
from explorer.figures.markup import macros
from explorer.figures.wording import signed
from explorer.measures.metrics import metrics_of
from explorer.methods.ice import ICE
from explorer.methods.registry import METHODS
from explorer.methods.spec import BankSpec


def show_about() -> None:
    visit = current_visit()
    workspace = visit.workspace
    image = opening_image(workspace)
    target = int(workspace.predictions.classes[image])
    method = workspace.opening_method if workspace.unavailable(ICE) else ICE
    prose = Path(__file__).with_name("about.md").read_text("utf-8")
    prose = prose.replace(
        "<!-- metrics -->",
        "\n".join(f"- **{t.title}.** {t.meaning}" for t in metrics_of(CLASSES).values()),
    ).replace("<!-- methods -->", "\n".join(f"- **{m.title}.** {m.summary}" for m in METHODS))
    before_card, after_card = prose.split("<!-- card -->")

    with st.container(key="about"):
        page_heading("About", "An explanation can look right and still not describe the model.")
        st.markdown(before_card)
        if bank_ready(visit, BankSpec(method), [target]):
            with while_embedding(workspace):
                explained = ExplainedImage(
                    workspace, workspace.embeddings.of_image(image), BankSpec(method)
                )
            card, explanation = checked_card(explained, target), explained.explanation(target)
            pictures = visit.context().pictures(image)
            st.html(macros("card").grid([card_html(card, pictures, card_axis([card]))]))
            st.caption(
                f"A live card from this workspace's model. It adds up to "
                f"{signed(explanation.surrogate_logit)}, and the model's {card.quantity} for "
                f"{literal(card.title)} is {signed(explanation.model_logit)}. SURF measures that "
                "gap."
            )
        st.markdown(after_card)
        # The owner reads this on the Workspaces page.
        if not visit.rights.is_owner:
            description = visit.rights.shown(" ".join(describe_workspace(workspace)))
            st.markdown(f"## This workspace\n{literal(description)}")
