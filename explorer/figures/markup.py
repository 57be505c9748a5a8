"""Templates, which escape whatever is not marked as HTML."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from jinja2.ext import Extension
from markupsafe import Markup

from explorer.paths import PACKAGE


class _JoinedLines(Extension):
    """A line break between two pictures or bars would show as a gap."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        return re.sub(r"\n\s*", "", source)


def attributes(values: Mapping[str, object]) -> Markup:
    """Return HTML attributes, leaving out None and False. What is not text becomes JSON."""
    kept = {name: v for name, v in values.items() if v is not None and v is not False}
    texts = {name: v if isinstance(v, str) else json.dumps(v) for name, v in kept.items()}
    return Markup().join(Markup(' {}="{}"').format(*pair) for pair in texts.items())


def templates_of(folders: Sequence[Path], *extensions: type[Extension]) -> Environment:
    """Return an environment that finds templates in these folders."""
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
    return _FIGURES.get_template(f"{name}.html").module


_FIGURES = templates_of(sorted(PACKAGE.glob("*/templates")), _JoinedLines)
