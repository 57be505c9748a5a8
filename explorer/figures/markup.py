"""Templates, which escape whatever is not marked as HTML."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from markupsafe import Markup, escape

from explorer.paths import PACKAGE

# Jinja is imported on first use, since most commands draw no HTML.
if TYPE_CHECKING:
    from jinja2 import Environment
    from jinja2.ext import Extension


def attributes(values: Mapping[str, object]) -> Markup:
    """Return HTML attributes, leaving out None and False. What is not text becomes JSON."""
    kept = {name: v for name, v in values.items() if v is not None and v is not False}
    texts = {name: v if isinstance(v, str) else json.dumps(v) for name, v in kept.items()}
    return Markup("".join(f' {escape(name)}="{escape(text)}"' for name, text in texts.items()))


def templates_of(folders: Sequence[Path], *extensions: "type[Extension]") -> "Environment":
    """Return an environment that finds templates in these folders."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(folders),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        extensions=extensions,
    )
    environment.globals["attributes"] = attributes
    return environment


@cache
def macros(name: str) -> Any:
    """Return the macros of one file in a package's `templates` folder, as functions."""
    return _figure_templates().get_template(f"{name}.html").module


@cache
def _figure_templates() -> "Environment":
    from jinja2.ext import Extension

    class JoinedLines(Extension):
        """A line break between two pictures or bars would show as a gap."""

        def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
            return re.sub(r"\n\s*", "", source)

    return templates_of(sorted(PACKAGE.glob("*/templates")), JoinedLines)
