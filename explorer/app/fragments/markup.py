"""Templates, and the small pieces of HTML that they share."""

import json
import re
from collections.abc import Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from explorer.views.glossary import DEFINITIONS

_TERMS = re.compile(rf"\b({'|'.join(DEFINITIONS)})s?\b")


def render(template: str, **values: Any) -> Markup:
    return Markup(_TEMPLATES.get_template(f"{template}.html").render(values))


def attributes(values: Mapping[str, object]) -> Markup:
    """HTML attributes. None and False are left out, and what is not text becomes JSON."""
    kept = {name: v for name, v in values.items() if v is not None and v is not False}
    texts = {name: v if isinstance(v, str) else json.dumps(v) for name, v in kept.items()}
    return Markup("".join(f' {name}="{escape(text)}"' for name, text in texts.items()))


def term(word: str, definition: str) -> Markup:
    """A word that shows its definition on hover, tap or focus."""
    tag = '<dfn class="surf-defined" tabindex="0" aria-description="{1}">{0}</dfn>'
    return Markup(tag).format(word, definition)


def with_terms(text: str) -> Markup:
    """The text, with each word of the glossary defined where it first stands."""
    undefined = dict(DEFINITIONS)

    def defined(match: re.Match[str]) -> str:
        return term(match[0], undefined.pop(match[1])) if match[1] in undefined else match[0]

    return Markup(_TERMS.sub(defined, str(escape(text))))


_TEMPLATES = Environment(
    loader=PackageLoader("explorer.app.fragments"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters["terms"] = with_terms
_TEMPLATES.globals.update(attributes=attributes, term=term)
