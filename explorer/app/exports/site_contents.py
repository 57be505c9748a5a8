"""What a static site holds: its images and methods, and every view that their controls lead to."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from html.parser import HTMLParser
from itertools import zip_longest
from urllib.parse import urlencode

import numpy as np

from explorer.app.fragments.context import Excerpt, PageContext
from explorer.app.fragments.controls import MAX_SLIDER_K
from explorer.app.fragments.draft import Changes
from explorer.app.fragments.page_record import draw_fragment
from explorer.cards.concept import withheld_classes
from explorer.cards.puzzles import opening_classes, puzzle_images
from explorer.errors import UserError
from explorer.methods.base import Method
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import CURVE_KS, BankSpec
from explorer.storage.tasks import Task
from explorer.workspace.workspace import Workspace

_PUZZLES, _CLASSES = 6, 12
_CONTROL = re.compile(r"<(?:select|option|\w+ [^>]*data-set=)[^>]*>")


def choose_excerpt(workspace: Workspace, methods: Sequence[Method], count: int) -> Excerpt:
    """Choose up to `count` images for a site, and the classes and puzzles that go with them.

    The opening image comes first, then mistakes and other held-out images in turn. None is of a
    face.
    """
    images, predicted = workspace.images, workspace.predictions.classes
    faces = withheld_classes(workspace.images.classes)

    def shown(image: int) -> bool:
        return not faces & {int(images.labels[image]), int(predicted[image])}

    others = list(filter(shown, np.random.default_rng(0).permutation(images.held_out).tolist()))
    if not others:
        raise UserError("Every held-out image is of a face, and a site shows none; use a report.")
    first, *mistakes = list(filter(shown, puzzle_images(workspace))) or others[:1]
    in_turn = (image for pair in zip_longest(mistakes, others) for image in pair)
    chosen = [image for image in dict.fromkeys([first, *in_turn]) if image is not None][:count]
    classes = [
        c for c in (*opening_classes(workspace), *predicted[chosen].tolist()) if c not in faces
    ]
    return Excerpt(
        methods=[method.name for method in methods],
        images=chosen,
        classes=list(dict.fromkeys(classes))[:_CLASSES],
        puzzles=[image for image in (first, *mistakes) if image in chosen][:_PUZZLES],
    )


def slider_plan(workspace: Workspace, methods: Sequence[Method]) -> dict[str, list[Task]]:
    """Return the work that a site's K slider needs, by what to call each part.

    It fits the opening classes at every K, unless each K would mean fitting every class.
    """
    banks, targets = workspace.banks, opening_classes(workspace)
    plan = {"Fitting Pursuit": banks.plan(BankSpec(PURSUIT))}
    for method in methods:
        specs = [BankSpec(method, k) for k in range(1, MAX_SLIDER_K + 1)]
        tasks = banks.plan(BankSpec(method))
        if method.one_dictionary:
            # The curve needs only a few K, and the slider's cards need no scores.
            tasks += [task for k in CURVE_KS for task in workspace.scores.plan(BankSpec(method, k))]
        elif method.fits_in_parts and not banks.obstacle(method):
            tasks += [task for spec in specs for task in banks.plan(spec, targets)]
        plan[f"Fitting {method.title} for the K slider"] = tasks
    return plan


def reachable_views(context: PageContext, page: str) -> Iterator[tuple[str, str]]:
    """Yield the query string and HTML of every view that a page's controls lead to."""
    waiting: list[dict[str, str]] = [{}]
    known = {""}
    while waiting:
        query = waiting.pop()
        html = draw_fragment(context, page, query).html
        yield _query_string(query), html
        controls = _Controls()
        # Parsing the pictures and bars as well would take longer than drawing them.
        controls.feed("".join(_CONTROL.findall(html)))
        for changes in controls.changes:
            changed = {name: str(v) for name, v in {**query, **changes}.items() if v is not None}
            if _query_string(changed) not in known:
                known.add(_query_string(changed))
                waiting.append(changed)


def _query_string(query: Mapping[str, str]) -> str:
    return urlencode(sorted(query.items()))


class _Controls(HTMLParser):
    """Reads the attributes that assets/script/view.js acts on."""

    def __init__(self) -> None:
        super().__init__()
        self.changes: list[Changes] = []
        self._select: dict[str, str] = {}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        marks = {name: value or "" for name, value in attrs}
        if tag == "option":
            self._choose(self._select, marks["value"])
        elif tag == "select":
            self._select = marks
        elif "data-set" not in marks or "disabled" in marks:
            return
        elif marks.get("type") == "range":
            for value in range(int(marks["min"]), int(marks["max"]) + 1):
                self._choose(marks, str(value))
        elif tag == "input":
            self._choose(marks, marks["value"])
        else:
            self.changes.append(json.loads(marks["data-set"]))

    def _choose(self, control: Mapping[str, str], value: str) -> None:
        chosen = None if value == control.get("data-default") else value
        self.changes.append({**json.loads(control["data-set"]), control["name"]: chosen})
