"""Widgets whose value lives in the page's address, so that any view can be sent as a link.

Streamlit's own binding puts a choice's label in the address. These put its identifier there,
so links survive a change of wording.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st


def set_address(**values: object) -> None:
    """Set query parameters. None removes one."""
    for name, value in values.items():
        if value is None:
            st.query_params.pop(name, None)
        else:
            st.query_params[name] = str(value)


def whole_number(name: str, default: int, low: int, high: int) -> int:
    text = st.query_params.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 9 and low <= int(text) <= high else default


def bind(name: str, current: object, default: object, clears: Sequence[str] = ()) -> dict[str, Any]:
    """The arguments that make a widget show `current` and write its changes to the address."""
    key = f"address-{name}"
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
