"""Adding a method from Python."""

import secrets
from typing import Any

from explorer.api import arguments
from explorer.errors import UserError
from explorer.methods.own.adapters import finder_for, is_autoencoder
from explorer.methods.own.plugins import REGISTERED, check_method_name, plugin_method
from explorer.methods.registry import CONTROLS, METHODS
from explorer.methods.spec import DEFAULT_K

_LONGEST_TITLE = 40


def register_method(
    name: str, find_concepts: Any, *, title: str | None = None, shared: bool = False
) -> None:
    """Add a method to this process. `find_concepts(data, k)` returns one class's `Concepts`.

    With `shared`, it is called once, on every class's images, and returns one dictionary. In
    place of a function it may be a scikit-learn decomposition, an Overcomplete dictionary, or a
    trained Overcomplete autoencoder, which is always shared and has only one K.

    Each registration starts afresh, since the function may have been edited.
    """
    check_method_name(arguments.text(name, "name"))
    trained = is_autoencoder(find_concepts)
    REGISTERED[name] = plugin_method(
        name,
        secrets.token_hex(6),
        finder_for(find_concepts),
        "registered from Python",
        title=None if title is None else _checked_title(name, arguments.text(title, "title")),
        shared=bool(shared) or trained,
        fixed_k=int(getattr(find_concepts, "top_k", DEFAULT_K)) if trained else None,
    )


def _checked_title(name: str, title: str) -> str:
    title = " ".join(title.split())
    if not 0 < len(title) <= _LONGEST_TITLE:
        raise UserError(f"The title has {len(title)} characters; give 1 to {_LONGEST_TITLE}.")
    others = (each for each in (*METHODS, *CONTROLS, *REGISTERED.values()) if each.name != name)
    if any(each.title.casefold() == title.casefold() for each in others):
        raise UserError(f"Another method has the title {title!r}; choose another.")
    return title
