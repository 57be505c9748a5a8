"""The Atlas's two pictures: the map of concepts, and the photo that a region is picked from."""

from collections.abc import Sequence
from functools import lru_cache
from html import escape

import numpy as np
from markupsafe import Markup

from explorer.app.fragments.context import kept_upload
from explorer.app.fragments.draft import Changes, PageDraft
from explorer.arrays import Array
from explorer.atlas.atlas import MOST_MAPPED, Atlas
from explorer.cards.html.picture_urls import address, photo_address
from explorer.cards.pictures import MAX_TILES, Sprite
from explorer.concepts.bank import Patch
from explorer.concepts.patches import region_embedding, square_in
from explorer.data.decoding.framing import VIEW_SIZE

_REGION_SIDE, _REGION_STEP = 56, 28


def map_html(draft: PageDraft, atlas: Atlas, listed: Sequence[int], chosen: int | None) -> Markup:
    """Return the map of concepts, with marks on those that are `listed` or `chosen`.

    Each column is a few sprites, and only the marks differ from one view to the next.
    """
    pictures, (columns, rows) = draft.context.pictures(), atlas.grid.shape
    strips = [
        (column, start, len(patches), address(pictures, Sprite(patches)))
        for column, start, patches in _runs(atlas)
    ]
    marks = [
        (*np.argwhere(atlas.grid == concept)[0].tolist(), concept == chosen)
        for concept in dict.fromkeys([*listed, chosen])
        if concept is not None and concept in atlas.grid
    ]
    return draft.render(
        "atlas_map",
        columns=columns,
        some=len(atlas) > MOST_MAPPED and MOST_MAPPED,
        rows=rows,
        strips=strips,
        cells=_cells(atlas),
        marks=marks,
    )


def region_picker(draft: PageDraft, also: Changes) -> tuple[Array | None, Markup]:
    """Return the (D,) embedding of the addressed part of a photo, and the picker's HTML.

    Both are empty if the address names no photo.
    """
    workspace = draft.workspace
    if upload := kept_upload(draft.query.get("upload", "")):
        draft.needs_model()
        embedding = workspace.embeddings.of_photo(upload.photo)
        pictures = draft.context.pictures(upload.photo, upload.name)
    elif (image := workspace.images.index.get(draft.query.get("like", ""))) is not None:
        embedding, pictures = draft.embedding(image), draft.context.pictures(image)
    else:
        return None, Markup()
    square = square_in(draft.query.get("region", ""))
    starts = range(0, VIEW_SIZE - _REGION_SIDE + 1, _REGION_STEP)
    html = draft.render(
        "region_picker",
        photo=photo_address(pictures),
        name=pictures.photo_name,
        squares=[{**also, "region": f"{x},{y},{_REGION_SIDE}"} for y in starts for x in starts],
        count=len(starts),
        box=square and [100 * length / VIEW_SIZE for length in square],
    )
    return region_embedding(embedding.cells, *square) if square else embedding.pooled, html


@lru_cache(maxsize=4)
def _runs(atlas: Atlas) -> list[tuple[int, int, tuple[Patch, ...]]]:
    """The column, first row and patches of each unbroken run of concepts that have a patch."""
    runs: list[tuple[int, int, tuple[Patch, ...]]] = []
    for (column, row), concept in np.ndenumerate(atlas.grid):
        if concept < 0 or not (patches := atlas.patches(int(concept))):
            continue
        at, start, run = runs[-1] if runs else (-1, 0, ())
        if (at, start + len(run)) == (column, row) and len(run) < MAX_TILES:
            runs[-1] = (at, start, (*run, patches[0]))
        else:
            runs.append((column, row, (patches[0],)))
    return runs


@lru_cache(maxsize=4)
def _cells(atlas: Atlas) -> Markup:
    """The list does the same by keyboard, so these are no stops for the Tab key."""
    ids = [escape(atlas.ids[concept]) for concept in atlas.grid.flat if concept >= 0]
    places = np.argwhere(atlas.grid >= 0) + 1
    return Markup(
        "".join(
            f'<button type="button" tabindex="-1" name="concept" value="{each}" '
            f'title="Concept {each}" style="grid-area:{row}/{column}"></button>'
            for each, (column, row) in zip(ids, places.tolist(), strict=True)
        )
    )
