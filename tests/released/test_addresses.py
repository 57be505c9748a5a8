"""Every released page address opens, and each of its parameters still changes the view."""

import hashlib
import json
import re
import shutil
from functools import cache
from urllib.parse import parse_qs, urlsplit

import psutil
import pytest
from released.replaying import command
from streamlit.testing.v1 import AppTest
from streamlit.util import calc_hash
from support import kill_tree

from explorer.cli.serve import ROUTER

# For each address, parameters that must each change what it shows.
PARAMETERS = {
    "/?method=craft": ["puzzle=2", "method=ice", "bars=contributions", "revealed=1"],
    "/?method=craft&revealed=1": ["guess=1", "guess=2"],
    "/images?method=ice": [
        *("image={image}", "method=craft", "compare=craft", "rival={rival}", "true=truck"),
        *("predicted=boat", "surrogate=boat", "mistakes=True", "disagrees=True", "patch=8,8,64"),
    ],
    "/images?method=ice&sort=classes": [
        f"sort={order}" for order in ("emd", "mae", "faithful", "unsure", "confident")
    ],
    "/concepts?method=ice&class=boat": ["class=bus", "method=exact", "k=3"],
    "/benchmark?method=ice": ["method=craft", "metric=mae", "confusion=surrogate"],
    "/parsimony?method=ice": ["method=craft", "k=3", "image={image}", "limit=0.25"],
    "/study?view=present&method=ice&images={image}": [
        *("method=craft", "k=3", "images={image}&images={other}", "room=1"),
    ],
}
_CHANGING_IDS = re.compile(r'deferred_file_id: "[^"]*"')


@pytest.fixture
def view(stored, monkeypatch):
    """Returns everything that the server sends for an address, as text."""
    monkeypatch.setenv("SURF_WORKSPACE", str(stored / "sample"))
    monkeypatch.setenv("SURF_DATA_DIR", str(stored / "data"))
    # Then no worker starts, and nothing changes between two views.
    monkeypatch.setenv("SURF_READ_ONLY", "1")
    images = json.loads((stored / "sample/images.json").read_bytes())
    roles = zip(images["names"], images["roles"], strict=True)
    held_out = [name for name, role in roles if role == "evaluation"]

    @cache
    def view(address):
        parts = urlsplit(address.format(image=held_out[-1], other=held_out[2], rival="truck"))
        app = AppTest.from_file(str(ROUTER), default_timeout=120)
        # AppTest's own way to a page is by its file, which is no part of the address.
        app._page_hash = calc_hash(parts.path[1:]) if parts.path != "/" else ""
        query = {}
        for group in parts.query.split("&&"):
            query |= parse_qs(group)
        app.query_params = {name: each if each[1:] else each[0] for name, each in query.items()}
        app.run()
        assert not app.exception, address
        # The default design needs more held-out images than the fixture has, and says so.
        assert not app.error or "view=design" in address, app.error[0].value
        sent = (str(node.proto) for node in app.main if getattr(node, "proto", None) is not None)
        return _CHANGING_IDS.sub("", "".join(sent))

    before = set(psutil.Process().children())
    yield view
    for worker in set(psutil.Process().children()) - before:
        kill_tree(worker)


@pytest.mark.parametrize("address", PARAMETERS)
def test_each_parameter_changes_the_view(view, address):
    plain = view(address)
    assert view(f"{address}&&unknown=1") == plain
    assert not [each for each in PARAMETERS[address] if view(f"{address}&&{each}") == plain]


def test_each_path_is_a_page_of_its_own(view, monkeypatch):
    monkeypatch.delenv("SURF_READ_ONLY")
    paths = ("", "images", "concepts", "benchmark", "parsimony", "study", "workspaces", "about")
    assert len({view(f"/{path}?method=ice&page=1") for path in paths}) == len(paths)


def test_names_show_on_the_pages(view):
    assert "hull" in view("/concepts?class=boat&method=ice")
    assert "keel" in view("/concepts?class=boat&method=ice&k=3")
    assert "mast" in view("/concepts?class=boat&method=mine")


def test_a_released_study_is_previewed_and_analysed(view, stored, monkeypatch):
    monkeypatch.delenv("SURF_READ_ONLY")
    second = shutil.copytree(stored / "study", stored / "second")
    (second / "answers.sqlite").unlink()
    listing = {"format": 1, "folders": [str(stored / "study"), str(second)]}
    (stored / "sample/studies.json").write_text(json.dumps(listing))
    queries = [
        *("view=design", "view=preview", "view=preview&arm=none"),
        *("view=results", "view=results&metric=mae", f"view=results&study={second}"),
    ]
    assert len({view(f"/study?{query}") for query in queries}) == len(queries)


def test_another_workspace_is_selected_by_its_id(view, stored, monkeypatch):
    monkeypatch.delenv("SURF_READ_ONLY")

    def selecting(name):
        command(stored, f"benchmark -w {name} --methods ice")
        key = hashlib.sha256(json.dumps([str(stored / name)]).encode()).hexdigest()[:8]
        return f"method=ice&workspace={key}"

    assert "porthole" in view(f"/concepts?class=boat&{selecting('own')}")
    parts = f"/images?{selecting('attributes')}"
    assert view(f"{parts}&class=wings") != view(f"{parts}&class=hull")
