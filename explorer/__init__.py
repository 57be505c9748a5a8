"""SURF Explorer: how faithful are concept-based explanations to the model they explain?

The names in `__all__` are the public Python API; docs/reference/python.md describes them.
"""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING

from explorer.processors import follow_cpu_quota

__version__ = "0.3.0"

# These libraries report on their use unless this is set before they are imported. Every process of
# ours imports this file first. Streamlit's statistics are turned off in its config.toml.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_XET_TELEMETRY_ENABLED", "0")
if _hub := sys.modules.get("huggingface_hub.constants"):  # the user's program imported it already
    vars(_hub)["HF_HUB_DISABLE_TELEMETRY"] |= os.environ["HF_HUB_DISABLE_TELEMETRY"] == "1"
follow_cpu_quota()

if TYPE_CHECKING:
    from explorer.api.arrays import surf_score
    from explorer.api.registering import register_method
    from explorer.api.workspaces import build_workspace, open_workspace
    from explorer.errors import UserError
    from explorer.methods.own.own_method import Concepts

__all__ = [
    "Concepts",
    "UserError",
    "build_workspace",
    "open_workspace",
    "register_method",
    "surf_score",
]

_HOMES = {
    "Concepts": "methods.own.own_method",
    "UserError": "errors",
    "register_method": "api.registering",
    "surf_score": "api.arrays",
}


def __getattr__(name: str) -> object:
    """Import a public name on first use, so that scoring arrays loads no more than it needs."""
    if name not in __all__:
        raise AttributeError(f"module 'explorer' has no attribute {name!r}")
    return getattr(import_module(f"explorer.{_HOMES.get(name, 'api.workspaces')}"), name)
