"""A concept as a row of the Mistakes page: its patches, its name and a link to the Atlas."""

from urllib.parse import urlencode

from markupsafe import Markup

from explorer.app.fragments.draft import Draft
from explorer.app.fragments.scene import Scene
from explorer.figures.html.patches import Tiles
from explorer.workspace.atlas.atlas import Atlas

_PATCHES = 4


def concept_row(draft: Draft, scene: Scene, atlas: Atlas, concept: int, detail: str) -> Markup:
    """`scene` is that of the workspace whose concept it is."""
    patches = atlas.patches(concept)[:_PATCHES]
    tiles = Tiles(scene.pictures(), patches, atlas.spec.method.name, lazy=True)
    link = f"atlas?{urlencode({'concept': atlas.ids[concept], **scene.link})}"
    return draft.render(
        "concept_entry",
        link=link,
        reload=scene.link != draft.scene.link,
        id=atlas.ids[concept],
        name=atlas.title(concept),
        patches=[tiles.bare(patch) for patch in patches],
        detail=detail,
    )
