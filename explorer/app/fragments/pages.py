"""The fragment of any page at any address.

An address is a page's name and its parameters, and the same address always names the same view.
So fragments can be served, prefetched and kept, or written to files.

To add a page, write a function from a `Draft` to HTML, list it in `PAGES`, and call
`show_fragment` with its name from a script in `pages/`.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from markupsafe import Markup

from explorer.app.fragments import atlas, concepts, home, images, layers, parsimony
from explorer.app.fragments.draft import Draft
from explorer.app.fragments.markup import render
from explorer.app.fragments.scene import Scene


class Page(NamedTuple):
    draw: Callable[[Draft], Markup]
    parameters: tuple[str, ...]


class Fragment(NamedTuple):
    html: str
    draft: Draft


PAGES = {
    "home": Page(home.home_page, home.PARAMETERS),
    "images": Page(images.images_page, images.PARAMETERS),
    "concepts": Page(concepts.concepts_page, concepts.PARAMETERS),
    "parsimony": Page(parsimony.parsimony_page, parsimony.PARAMETERS),
    "atlas": Page(atlas.atlas_page, atlas.PARAMETERS),
    "layers": Page(layers.layers_page, layers.PARAMETERS),
}


def draw_fragment(scene: Scene, page: str, query: Mapping[str, str]) -> Fragment:
    """Parameters that the page does not know are ignored, and nonsense falls back to defaults."""
    known = {name: query[name] for name in PAGES[page].parameters if name in query}
    draft = Draft(scene=scene, page=page, query=known)
    body = PAGES[page].draw(draft)
    return Fragment(str(draft.render("fragment", body=body)), draft)


def failure_html(message: str) -> str:
    """What stands in for a fragment that could not be drawn."""
    return str(render("failure", message=message))
