"""Widgets whose value lives in the page's address, so that any view can be sent as a link.

Streamlit's own binding puts a choice's label in the address. These put its identifier there,
so links survive a change of wording.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st


def set_address(**values: object) -> None:
    """Set query parameters, of which None removes one.

    The whole address is sent at once, even if it looks unchanged: this run may have started
    before the browser heard of the last change.
    """
    kept = {name: st.query_params.get_all(name) for name in st.query_params if name not in values}
    given = {name: [str(value)] for name, value in values.items() if value is not None}
    st.query_params.from_dict(kept | given)


def bind(name: str, current: object, default: object, clears: Sequence[str] = ()) -> dict[str, Any]:
    """The arguments that make a widget show `current` and write its changes to the address."""
    key = f"address-{name}"
    # Setting it reaches the browser, where it would undo what was chosen since this run began.
    if st.session_state.get(key) != current:
        st.session_state[key] = current

    def write() -> None:
        value = st.session_state[key]
        set_address(**{name: None if value == default else value}, **dict.fromkeys(clears))

    return {"key": key, "on_change": write}


def choose(
    label: str,
    name: str,
    options: Mapping[str, str],
    default: str | None = None,
    widget: Callable[..., object] = st.selectbox,
    clears: Sequence[str] = (),
    **arguments: Any,
) -> str:
    """One of `options`, which maps identifiers to labels. The default is the first."""
    default = next(iter(options)) if default is None else default
    current = st.query_params.get(name, default)
    current = current if current in options else default
    if widget is st.segmented_control:
        arguments |= {"required": True, "size": "medium"}
    binding = bind(name, current, default, clears)
    widget(label, list(options), format_func=options.__getitem__, **binding, **arguments)
    return current
