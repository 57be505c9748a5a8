"""Driving pages with AppTest."""

import re

from explorer.jobs.worker import Worker
from explorer.paths import PAGES


def go(app, page, /, **query):
    app.switch_page(str(PAGES / f"{page}.py"))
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


def text(app):
    """Everything written on the page, without pictures, styles and Markdown's escapes."""
    kinds = (app.markdown, app.caption, app.header, app.subheader, app.info, app.warning)
    parts = [element.value for kind in kinds for element in kind]
    parts += [e.proto.body for e in app.get("html") if not e.proto.body.startswith("<style>")]
    return re.sub(r'data:image[^"]*|\\', "", " ".join(parts))
