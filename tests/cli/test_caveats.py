"""A caveat is shown wherever a figure that it qualifies is."""

import json
from dataclasses import asdict, replace

import pytest
from markupsafe import Markup

import explorer
from explorer.app.fragments.context import PageContext
from explorer.app.fragments.page_record import draw_fragment
from explorer.atlas.atlas import Atlas
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.workspace.manifest import Caveat
from explorer.workspace.workspace import Workspace

CAVEAT = Caveat("planted", "These figures may be too high.")


@pytest.fixture
def doubted(tiny):
    replace(tiny.manifest, model=replace(tiny.manifest.model, caveats=[CAVEAT])).write(tiny.store)
    return Workspace(tiny.folder)


def test_every_command_page_and_call_gives_the_caveat_with_the_figure(doubted, run, tmp_path):
    scores = ("benchmark", "--methods", "ice")
    commands = [("mistakes",), ("compare", doubted.folder), scores]
    for name, *arguments in commands:
        assert " ".join(run(name, doubted, *arguments).out.split()).count(CAVEAT.text) == 1, name
        assert CAVEAT.text in run(name, doubted, *arguments, "--csv").out, name
        (given,) = json.loads(run(name, doubted, *arguments, "--json").out)["caveats"]
        assert given["kind"] == CAVEAT.kind, name
    assert CAVEAT.text in " ".join(run("benchmark", doubted, *scores[1:], "--latex").out.split())
    assert CAVEAT.text in run("build", doubted, "--methods", "ice").err
    assert CAVEAT.text in " ".join(run("edit", doubted, "--remove", "1").out.split())
    assert json.loads(run("edit", doubted, "--remove", "1", "--json").out)["caveats"]
    run("report", doubted, "--methods", "ice", "--out", tmp_path / "report.html")
    assert CAVEAT.text in (tmp_path / "report.html").read_text("utf-8")

    opened = explorer.open_workspace(doubted.folder)
    assert opened.caveats == [asdict(CAVEAT)]
    assert CAVEAT.text in opened.mistakes().attrs["summary"]
    assert CAVEAT.text in opened.compare(opened).attrs["caveats"][0]["text"]
    assert CAVEAT.text in opened.benchmark("ice").attrs["note"]

    for task in Atlas(doubted, BankSpec(PURSUIT)).plan():
        task.run()
    other = PageContext(workspace=doubted)
    scene = replace(other, others=lambda: {"key": doubted.folder}, open_other=lambda _: other)
    for page, query, figure in [
        ("mistakes", {}, "The model is wrong on"),
        ("mistakes", {"view": "compare", "other": "key"}, "the same answer"),
        ("benchmark", {}, "held-out accuracy"),
        ("atlas", {"method": "pursuit"}, "Accuracy with and without it"),
        ("atlas", {"method": "pursuit", "remove": "1"}, "The head is made blind"),
    ]:
        text = Markup(draw_fragment(scene, page, query).html).striptags()
        assert CAVEAT.text in text.partition(figure)[2][:400], (page, query)
