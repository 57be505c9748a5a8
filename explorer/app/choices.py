"""The choices that several pages offer."""

from collections.abc import Iterable
from typing import Any

import streamlit as st

from explorer.app.address import bind, choose, set_address, whole_number
from explorer.app.text import literal
from explorer.app.visit import current_visit
from explorer.methods.base import Method
from explorer.methods.spec import DEFAULT_K
from explorer.workspace.workspace import Workspace

MAX_SLIDER_K = 30
_MAX_LISTED_IMAGES = 2000
# Streamlit can't grey out single options, so a style does while the method's list is open.
_GREYED_OUT = (
    "<style>[role=listbox][aria-label=Method] > :nth-child(n+{first}) {{ opacity: 0.45; }}</style>"
)


def method_options(workspace: Workspace) -> dict[str, str]:
    """Those that can't run on this model come last, and choosing one says why."""
    methods = workspace.methods.all()
    blocked = [method for method in methods if workspace.unavailable(method)]
    usable = {method.name: method.title for method in methods if method not in blocked}
    return usable | {method.name: f"⊘ {method.title}" for method in blocked}


def choose_method(**arguments: Any) -> Method:
    workspace = current_visit().workspace
    options, default = method_options(workspace), workspace.opening_method.name
    if usable := sum(not label.startswith("⊘") for label in options.values()) % len(options):
        st.html(_GREYED_OUT.format(first=usable + 1))
    name = choose("Method", "method", options, default, **arguments)
    st.session_state["last-method"] = None if name == default else name
    return workspace.method(name)


def carry_method_to(page: str) -> None:
    """Streamlit clears the address on a change of page, but the method should follow."""
    arrived = st.session_state.get("last-page", page) != page
    st.session_state["last-page"] = page
    remembered = st.session_state.get("last-method")
    if arrived and "method" not in st.query_params and remembered:
        set_address(method=remembered)


def choose_k() -> int:
    if not (visit := current_visit()).read_only:
        # Started now, it is ready by the time that the slider moves.
        visit.queue.wake_worker()
    k = whole_number("k", DEFAULT_K, 1, MAX_SLIDER_K)
    st.slider("Concepts a class (K)", 1, MAX_SLIDER_K, **bind("k", k, DEFAULT_K))
    return k


def class_options(workspace: Workspace, targets: Iterable[int] | None = None) -> dict[str, str]:
    """In the order given, or else every class by title."""
    classes, titles = workspace.images.classes, workspace.titles
    targets = sorted(range(len(classes)), key=titles.__getitem__) if targets is None else targets
    return {classes[target]: titles[target] for target in targets}


def choose_class_or_any(
    workspace: Workspace, label: str, name: str, **arguments: Any
) -> int | None:
    chosen = choose(label, name, {"": "Any"} | class_options(workspace), **arguments)
    return workspace.images.classes.index(chosen) if chosen else None


def image_options(workspace: Workspace, *kept: str) -> dict[str, str]:
    """The held-out images by name. Of very many, a spread, and any of `kept` that is held out."""
    images = workspace.images
    spread = images.held_out[:: -(-len(images.held_out) // _MAX_LISTED_IMAGES)].tolist()
    wanted = [name for name in kept if images.index.get(name, -1) in images.held_out]
    return {name: name for name in sorted([*wanted, *(images.names[image] for image in spread)])}


def addressed_image(workspace: Workspace) -> int | None:
    """The image that the address names, with a message if the workspace has none of that name."""
    name = st.query_params.get("image")
    if name and name not in workspace.images.index:
        st.warning(f"This workspace has no image {literal(name)}, so another is shown.")
    return workspace.images.index.get(name or "")
