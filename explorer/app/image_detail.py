"""Everything about one image: its cards, waterfalls, outputs and downloads."""

from collections.abc import Sequence

import streamlit as st
from PIL import Image

from explorer.app.showing import show_chart, show_grid
from explorer.app.text import literal, section
from explorer.data.images import VIEW_SIZE, model_view
from explorer.figures.bars_html import waterfall_html, waterfall_levels
from explorer.figures.card import Card, card_axis, make_card, shared_axis
from explorer.figures.card_html import card_html
from explorer.figures.outputs import leading_classes, logit_scatter, paired_bars
from explorer.figures.overlays import with_box
from explorer.figures.pictures import image_html
from explorer.figures.tables import explanation_csv
from explorer.figures.wording import METRIC_TEXTS, percent
from explorer.models.head import softmax
from explorer.workspace.readings import Reading

_LEADING_CLASSES = 5


def show_summary(readings: Sequence[Reading], photo: Image.Image, truth: str) -> None:
    titles, model = readings[0].workspace.titles, softmax(readings[0].model_logits)
    box = _addressed_box()
    picture, prediction, *errors = st.columns(
        [2 if box else 1, 3, 3, 3], vertical_alignment="center"
    )
    view = model_view(photo, size=256)
    picture.html(
        image_html(with_box(view, *box) if box else view, "The image as the model sees it")
    )
    with prediction.container(gap=None):
        st.metric("The model predicts", literal(titles[model.argmax()]))
        st.caption(f"With probability {percent(model.max())}. {truth}")
    for column, name in zip(errors, ("mae", "emd"), strict=True):
        text = METRIC_TEXTS[name]
        with column.container(gap=None):
            with st.container(horizontal=True):
                for reading in readings:
                    label = f"{text.title}, {reading.method.title}"
                    st.metric(label, text.number(getattr(reading, name)), width="content")
            st.caption(text.meaning)


def show_cards(readings: Sequence[Reading], photo: Image.Image, targets: list[int]) -> None:
    """A row for each class. Beside a card is its waterfall, or the other method's card."""
    cards = [make_card(reading, photo, target) for target in targets for reading in readings]
    badges = [
        "Predicted" if target == targets[0] else "Rival" for target in targets for _ in readings
    ]
    faces = [card_html(c, card_axis(cards), b) for c, b in zip(cards, badges, strict=True)]
    axis = shared_axis(level for card in cards for level in waterfall_levels(card))
    waterfalls = [waterfall_html(card, axis) for card in cards]
    if len(readings) == 1:
        show_grid((cell for row in zip(faces, waterfalls, strict=True) for cell in row), "3fr 2fr")
    else:
        show_grid(faces + waterfalls, "1fr 1fr")

    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            "Cards share one axis. Each bar is what a concept adds to the class's logit; click "
            "a patch to open its image.",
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
    logits, probabilities, scatter = st.columns(3, gap="medium")
    with logits:
        section("Logits", "The leading classes. Faithful bars match the model's.")
        show_chart(paired_bars(readings, leading, False), "logits", "Model and surrogate logits")
    with probabilities:
        section("Probabilities", "The same classes, after the softmax over all of them.")
        figure = paired_bars(readings, leading, True)
        show_chart(figure, "probabilities", "Model and surrogate probabilities")
    with scatter:
        count = len(readings[0].model_logits)
        section(
            f"All {count} classes", "One point a class. Faithful points lie on the dotted line."
        )
        show_chart(logit_scatter(readings, targets), "scatter", "Surrogate against model logits")


def _png(cards: list[Card]) -> bytes:
    # Matplotlib takes half a second to import, and only this download needs it.
    from explorer.figures.card_png import cards_png

    return cards_png(cards)


def _addressed_box() -> list[int]:
    """The patch that a link points at, as left, top and side."""
    parts = st.query_params.get("patch", "").split(",")
    box = [int(part) for part in parts if part.isdecimal() and len(part) < 4]
    return box if len(box) == 3 and max(box) <= VIEW_SIZE else []
