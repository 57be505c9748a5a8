"""A concept as a row of the Mistakes page: its patches, its name and a link to the Atlas."""

from urllib.parse import urlencode

from markupsafe import Markup

from explorer.app.fragments.context import PageContext
from explorer.app.fragments.draft import PageDraft
from explorer.atlas.atlas import Atlas
from explorer.cards.html.patches import Tiles

_PATCHES = 4


def concept_row(
    draft: PageDraft, context: PageContext, atlas: Atlas, concept: int, detail: str
) -> Markup:
    """`context` is that of the workspace whose concept it is."""
    patches = atlas.patches(concept)[:_PATCHES]
    tiles = Tiles(context.pictures(), patches, atlas.spec.method.name, lazy=True)
    link = f"atlas?{urlencode({'concept': atlas.ids[concept], **context.link})}"
    return draft.render(
        "concept_entry",
        link=link,
        reload=context.link != draft.context.link,
        id=atlas.ids[concept],
        name=atlas.title(concept),
        patches=[tiles.bare(patch) for patch in patches],
        detail=detail,
    )
