"""SURF against K, with the cards of one image redrawn at the chosen K."""

import streamlit as st

from explorer.app.address import choose
from explorer.app.choices import choose_k, choose_method, image_options
from explorer.app.showing import show_chart, show_grid, while_embedding
from explorer.app.text import page_heading, section
from explorer.app.visit import current_visit
from explorer.app.waiting import bank_ready, scores_ready
from explorer.figures.card_html import card_html
from explorer.figures.choosing_k import choosing_k_table
from explorer.figures.curves import curves_chart
from explorer.methods.registry import BIAS_ONLY
from explorer.methods.spec import BankSpec
from explorer.views.card import card_axis, make_card, side_by_side
from explorer.views.scores import method_curves
from explorer.views.wording import METRIC_TEXTS, signed
from explorer.workspace.explained_image import ExplainedImage
from explorer.workspace.puzzles import opening_image

visit = current_visit()
workspace = visit.workspace
names, scores = workspace.images.names, workspace.scores

page_heading("Parsimony", "Fewer concepts are easier to read. Do more of them buy faithfulness?")
method_column, k_column, image_column = st.columns([2, 6, 3], gap="medium")
with method_column:
    method = choose_method()
with k_column:
    k = choose_k()
with image_column:
    opening = names[opening_image(workspace)]
    held_out = image_options(workspace, opening, st.query_params.get("image", ""))
    name = choose("Image for the cards", "image", held_out, opening)

spec = BankSpec(method, k)
with st.container():
    scored = scores_ready(visit, spec)

# The cards are sent before the curves above them, which take longer to draw.
curves_place = st.container()
section(
    f"The cards at K = {k}",
    "The model's highest outputs. A concept that persists as K changes keeps its colour.",
)
with st.container():
    image = workspace.images.index[name]
    with while_embedding(workspace):
        explained = ExplainedImage(workspace, workspace.embeddings.of_image(image), spec)
    targets = explained.ranking[:2]
    if method.scope == "shared" and not scored and not workspace.banks.has(spec):
        st.caption(f"{method.title} fits all classes together, so its cards come with its score.")
    elif bank_ready(visit, spec, targets):
        cards = side_by_side([make_card(explained, target) for target in targets])
        visit.keep_colours(spec, targets)
        axis, pictures = card_axis(cards), visit.pictures(workspace.photos.open(image))
        faces = (
            card_html(c, pictures, axis, f"Model's {c.quantity} {signed(c.model_logit)}")
            for c in cards
        )
        show_grid(faces, "1fr 1fr")

curves = method_curves(workspace, chosen=method)
nothing = (
    scores.summary(BankSpec(BIAS_ONLY, 0)).metrics if scores.has(BankSpec(BIAS_ONLY, 0)) else {}
)
metrics = workspace.images.outputs.plotted
for column, metric in zip(curves_place.columns(len(metrics), gap="large"), metrics, strict=True):
    with column:
        text = METRIC_TEXTS[metric]
        section(text.title, text.meaning)
        baseline = nothing[metric].mean if nothing else None
        figure = curves_chart(curves, metric, method.name, k, baseline)
        show_chart(figure, f"curves-{metric}", f"{text.title} against K for every method")
curves_place.caption("Bands are 95% intervals. A ring marks the K that the table below advises.")

title, limit_column = st.columns([3, 1], vertical_alignment="bottom")
with title:
    section(
        "Choosing K",
        "Directions are the dimensions that a class's surrogate can use on one image: a subspace "
        "concept holds many.",
    )
with limit_column:
    error = metrics[0]
    # EMD runs from 0 to 1, and the bias-only error gives MAE its scale.
    scale = float(f"{nothing[error].mean:.1g}") or 1 if nothing and error == "mae" else 1
    limits = {f"{scale * step / 20:g}": f"{scale * step / 20:g}" for step in range(1, 20)}
    label, middle = f"{error.upper()} to stay under", f"{scale / 2:g}"
    limit = float(choose(label, "limit", limits, middle, widget=st.select_slider))
st.html(choosing_k_table(curves, k, limit, error))
