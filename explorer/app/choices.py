"""The choices that several pages offer."""

from collections.abc import Iterable
from typing import Any

import streamlit as st

from explorer.app.address import bind, choose, set_address, whole_number
from explorer.app.text import literal
from explorer.methods.base import Method
from explorer.methods.registry import DEFAULT_METHOD, METHODS, method_named
from explorer.workspace.banks import DEFAULT_K
from explorer.workspace.workspace import Workspace

MAX_SLIDER_K = 30


def method_options() -> dict[str, str]:
    return {method.name: method.title for method in METHODS}


def choose_method(**arguments: Any) -> Method:
    name = choose("Method", "method", method_options(), DEFAULT_METHOD.name, **arguments)
    st.session_state["last-method"] = name
    return method_named(name)


def carry_method_to(page: str) -> None:
    """Streamlit clears the address on a change of page, but the method should follow."""
    arrived = st.session_state.get("last-page", page) != page
    st.session_state["last-page"] = page
    remembered = st.session_state.get("last-method", DEFAULT_METHOD.name)
    if arrived and "method" not in st.query_params and remembered != DEFAULT_METHOD.name:
        set_address(method=remembered)


def choose_k() -> int:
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


def addressed_image(workspace: Workspace) -> int | None:
    """The image that the address names, with a message if the workspace has none of that name."""
    name = st.query_params.get("image")
    if name and name not in workspace.images.index:
        st.warning(f"This workspace has no image {literal(name)}, so another is shown.")
    return workspace.images.index.get(name or "")
