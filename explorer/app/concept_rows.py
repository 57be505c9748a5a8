"""One row for each concept of a class: its name, its patches and where it fires."""

from collections.abc import Sequence
from html import escape
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import streamlit as st

from explorer.app.text import literal
from explorer.app.visit import current_visit
from explorer.arrays import Array
from explorer.concepts.bank import MAX_K, Bank
from explorer.errors import UserError
from explorer.figures.bars_html import bars_html
from explorer.figures.overlays import with_glow
from explorer.figures.pictures import image_html, patch_link
from explorer.views.card import Bar, shared_axis
from explorer.views.palette import CONCEPT_COLOURS
from explorer.views.wording import counted
from explorer.workspace.concept_labels import MAX_NAME_LENGTH, ConceptLabels

COLUMNS = (23, 51, 26)
PATCHES_SHOWN = 6
HEATMAPS_SHOWN = 3


def show_concepts(bank: Bank, labels: ConceptLabels, images: Sequence[int], cells: Array) -> None:
    """`cells` (n, G, G, D) belong to the `images` that the heatmaps are drawn on."""
    target, photos = labels.target, labels.workspace.photos
    visit, method = current_visit(), labels.spec.method.name
    concepts = bank.leading_concepts(target, min(labels.spec.k, MAX_K))
    importances = bank.importances[bank.row(target)]
    axis = shared_axis(importances[concepts].tolist())
    heatmaps, colours, names = bank.heatmaps(cells, target), labels.colours(), labels.names()
    views = [photos.view(photos.open(image), size=160) for image in images]

    for concept in concepts:
        colour = CONCEPT_COLOURS[colours[concept]]
        about, patches, firing = st.container(border=True).columns(
            COLUMNS, vertical_alignment="center"
        )
        with about.container(gap="xsmall"):
            directions = int(bank.directions[bank.set_of(target), concept])
            size = f" · {counted(directions, 'direction')}" if directions > 1 else ""
            _name_input(labels, concept, f"**Concept {concept + 1}**{size}", names.get(concept, ""))
            st.html(bars_html([Bar("Importance", float(importances[concept]), colour)], axis))

        found = labels.workspace.banks.patches(labels.spec, target, concept)
        links = [
            patch_link(visit.pictures(), patch, method, True) for patch in found[:PATCHES_SHOWN]
        ]
        if links:
            patches.html(_strip(links, PATCHES_SHOWN, colour))
        else:
            patches.caption("This concept fires on no training image.")

        maps = heatmaps[..., concept] / np.maximum(heatmaps[..., concept].max(), 1e-12)
        tiles = []
        for image, view, heatmap in zip(images, views, maps, strict=True):
            name = photos.images.names[image]
            query = urlencode({"image": name, "method": method, **visit.address})
            picture = image_html(with_glow(view, heatmap, colour), f"Heatmap on {name}")
            tiles.append(
                f'<a href="images?{escape(query)}" title="{escape(name)}">{picture}'
                f"<span>{escape(Path(name).stem)}</span></a>"
            )
        firing.html(_strip(tiles, HEATMAPS_SHOWN))


def _strip(tiles: Sequence[str], count: int, frame: str = "") -> str:
    classes = "surf-strip surf-framed" if frame else "surf-strip"
    return f'<div class="{classes}" style="--count:{count};--colour:{frame}">{"".join(tiles)}</div>'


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
