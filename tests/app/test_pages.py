import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from driving import checked, curve_ks, go, labelled, own_errors, text, work
from PIL import Image
from support import encoded

from explorer.benchmark.checks.picture_match import picture_match_of
from explorer.benchmark.checks.stability import stability_of
from explorer.benchmark.rows import score_row
from explorer.cli.ship import SCORED_KS
from explorer.jobs.goals import Job
from explorer.jobs.queue import JobQueue
from explorer.methods.ice import ICE
from explorer.methods.pursuit import PURSUIT
from explorer.methods.registry import METHODS
from explorer.methods.spec import BankSpec
from explorer.paths import cache_folder
from explorer.workspace.banks import segments


def test_the_sample_says_what_it_is_and_shows_no_figure_of_the_papers(visit, tiny, monkeypatch):
    monkeypatch.setenv("SURF_FALLBACK_REASONS", "The server answered 404.")
    page = text(visit(tiny, "benchmark"))
    for words in ("drawn sample, not Caltech-101", "answered 404.", "--caltech101", "tiny network"):
        assert words in page
    assert "Table 4a" not in page


def test_an_upload_is_explained_as_the_same_image_in_the_set_and_a_bad_one_is_named(look, tiny):
    image = int(tiny.images.held_out[5])
    expected = own_errors(look("images", image=tiny.images.names[image]))
    key = look.upload("*mine*.png", encoded(tiny.photos.open(image).convert("RGBA"))).text
    assert own_errors(page := look("images", upload=key)) == expected
    assert len(expected) == 2
    assert '<span class="surf-file">*mine*.png</span>' in page
    refused = look.upload("torn.png", encoded(Image.new("L", (99, 99)))[:60])
    assert refused.status_code == 400
    assert "torn.png" in refused.text
    assert "damaged" in refused.text
    assert look.client.post("/surf/upload", files={"photo": b"a form"}).status_code == 415


def test_the_benchmark_fits_nothing_unasked_and_a_started_job_can_be_stopped(visit, look, tiny):
    queue, job = JobQueue(tiny), Job("scores", "mcd", 5)
    assert look("benchmark").count("Compute it") == 1
    assert queue.waiting() == []
    look.act("benchmark", "start-", compute=job.key)
    assert queue.waiting() == [job]
    checked(labelled(visit(tiny, "about").button, "Stop").click().run())
    assert queue.waiting() == []


def test_the_benchmark_compares_methods_in_pairs_and_over_seeds(look, tiny):
    query = {"against": "ice", "seeds": "3"}
    for method in (ICE, PURSUIT):
        key = Job.for_bank("seeds", BankSpec(method, seed=2)).key
        look.act("benchmark", f"start-{key}", compute=key, **query)
    work(tiny)
    page = look("benchmark", **query)
    assert "Each row less ICE" in page
    assert "standard deviation over seeds" in page


def test_a_method_that_cannot_run_says_why(visit, tiny, monkeypatch):
    monkeypatch.setattr(segments, "find_spec", lambda name: None)
    assert "needs the transformers extra" in text(visit(tiny, "concepts", method="humcd"))


def test_about_shows_a_live_card_and_every_method(visit, tiny):
    page = text(visit(tiny, "about"))
    assert "ICE, K = 5" in page
    assert "surf-region" in page
    assert all(method.summary in page for method in METHODS)


@pytest.mark.parametrize("method", SCORED_KS, ids=lambda method: method.name)
def test_every_shipped_method_works_on_every_page_with_no_fitting_and_no_sam(
    visit, caltech, method, monkeypatch
):
    monkeypatch.setattr(segments, "find_spec", lambda name: None)
    app = visit(caltech)
    shown = f"{method.title}, K = 5"
    expected = {"concepts": "surf-region", "benchmark": "Table 4a"}
    for page in ("home", "images", "concepts", "benchmark", "parsimony"):
        go(app, page, method=method.name, revealed="1")
        assert expected.get(page, shown) in text(app), page
        assert "<progress" not in text(app)
        offers_names = page == "concepts" and not caltech.proposals.has(BankSpec(method))
        assert text(app).count("not computed yet") == offers_names
    assert curve_ks(text(app), method.title) == list(SCORED_KS[method])


def test_a_new_workspace_opens_every_page_complete_without_the_network(photos, tmp_path):
    script = """
import re, sys
from driving import go, text
from streamlit.testing.v1 import AppTest
from explorer.cli.serve import ROUTER
from explorer.pages import MENU
app = AppTest.from_file(str(ROUTER), default_timeout=120).run()
assert "The model said Airplane" in text(go(app, "home", revealed="1"))
for page in MENU:
    shown = text(go(app, page))
    # Layers offers to score one more layer, besides those that it shows.
    offers = len(re.findall("not computed yet", shown)) - (page == "layers")
    print(page, offers + shown.count("<progress") + ("torch" in sys.modules))
"""
    folders = {"SURF_DATA_DIR": tmp_path, "SURF_CACHE_DIR": tmp_path, "SURF_CALTECH101": photos}
    environment = os.environ | folders | {"PYTHONPATH": Path(__file__).parents[1]}
    command = [sys.executable, "-c", script]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-2000:]
    waits = dict(map(str.split, result.stdout.splitlines()))
    assert len(waits) >= 10
    assert waits == dict.fromkeys(waits, "0")


def test_the_cache_may_be_deleted_or_spoilt_under_a_running_app(visit, look, tiny):
    key = look.upload("mine.png", encoded(tiny.photos.open(0).rotate(5))).text
    expected = own_errors(text(app := visit(tiny, "images", upload=key)))
    shutil.rmtree(cache_folder())
    assert own_errors(text(checked(app.run()))) == expected
    (cache_folder() / "arrays" / "cache.db").write_bytes(b"not a database" * 100)
    assert own_errors(text(checked(app.run()))) == expected
    assert len(expected) == 2
    shutil.rmtree(cache_folder())


def test_picture_match_is_measured_only_when_asked_and_then_charted(look, tiny, run, monkeypatch):
    # The patch's mean colour stands in for DINOv2, which tests/workspace/test_shipped.py runs.
    judge = SimpleNamespace(embed=lambda pixels: pixels.mean(axis=(1, 2)) - 128)
    monkeypatch.setattr("explorer.benchmark.checks.picture_match.dinov2", lambda: judge)
    monkeypatch.setattr("explorer.benchmark.checks.picture_match._FEWEST_IMAGES", 3)
    look.act("benchmark", "start-", compute=Job("stability", k=5).key)
    work(tiny)
    assert stability_of(tiny).stored(BankSpec(ICE, 5))
    assert picture_match_of(tiny).stored(BankSpec(ICE, 5)) is None
    run("benchmark", tiny, "--pictures")
    shown, measured = look("benchmark"), score_row(tiny, BankSpec(ICE, 5)).summary.metrics
    assert f"{measured['picture_match'].mean:.2f}" in shown
    assert 0.3 < measured["stability"].mean < 1
    assert "only a study measures people" in shown
    assert "Undefined" in shown
