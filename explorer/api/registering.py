"""Adding a method from Python."""

import secrets

from explorer.methods.plugins import REGISTERED, Finder, check_method_name, plugin_method


def register_method(name: str, find_concepts: Finder) -> None:
    """Add a method to this process. `find_concepts(data, k)` returns one class's `Concepts`.

    Each registration starts afresh, since the function may have been edited.
    """
    check_method_name(name)
    origin = "registered from Python"
    REGISTERED[name] = plugin_method(name, secrets.token_hex(6), find_concepts, origin)
