"""Everything about one image: its cards, waterfalls, outputs and downloads."""

from collections.abc import Sequence

import streamlit as st
from PIL import Image

from explorer.app.showing import show_chart, show_grid
from explorer.app.text import literal, section
from explorer.data.framing import VIEW_SIZE
from explorer.figures.bars_html import waterfall_html, waterfall_levels
from explorer.figures.card import Card, card_axis, make_card, shared_axis
from explorer.figures.card_html import card_html
from explorer.figures.outputs import leading_classes, logit_scatter, paired_bars
from explorer.figures.overlays import with_box
from explorer.figures.pictures import image_html
from explorer.figures.tables import explanation_csv
from explorer.figures.verdicts import prediction_text
from explorer.figures.wording import METRIC_TEXTS, percent
from explorer.workspace.explained_image import Reading

_LEADING_CLASSES = 5


def show_summary(readings: Sequence[Reading], photo: Image.Image, truth: str) -> None:
    outputs, logits = readings[0].outputs, readings[0].model_logits
    box = _addressed_box()
    picture, prediction, *errors = st.columns(
        [2 if box else 1, 3, 3, 3], vertical_alignment="center"
    )
    view = readings[0].workspace.photos.view(photo, size=256)
    picture.html(
        image_html(with_box(view, *box) if box else view, "The image as the model sees it")
    )
    with prediction.container(gap=None):
        st.metric("The model predicts", literal(prediction_text(readings[0])))
        certainty = f"With probability {percent(float(outputs.confidence(logits)))}. "
        st.caption((certainty if outputs.exclusive else "") + literal(truth))
    for column, name in zip(errors, readings[0].errors, strict=False):
        text = METRIC_TEXTS[name]
        with column.container(gap=None):
            with st.container(horizontal=True):
                for reading in readings:
                    label = f"{text.title}, {reading.method.title}"
                    st.metric(label, text.number(reading.errors[name]), width="content")
            st.caption(text.meaning)


def show_cards(readings: Sequence[Reading], photo: Image.Image, targets: list[int]) -> None:
    """A row for each class. Beside a card is its waterfall, or the other method's card."""
    cards = [make_card(reading, photo, target) for target in targets for reading in readings]
    workspace = readings[0].workspace
    roles = ("Predicted", "Rival") if workspace.images.outputs.exclusive else ("",)
    badges = [role for role in roles for _ in readings]
    faces = [card_html(c, card_axis(cards), b) for c, b in zip(cards, badges, strict=True)]
    axis = shared_axis(level for card in cards for level in waterfall_levels(card))
    waterfalls = [waterfall_html(card, axis) for card in cards]
    if len(readings) == 1:
        show_grid((cell for row in zip(faces, waterfalls, strict=True) for cell in row), "3fr 2fr")
    else:
        show_grid(faces + waterfalls, "1fr 1fr")

    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            f"Cards share one axis. Each bar is what a concept adds to the {cards[0].quantity}; "
            f"click a patch to open its image. {workspace.model.heatmap_note}",
            width="stretch",
        )
        stem = "-".join(reading.method.name for reading in readings)
        downloads = {
            "Cards (PNG)": (lambda: _png(cards), f"{stem}-cards.png", "image/png"),
            "Numbers (CSV)": (
                lambda: explanation_csv(readings, targets).encode("utf-8-sig"),
                f"{stem}-numbers.csv",
                "text/csv",
            ),
        }
        for label, (make, name, kind) in downloads.items():
            st.download_button(
                label, make, name, kind, on_click="ignore", icon=":material/download:"
            )


def show_outputs(readings: Sequence[Reading], targets: list[int]) -> None:
    leading = leading_classes(readings, _LEADING_CLASSES, also=targets)
    outputs, count = readings[0].outputs, len(readings[0].model_logits)
    word, plural = outputs.quantity, outputs.plural if outputs.discrete else "outputs"
    columns = iter(st.columns(3 if outputs.discrete else 2, gap="medium"))
    with next(columns):
        section(f"{word.title()}s", f"The leading {plural}. Faithful bars match the model's.")
        st.html(paired_bars(readings, leading, False))
    if outputs.discrete:
        with next(columns):
            section("Probabilities", f"The same {plural}, after {outputs.link}.")
            st.html(paired_bars(readings, leading, True))
    if count > 1:
        with next(columns):
            section(
                f"All {count} {plural}", "One point each. Faithful points lie on the dotted line."
            )
            show_chart(
                logit_scatter(readings, targets), "scatter", f"Surrogate against model {word}s"
            )


def _png(cards: list[Card]) -> bytes:
    # Matplotlib takes half a second to import, and only this download needs it.
    from explorer.figures.card_png import cards_png

    return cards_png(cards)


def _addressed_box() -> list[int]:
    """The patch that a link points at, as left, top and side."""
    parts = st.query_params.get("patch", "").split(",")
    box = [int(part) for part in parts if part.isdecimal() and len(part) < 4]
    return box if len(box) == 3 and max(box) <= VIEW_SIZE else []
