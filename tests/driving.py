"""Driving pages with AppTest."""

import json
import re
from html import unescape

from starlette.applications import Starlette
from starlette.testclient import TestClient
from streamlit.util import calc_hash

from explorer.app.server.routes import routes
from explorer.jobs.worker import Worker


def go(app, page, /, **query):
    # AppTest can name only a page that is a file.
    app._page_hash = calc_hash(page)
    app.query_params = query
    return checked(app.run())


def checked(app):
    assert not app.exception
    assert not app.error
    return app


def work(workspace):
    worker = Worker(workspace)
    while worker.step():
        pass


def labelled(elements, label):
    (only,) = [element for element in elements if element.label == label]
    return only


def fragments(app):
    data = (json.loads(each.proto.bytes or "{}") for each in app.get("bidi_component"))
    return [unescape(each["html"]) for each in data if each]


def text(app):
    """Everything written on the page, without pictures, styles and Markdown's escapes."""
    kinds = (app.markdown, app.caption, app.header, app.subheader, app.info, app.warning)
    parts = [element.value for kind in kinds for element in kind]
    parts += [e.proto.body for e in app.get("html") if not e.proto.body.startswith("<style>")]
    parts += fragments(app)
    return re.sub(r'data:image[^"]*|\\', "", " ".join(parts))


class Routes:
    """Asks the app's routes as its script does."""

    def __init__(self):
        self.client = TestClient(Starlette(routes=routes()))

    def answer(self, page, query, **deed):
        response = self.client.post(
            f"/surf/view/{page}", params=query, json={"visitor": "me", **deed}
        )
        response.raise_for_status()
        return response.json()

    def __call__(self, page, /, **query):
        """The fragment, without its pictures and HTML's escapes."""
        return unescape(re.sub(r'data:image[^"]*', "", self.answer(page, query)["html"]))

    def upload(self, name, data):
        headers = {"content-type": "application/octet-stream"}
        return self.client.post(
            "/surf/upload", params={"name": name}, content=data, headers=headers
        )

    def act(self, page, action, typed="", /, **query):
        """Uses the first field or button whose action starts like this."""
        action = re.search(f'data-action="({action}[^"]*)"', self(page, **query))[1]
        return self.answer(page, query, action=action, typed=typed)


def own_errors(page):
    return re.findall(r"<dd>([\d.]+)</dd>", page)


def curve_ks(page, name):
    start = page.index('data-figure="') + len('data-figure="')
    traces = json.JSONDecoder().raw_decode(page, start)[0]["data"]
    return next(trace["x"] for trace in traces if trace.get("name") == name)
