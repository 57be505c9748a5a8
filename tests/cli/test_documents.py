"""The report and the static site, as files. tests/browser/test_site.py uses the site."""

import json
import re
import shlex
from html import unescape

import explorer
from explorer.app.exports import site as site_export
from explorer.benchmark.provenance import departures
from explorer.cards import pictures as picture_files
from explorer.cards.html import picture_urls as figures
from explorer.cards.pictures import Whole
from explorer.methods.registry import METHODS


def test_the_report_holds_the_numbers_and_the_command_that_makes_it_again(run, tiny, tmp_path):
    asked = ["--methods", "ice,pursuit", "--k", "2,5", "--against", "ice"]
    run("report", tiny, "--out", tmp_path / "report.html", *asked)
    html = (tmp_path / "report.html").read_text("utf-8")
    table = json.loads(run("benchmark", tiny, *asked, "--json").out)
    assert all(f"{row['emd']:.3f}" in html for row in table["rows"])
    assert table["provenance"]["images_hash"] in html
    for words in (
        "At K = 2, ",
        "Differences from ICE",
        "Departures:",
        "@inproceedings",
        "surf-card",
    ):
        assert words in html
    assert "We evaluated ICE and Pursuit at K = 2 and 5" in html
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)', html))

    _, _, _, _, _, name, *again = shlex.split(unescape(re.search(">(surf-explorer .*)<", html)[1]))
    (tmp_path / "again").mkdir()
    run("report", tiny, "--out", tmp_path / "again" / name, *again)
    assert (tmp_path / "again" / name).read_text("utf-8") == html


def test_every_method_states_its_departures():
    assert [method.name for method in METHODS if not departures(method)] == []


def test_a_site_replaces_only_a_site(run, tiny, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "index.html").write_text("mine")
    assert "holds other files" in run("site", tiny, "--out", tmp_path / "mine", status=2).err
    assert (
        "from 1 to 200" in run("site", tiny, "--out", tmp_path / "s", "--images", 0, status=2).err
    )

    def site(images):
        run("site", tiny, "--out", tmp_path / "site", "--methods", "pursuit", "--images", images)
        return set((tmp_path / "site" / "views").iterdir())

    larger = site(2)
    (tmp_path / "site" / "CNAME").write_text("example.org")
    assert len(site(1)) < len(larger)
    assert (tmp_path / "site" / "CNAME").exists()


def test_a_site_holds_the_chosen_photos_and_bare_patches_and_no_face(
    run, pictures, tmp_path, monkeypatch
):
    (pictures / "boat").rename(pictures / "Faces")
    built = explorer.build_workspace(tmp_path / "w", pictures, "tiny", methods=["pursuit"])
    drawn, draw = [], picture_files.picture_bytes
    for maker in (figures, site_export):
        monkeypatch.setattr(
            maker, "picture_bytes", lambda *given: drawn.append(given[1]) or draw(*given)
        )
    (site := tmp_path / "site" / "pictures").mkdir(parents=True)
    said = run("site", built, "--out", site.parent, "--methods", "pursuit", "--images", 2).err

    names = list(built.images()["image"])
    chosen = {name for name in names if name in said}
    text = "".join(path.read_text() for path in site.parent.glob("views/*"))
    assert {name for name in names if name in text} == chosen
    assert len(chosen) == 2
    sources = set(re.findall(r'src=\\"(.*?)\\"', text))
    assert sources == {f"pictures/{path.name}" for path in site.iterdir()}
    assert {names[each.image] for each in drawn if isinstance(each, Whole)} <= chosen
    assert {names[image].partition("/")[0] for each in drawn for image in each.images} == {
        "bus",
        "helicopter",
    }
