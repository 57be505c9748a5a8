"""Everything about one image: its cards, waterfalls, outputs and downloads."""

from collections.abc import Sequence

import streamlit as st
from PIL import Image

from explorer.app.showing import show_chart, show_grid
from explorer.app.text import literal, section
from explorer.app.visit import current_visit
from explorer.data.framing import VIEW_SIZE
from explorer.figures.bars_html import waterfall_html, waterfall_levels
from explorer.figures.card_html import card_html
from explorer.figures.outputs import logit_scatter, paired_bars
from explorer.figures.overlays import with_box
from explorer.figures.pictures import image_html
from explorer.figures.tables import csv_text
from explorer.views.card import Card, card_axis, make_card, shared_axis, side_by_side
from explorer.views.outputs import compare_outputs, explanation_table, leading_classes
from explorer.views.pictures import Pictures
from explorer.views.verdicts import prediction_text
from explorer.views.wording import METRIC_TEXTS, percent
from explorer.workspace.explained_image import ExplainedImage

_LEADING_CLASSES = 5


def show_summary(by_method: Sequence[ExplainedImage], photo: Image.Image, truth: str) -> None:
    outputs, logits = by_method[0].outputs, by_method[0].model_logits
    box = _addressed_box()
    picture, prediction, *errors = st.columns(
        [2 if box else 1, 3, 3, 3], vertical_alignment="center"
    )
    view = by_method[0].workspace.photos.view(photo, size=256)
    picture.html(
        image_html(with_box(view, *box) if box else view, "The image as the model sees it")
    )
    with prediction.container(gap=None):
        st.metric("The model predicts", literal(prediction_text(by_method[0])))
        certainty = f"With probability {percent(float(outputs.confidence(logits)))}. "
        st.caption((certainty if outputs.exclusive else "") + literal(truth))
    for column, name in zip(errors, by_method[0].errors, strict=False):
        text = METRIC_TEXTS[name]
        with column.container(gap=None):
            with st.container(horizontal=True):
                for explained in by_method:
                    label = f"{text.title}, {explained.spec.method.title}"
                    st.metric(label, text.number(explained.errors[name]), width="content")
            st.caption(text.meaning)


def show_cards(by_method: Sequence[ExplainedImage], photo: Image.Image, targets: list[int]) -> None:
    """A row for each class. Beside a card is its waterfall, or the other method's card."""
    cards = side_by_side(
        [make_card(explained, target) for target in targets for explained in by_method]
    )
    workspace, pictures = by_method[0].workspace, current_visit().pictures(photo)
    for explained in by_method:
        current_visit().keep_colours(explained.spec, targets)
    roles = ("Predicted", "Rival") if workspace.images.outputs.exclusive else ("",)
    badges = [role for role in roles for _ in by_method]
    faces = [
        card_html(c, pictures, card_axis(cards), b) for c, b in zip(cards, badges, strict=True)
    ]
    axis = shared_axis(level for card in cards for level in waterfall_levels(card))
    waterfalls = [waterfall_html(card, axis) for card in cards]
    if len(by_method) == 1:
        show_grid((cell for row in zip(faces, waterfalls, strict=True) for cell in row), "3fr 2fr")
    else:
        show_grid(faces + waterfalls, "1fr 1fr")

    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            f"Cards share one axis. Each bar is what a concept adds to the {cards[0].quantity}; "
            f"click a patch to open its image. {workspace.model.heatmap_note}",
            width="stretch",
        )
        stem = "-".join(explained.spec.method.name for explained in by_method)
        downloads = {
            "Cards (PNG)": (lambda: _png(cards, pictures), f"{stem}-cards.png", "image/png"),
            "Numbers (CSV)": (
                lambda: csv_text(explanation_table(by_method, targets)).encode("utf-8-sig"),
                f"{stem}-numbers.csv",
                "text/csv",
            ),
        }
        for label, (make, name, kind) in downloads.items():
            st.download_button(
                label, make, name, kind, on_click="ignore", icon=":material/download:"
            )


def show_outputs(by_method: Sequence[ExplainedImage], targets: list[int]) -> None:
    leading = leading_classes(by_method, _LEADING_CLASSES, also=targets)
    outputs, count = by_method[0].outputs, len(by_method[0].model_logits)
    word, plural = outputs.quantity, outputs.plural if outputs.discrete else "outputs"
    columns = iter(st.columns(3 if outputs.discrete else 2, gap="medium"))
    with next(columns):
        section(f"{word.title()}s", f"The leading {plural}. Faithful bars match the model's.")
        st.html(paired_bars(compare_outputs(by_method), leading, False))
    if outputs.discrete:
        with next(columns):
            section("Probabilities", f"The same {plural}, after {outputs.link}.")
            st.html(paired_bars(compare_outputs(by_method), leading, True))
    if count > 1:
        with next(columns):
            section(
                f"All {count} {plural}", "One point each. Faithful points lie on the dotted line."
            )
            show_chart(
                logit_scatter(compare_outputs(by_method), targets),
                "scatter",
                f"Surrogate against model {word}s",
            )


def _png(cards: list[Card], pictures: Pictures) -> bytes:
    # Matplotlib takes half a second to import, and only this download needs it.
    from explorer.figures.card_png import cards_png

    return cards_png(cards, pictures)


def _addressed_box() -> list[int]:
    """The patch that a link points at, as left, top and side."""
    parts = st.query_params.get("patch", "").split(",")
    box = [int(part) for part in parts if part.isdecimal() and len(part) < 4]
    return box if len(box) == 3 and max(box) <= VIEW_SIZE else []
