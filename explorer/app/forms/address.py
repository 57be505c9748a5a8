"""Widgets whose value lives in the page's address, so that any view can be sent as a link.

Streamlit's own binding puts a choice's label in the address. These put its identifier there,
so links survive a change of wording.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st


def set_address(**values: object) -> None:
    """Set query parameters, of which None removes one and a list repeats it.

    The whole address is sent at once, even if it looks unchanged: this run may have started
    before the browser heard of the last change.
    """
    kept = {name: st.query_params.get_all(name) for name in st.query_params if name not in values}
    given = {
        name: list(map(str, value if isinstance(value, list) else [value]))
        for name, value in values.items()
        if value is not None
    }
    st.query_params.from_dict(kept | given)


def widget_key(key: str, current: object) -> str:
    """Return this key, after making its widget show `current`.

    Give the widget `current` as its default too. If this run is interrupted, the browser hears
    only of the next, which has nothing to set, and it then draws a new widget at its default.
    """
    # Setting it reaches the browser, where it would undo what was chosen since this run began.
    if st.session_state.get(key) != current:
        st.session_state[key] = current
    return key


def choose(
    label: str,
    name: str,
    options: Mapping[str, str],
    default: str | None = None,
    widget: Callable[..., object] = st.selectbox,
    clears: Sequence[str] = (),
    **arguments: Any,
) -> str:
    """Show a choice that the address holds under `name`, and return it.

    `options` maps identifiers to labels, and the default is the first. A change also takes the
    parameters in `clears` out of the address.
    """
    default = next(iter(options)) if default is None else default
    current = st.query_params.get(name, default)
    current = current if current in options else default
    if widget is st.segmented_control:
        arguments |= {"required": True, "size": "medium", "default": current}
    else:
        arguments["index"] = list(options).index(current)
    key = widget_key(f"address-{name}", current)

    def write() -> None:
        value = st.session_state[key]
        set_address(**{name: None if value == default else value}, **dict.fromkeys(clears))

    widget(
        label, list(options), format_func=options.__getitem__, key=key, on_change=write, **arguments
    )
    return current
