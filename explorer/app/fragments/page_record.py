"""The record of a page, and its fragment at any address.

An address is a page's name and its parameters, and the same address always names the same view.
So fragments can be served, prefetched and kept, or written to files.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import NamedTuple

from markupsafe import Markup

from explorer.app.fragments.context import PageContext
from explorer.app.fragments.draft import FITTING, PageDraft
from explorer.app.fragments.markup import render
from explorer.pages import MENU


@dataclass(frozen=True, kw_only=True)
class Page:
    """All that the menu, the routes and the static site know of a page.

    Attributes:
        section: Its place in the menu. Without one, it stands in the bar itself.
        draw, parameters: What makes its fragment, and what that reads of the address.
        repeated: The parameters that an address may give more than once, to make a list.
        form: The "module:function" that draws it with Streamlit, or that shows its fragment.
        site_file: Its name in a static site, if it is part of one.
        changes_things: It is the owner's alone, and is left out of a read-only app.
    """

    title: str
    icon: str
    section: str = ""
    draw: Callable[[PageDraft], Markup] | None = None
    parameters: tuple[str, ...] = ()
    repeated: tuple[str, ...] = ()
    form: str = ""
    site_file: str = ""
    changes_things: bool = False


class Fragment(NamedTuple):
    """A page's HTML at one address, and the draft that says what else it needs."""

    html: str
    draft: PageDraft


def page_named(name: str) -> Page:
    """Return the record of a page in the `MENU`, importing its folder on first use."""
    return import_module(f"explorer.pages.{name}").PAGE


def all_pages() -> dict[str, Page]:
    """Return every page's record by name, in the order of the menu."""
    return {name: page_named(name) for name in MENU}


def draw_fragment(
    context: PageContext, page: str, query: Mapping[str, str | Sequence[str]]
) -> Fragment:
    """Draw a page at an address, with only the actions that the context's visitor may take.

    Parameters that the page does not know are ignored, and nonsense falls back to defaults.
    """
    record = page_named(page)
    given = {name: query[name] for name in record.parameters if name in query}
    lists = {name: [each] if isinstance(each, str) else each for name, each in given.items()}
    known = {name: values[-1] for name, values in lists.items()}
    repeated = {name: lists[name] for name in record.repeated if name in lists}
    context = replace(context, carried={"k": known["k"]} if "k" in known else {})
    draft = PageDraft(context=context, page=page, query=known, repeated=repeated)
    assert record.draw is not None
    body = record.draw(draft)
    if not context.may_change:
        draft.actions = {n: act for n, act in draft.actions.items() if n.startswith(FITTING)}
    return Fragment(context.shown(str(draft.render("fragment", body=body))), draft)


def failure_html(message: str) -> str:
    """Return the HTML that stands in for a fragment that could not be drawn."""
    return str(render("failure", message=message))
