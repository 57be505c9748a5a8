"""One row for each concept of a class: its name, its patches and where it fires."""

from collections.abc import Sequence

import streamlit as st

from explorer.app.text import literal
from explorer.app.visit import current_visit
from explorer.arrays import Array
from explorer.concepts.bank import MAX_K, Bank
from explorer.errors import UserError
from explorer.figures.bars_html import bars_html
from explorer.figures.concept_strips import STRIP_HEATMAPS, heatmap_strips, patch_strip
from explorer.views.card import Bar, patch_classes, shared_axis
from explorer.views.palette import CONCEPT_COLOURS
from explorer.views.wording import counted
from explorer.workspace.concept_labels import MAX_NAME_LENGTH, ConceptLabels

COLUMNS = (23, 51, 26)
HEATMAPS_SHOWN = STRIP_HEATMAPS


def show_concepts(bank: Bank, labels: ConceptLabels, images: Sequence[int], cells: Array) -> None:
    """`cells` (n, G, G, D) belong to the `images` that the heatmaps are drawn on."""
    target, pictures, method = labels.target, current_visit().pictures(), labels.spec.method.name
    concepts = bank.leading_concepts(target, min(labels.spec.k, MAX_K))
    importances = bank.importances[bank.row(target)]
    axis = shared_axis(importances[concepts].tolist())
    colours = [CONCEPT_COLOURS[number] for number in labels.colours()[concepts]]
    heatmaps, names = bank.heatmaps(cells, target)[..., concepts], labels.names()
    strips, legend = heatmap_strips(pictures, images, heatmaps, colours, method)
    st.columns(COLUMNS)[-1].html(legend)

    for concept, colour, strip in zip(concepts, colours, strips, strict=True):
        about, patches, firing = st.container(border=True).columns(
            COLUMNS, vertical_alignment="center"
        )
        with about.container(gap="xsmall"):
            directions = int(bank.directions[bank.set_of(target), concept])
            size = f" · {counted(directions, 'direction')}" if directions > 1 else ""
            _name_input(labels, concept, f"**Concept {concept + 1}**{size}", names.get(concept, ""))
            st.html(bars_html([Bar("Importance", float(importances[concept]), colour)], axis))

        found = labels.workspace.banks.patches(labels.spec, target, concept)
        if found:
            classes = patch_classes(labels.workspace, found) if bank.shared else []
            patches.html(patch_strip(pictures, found, colour, method, classes))
        else:
            patches.caption("This concept fires on no training image.")
        firing.html(strip)


def _name_input(labels: ConceptLabels, concept: int, label: str, name: str) -> None:
    key = f"name-{labels.spec.method.name}-{labels.spec.k}-{labels.target}-{concept}"

    if current_visit().read_only:
        st.markdown(f"{label}  \n{literal(name)}")
        return

    def save() -> None:
        try:
            labels.rename(concept, st.session_state[key])
        except UserError as error:
            st.error(literal(str(error)), icon=":material/error:")

    st.session_state[key] = name
    st.text_input(
        label, key=key, max_chars=MAX_NAME_LENGTH, placeholder="Give it a name", on_change=save
    )
