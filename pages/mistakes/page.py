"""Mistakes: what the model gets wrong, which labels are doubtful, and what another model
changes."""

from markupsafe import Markup

from explorer.app.fragments import controls
from explorer.app.fragments.draft import PageDraft
from explorer.app.fragments.markup import control
from explorer.errors import Inapplicable

from .background import background_html
from .labels import labels_html
from .other_model import comparison_html
from .wrong_answers import wrong_answers_html

PARAMETERS = ("view", "confusion", "at", "other", "image")
_VIEWS = {
    "wrong": ("What it gets wrong", wrong_answers_html),
    "labels": ("Doubtful labels", labels_html),
    "compare": ("Another model", comparison_html),
    "background": ("Background", background_html),
}


def mistakes_page(draft: PageDraft) -> Markup:
    titles = {name: title for name, (title, _) in _VIEWS.items()}
    view, switch = controls.switch(draft, "Question", "view", titles, "wrong")
    try:
        body = _VIEWS[view][1](draft)
    except Inapplicable as error:
        body = control("finding", str(error))
    return draft.render("mistakes", switch=switch, body=body)
