"""The choices that several pages offer as Streamlit widgets."""

from typing import Any

import streamlit as st

from explorer.app.address import bind, choose, whole_number
from explorer.app.fragments.controls import BLOCKED, K_LABEL, MAX_SLIDER_K, method_options
from explorer.app.visit import current_visit
from explorer.methods.base import Method
from explorer.methods.spec import DEFAULT_K

# Streamlit can't grey out single options, so a style does while the method's list is open.
_GREYED_OUT = (
    "<style>[role=listbox][aria-label=Method] > :nth-child(n+{first}) {{ opacity: 0.45; }}</style>"
)


def choose_method(**arguments: Any) -> Method:
    workspace = current_visit().workspace
    options, default = method_options(workspace), workspace.opening_method.name
    if usable := sum(not label.startswith(BLOCKED) for label in options.values()) % len(options):
        st.html(_GREYED_OUT.format(first=usable + 1))
    return workspace.method(choose("Method", "method", options, default, **arguments))


def choose_k() -> int:
    if not (visit := current_visit()).read_only:
        # Started now, it is ready by the time that the slider moves.
        visit.queue.wake_worker()
    k = whole_number("k", DEFAULT_K, 1, MAX_SLIDER_K)
    st.slider(K_LABEL, 1, MAX_SLIDER_K, **bind("k", k, DEFAULT_K))
    return k
