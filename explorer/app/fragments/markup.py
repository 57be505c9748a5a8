"""Templates, and the small pieces of HTML that they share."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Template
from markupsafe import Markup, escape

from explorer.figures.markup import templates_of
from explorer.figures.wording import DEFINITIONS
from explorer.paths import PAGES_FOLDER

_TERMS = re.compile(rf"\b({'|'.join(DEFINITIONS)})s?\b")


def render(template: str, **values: Any) -> Markup:
    """Return a template that several pages share, filled with these values."""
    return Markup(_TEMPLATES.get_template(f"{template}.html").render(values))


@cache
def template_of(page: str, name: str) -> Template:
    """Return the page's own template of this name, or else the one that pages share."""
    return _TEMPLATES.select_template([f"{page}/templates/{name}.html", f"{name}.html"])


def control(name: str, *arguments: Any) -> Markup:
    """Return the HTML that the macro `name` in controls.html makes of these arguments."""
    return getattr(_TEMPLATES.get_template("controls.html").module, name)(*arguments)


def term(word: str, definition: str) -> Markup:
    """Return a word that shows its definition on hover, tap or focus."""
    return control("term", word, definition)


def with_terms(text: str) -> Markup:
    """Return text as HTML, with each word of the glossary defined where it first stands."""
    undefined = dict(DEFINITIONS)

    def defined(match: re.Match[str]) -> str:
        return term(match[0], undefined.pop(match[1])) if match[1] in undefined else match[0]

    return Markup(_TERMS.sub(defined, str(escape(text))))


_TEMPLATES = templates_of([Path(__file__).with_name("templates"), PAGES_FOLDER])
_TEMPLATES.filters["terms"] = with_terms
_TEMPLATES.globals["term"] = term
