"""A class's concepts: patches, global importances and heatmaps, with a place to name each."""

import numpy as np
import streamlit as st

from explorer.app.address import choose
from explorer.app.choices import choose_k, choose_method, class_options
from explorer.app.concept_rows import COLUMNS, HEATMAPS_SHOWN, show_concepts
from explorer.app.showing import while_embedding
from explorer.app.text import literal, page_heading, section
from explorer.app.visit import current_visit
from explorer.app.waiting import bank_ready
from explorer.methods.spec import BankSpec
from explorer.views.card import shortfall_note
from explorer.workspace.concept_labels import ConceptLabels
from explorer.workspace.puzzles import opening_image

visit = current_visit()
workspace = visit.workspace
images = workspace.images

page_heading(
    "Concepts", "What a method found for one class. Names that you give show on every page."
)
class_column, method_column, k_column = st.columns([1, 1, 2], gap="medium")
with class_column:
    opening_class = images.classes[images.labels[opening_image(workspace)]]
    target = images.classes.index(
        choose(
            "Class" if images.outputs.exclusive else "Output",
            "class",
            class_options(workspace),
            opening_class,
        )
    )
with method_column:
    method = choose_method()
with k_column:
    k = choose_k()
st.caption(f"**{method.title}.** {method.summary} {workspace.model.heatmap_note}")
spec = BankSpec(method, k)
if not bank_ready(visit, spec, [target]):
    st.stop()

bank = workspace.banks.get(spec, [target])
if note := shortfall_note(bank, target, spec.k):
    st.info(note, icon=":material/info:")
labels = ConceptLabels(workspace, spec, target)
if unmatched := labels.unmatched_names():
    st.info(
        "These concepts have been fitted anew, and some earlier names could not be matched to "
        f"them: {literal(', '.join(unmatched))}.",
        icon=":material/label_off:",
    )
examples = workspace.predictions.held_out_examples(target)[:HEATMAPS_SHOWN].tolist()
with while_embedding(workspace):
    cells = np.stack([workspace.embeddings.of_image(image).cells for image in examples])

headings = [
    ("Concept", "Importance multiplies its score."),
    ("Patches", "Where it is strongest in the training images. Click one to open its image."),
    ("Heatmaps", "Where it fires on held-out images."),
]
for column, heading in zip(
    st.container(key="concept-headings").columns(COLUMNS), headings, strict=True
):
    with column:
        section(*heading)
visit.keep_colours(spec, [target])
show_concepts(bank, labels, examples, cells)
