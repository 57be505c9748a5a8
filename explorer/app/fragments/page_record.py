"""The fragment of any page at any address.

An address is a page's name and its parameters, and the same address always names the same view.
So fragments can be served, prefetched and kept, or written to files.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from markupsafe import Markup

from explorer.app.fragments.context import PageContext
from explorer.app.fragments.draft import FITTING, PageDraft
from explorer.app.fragments.markup import render
from explorer.pages.atlas import page as atlas
from explorer.pages.benchmark import page as benchmark
from explorer.pages.concepts import page as concepts
from explorer.pages.home import page as home
from explorer.pages.images import page as images
from explorer.pages.layers import page as layers
from explorer.pages.mistakes import page as mistakes
from explorer.pages.parsimony import page as parsimony


@dataclass(frozen=True, kw_only=True)
class Page:
    """All that the menu, the routes and the static site know of a page.

    Attributes:
        section: Its place in the menu. Without one, it stands in the bar itself.
        draw, parameters: What makes its fragment, and what that reads of the address.
        form: In their place, the "module:function" that draws it with Streamlit.
        upload: The label of its button for a visitor's photo, if it takes one.
        site_file: Its name in a static site, if it is part of one.
        changes_things: It is the owner's alone, and is left out of a read-only app.
    """

    title: str
    icon: str
    section: str = ""
    draw: Callable[[PageDraft], Markup] | None = None
    parameters: tuple[str, ...] = ()
    form: str = ""
    upload: str = ""
    site_file: str = ""
    changes_things: bool = False


class Fragment(NamedTuple):
    html: str
    draft: PageDraft


PAGES = {
    "home": Page(
        title="The helicopter",
        icon="helicopter",
        draw=home.home_page,
        parameters=home.PARAMETERS,
        site_file="index.html",
    ),
    "mistakes": Page(
        title="Mistakes",
        icon="troubleshoot",
        section="Explore",
        draw=mistakes.mistakes_page,
        parameters=mistakes.PARAMETERS,
    ),
    "images": Page(
        title="Images",
        icon="photo_library",
        section="Explore",
        draw=images.images_page,
        parameters=images.PARAMETERS,
        upload="Upload a photo",
        site_file="images.html",
    ),
    "concepts": Page(
        title="Concepts",
        icon="category",
        section="Explore",
        draw=concepts.concepts_page,
        parameters=concepts.PARAMETERS,
        site_file="concepts.html",
    ),
    "atlas": Page(
        title="Atlas",
        icon="travel_explore",
        section="Explore",
        draw=atlas.atlas_page,
        parameters=atlas.PARAMETERS,
        upload="Search with a photo",
    ),
    "benchmark": Page(
        title="Benchmark",
        icon="leaderboard",
        section="Measure",
        draw=benchmark.benchmark_page,
        parameters=benchmark.PARAMETERS,
        site_file="benchmark.html",
    ),
    "parsimony": Page(
        title="Choosing K",
        icon="show_chart",
        section="Measure",
        draw=parsimony.parsimony_page,
        parameters=parsimony.PARAMETERS,
        site_file="parsimony.html",
    ),
    "layers": Page(
        title="Layers",
        icon="layers",
        section="Measure",
        draw=layers.layers_page,
        parameters=layers.PARAMETERS,
    ),
    "study": Page(
        title="Study",
        icon="groups",
        section="Measure",
        form="explorer.pages.study.page:show_study",
    ),
    "workspaces": Page(
        title="Workspaces",
        icon="folder_open",
        section="More",
        form="explorer.pages.workspaces.page:show_workspaces",
        changes_things=True,
    ),
    "about": Page(
        title="About", icon="info", section="More", form="explorer.pages.about.page:show_about"
    ),
}


def draw_fragment(context: PageContext, page: str, query: Mapping[str, str]) -> Fragment:
    """Draw a page at an address, with only the actions that the context's visitor may take.

    Parameters that the page does not know are ignored, and nonsense falls back to defaults.
    """
    known = {name: query[name] for name in PAGES[page].parameters if name in query}
    context = replace(context, carried={"k": known["k"]} if "k" in known else {})
    draft = PageDraft(context=context, page=page, query=known)
    draw = PAGES[page].draw
    assert draw is not None
    body = draw(draft)
    if not context.may_change:
        draft.actions = {n: act for n, act in draft.actions.items() if n.startswith(FITTING)}
    return Fragment(context.shown(str(draft.render("fragment", body=body))), draft)


def failure_html(message: str) -> str:
    """What stands in for a fragment that could not be drawn."""
    return str(render("failure", message=message))
