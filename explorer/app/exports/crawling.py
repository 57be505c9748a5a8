"""Every view that a visitor can reach from a page's first, by using its controls."""

import json
from collections.abc import Iterator, Mapping
from html.parser import HTMLParser
from urllib.parse import urlencode

from explorer.app.fragments.draft import Changes
from explorer.app.fragments.pages import draw_fragment
from explorer.app.fragments.scene import Scene


def reachable_views(scene: Scene, page: str) -> Iterator[tuple[str, str]]:
    """Each one's query and HTML."""
    waiting: list[dict[str, str]] = [{}]
    known = {""}
    while waiting:
        query = waiting.pop()
        html = draw_fragment(scene, page, query).html
        yield _text(query), html
        controls = _Controls()
        controls.feed(html)
        for changes in controls.changes:
            changed = {name: str(v) for name, v in {**query, **changes}.items() if v is not None}
            if _text(changed) not in known:
                known.add(_text(changed))
                waiting.append(changed)


def _text(query: Mapping[str, str]) -> str:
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
