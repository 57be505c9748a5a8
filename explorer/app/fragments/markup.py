"""Templates, and the small pieces of HTML that they share."""

import re
from typing import Any

from markupsafe import Markup, escape

from explorer.figures.markup import templates_of
from explorer.figures.wording import DEFINITIONS

_TERMS = re.compile(rf"\b({'|'.join(DEFINITIONS)})s?\b")


def render(template: str, **values: Any) -> Markup:
    return Markup(_TEMPLATES.get_template(f"{template}.html").render(values))


def control(name: str, *arguments: Any) -> Markup:
    """The HTML of one macro in controls.html."""
    return getattr(_TEMPLATES.get_template("controls.html").module, name)(*arguments)


def term(word: str, definition: str) -> Markup:
    """A word that shows its definition on hover, tap or focus."""
    return control("term", word, definition)


def with_terms(text: str) -> Markup:
    """The text, with each word of the glossary defined where it first stands."""
    undefined = dict(DEFINITIONS)

    def defined(match: re.Match[str]) -> str:
        return term(match[0], undefined.pop(match[1])) if match[1] in undefined else match[0]

    return Markup(_TERMS.sub(defined, str(escape(text))))


_TEMPLATES = templates_of("explorer.app.fragments")
_TEMPLATES.filters["terms"] = with_terms
_TEMPLATES.globals["term"] = term
