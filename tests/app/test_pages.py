import json
import re
import shutil
from types import SimpleNamespace

import pytest
from driving import checked, go, labelled, text, work
from PIL import Image
from support import encoded

from explorer.app import waiting
from explorer.jobs.goals import Job
from explorer.jobs.queue import JobQueue
from explorer.methods.registry import CRAFT, EXACT, ICE, METHODS
from explorer.methods.spec import BankSpec
from explorer.paths import cache_folder
from explorer.views.scores import score_row
from explorer.workspace import segments
from explorer.workspace.distinctness import Distinctness


def test_the_helicopter_hides_the_classes_until_the_reveal(visit, tiny):
    app = visit(tiny)
    assert "Class 1" in text(app)
    assert "Sobol indices" in text(app)
    assert not re.search("helicopter|airplane", text(app), re.IGNORECASE)
    checked(labelled(app.button, "Reveal").click().run())
    assert "The model said" in text(app)
    assert "Not from these bars" in text(app)
    checked(labelled(app.button, "Another one").click().run())
    assert "Held-out image 2 of" in text(app)
    assert "The model said" not in text(app)
    assert list(app.query_params) == ["puzzle"]


def test_the_helicopters_bars_switch_to_contributions(visit, tiny):
    app = visit(tiny, bars="contributions", revealed="1")
    assert "The totals are" in text(app)
    assert text(app).count(">Total<") == 2


def test_the_sample_says_what_it_is_and_shows_no_figure_of_the_papers(visit, tiny, monkeypatch):
    monkeypatch.setenv("SURF_FALLBACK_REASONS", "The server answered 404.")
    page = text(visit(tiny, "benchmark"))
    for words in ("drawn sample, not Caltech-101", "answered 404.", "--caltech101", "tiny network"):
        assert words in page
    assert "Table 4a" not in page


def test_a_thumbnail_opens_its_image_and_filters_narrow_the_grid(visit, tiny):
    app = visit(tiny, "images", true="bus")
    tiles = [button for button in app.button if button.key.startswith("tile-")]
    assert len(tiles) == 3
    name = tiles[2].label.replace("\\", "").split(",")[0]
    checked(tiles[2].click().run())
    assert name.startswith("bus/")
    assert name in text(app)
    position = tiny.images.held_out.tolist().index(tiny.images.index[name])
    stored = tiny.scores.by_image(BankSpec(CRAFT, 5)).emd[position]
    assert labelled(app.metric, "SURF-EMD, CRAFT").value == f"{stored:.3f}"
    assert "Gap" in text(app)
    assert (text(app).count("surf-grouped"), len(app.get("plotly_chart"))) == (2, 1)
    assert "No held-out image" in text(
        go(app, "images", true="bus", predicted="bus", mistakes="True")
    )


def test_two_methods_stand_side_by_side_for_any_rival(visit, tiny):
    image = int(tiny.images.held_out[0])
    rival = tiny.images.classes[tiny.predictions.held_out_logits[0].argmin()]
    page = text(visit(tiny, "images", image=tiny.images.names[image], compare="ice", rival=rival))
    assert (page.count("CRAFT, K = 5"), page.count("ICE, K = 5")) == (2, 2)
    assert page.count(f"<b>{rival.title()}</b>") == 4


def test_an_upload_is_explained_as_the_same_image_in_the_set_and_a_bad_one_is_named(visit, tiny):
    image = int(tiny.images.held_out[5])
    expected = [m.value for m in visit(tiny, "images", image=tiny.images.names[image]).metric]
    app = visit(tiny, "images")
    data = encoded(tiny.photos.open(image).convert("RGBA"))
    checked(app.file_uploader[0].set_value(("*mine*.png", data, "image/png")).run())
    assert [metric.value for metric in app.metric] == expected
    assert app.header[0].value == r"\*mine\*\.png"
    app.file_uploader[0].set_value(
        ("torn.png", encoded(Image.new("L", (99, 99)))[:60], "image/png")
    ).run()
    assert "damaged" in app.error[0].value


@pytest.mark.parametrize("page", ["helicopter", "images", "concepts", "parsimony"])
def test_nonsense_in_the_address_falls_back_to_defaults(visit, tiny, page):
    names = ("image", "method", "k", "class", "page", "patch", "rival", "sort", "guess", "compare")
    app = visit(tiny, page, **dict.fromkeys(names, "../-1,²"))
    assert labelled(app.selectbox, "Method").value == "craft"
    assert "<img" in text(app)


def test_a_name_given_on_the_concepts_page_shows_on_the_others(visit, tiny):
    app = visit(tiny, "concepts", **{"class": "boat", "method": "ice"})
    assert len(app.text_input) == 5
    assert re.search(r'href="images\?image=\w+%2Fimage_\d+\.png&amp;patch=', text(app))
    checked(app.text_input[1].set_value("hull").run())
    boat = tiny.images.names[tiny.images.held_out[tiny.images.labels[tiny.images.held_out] == 1][0]]
    assert "2 · hull" in text(go(app, "images", image=boat, method="ice", rival="boat"))
    assert "2 · hull" not in text(go(app, "images", image=boat, method="craft", rival="boat"))


def curve_ks(app, name):
    traces = json.loads(app.get("plotly_chart")[0].proto.spec)["data"]
    return next(trace["x"] for trace in traces if trace.get("name") == name)


def test_a_new_k_is_fitted_in_the_background_and_then_appears(visit, tiny):
    app = visit(tiny, "parsimony", method="ice")
    for k in (9, 8, 7):
        checked(app.slider[0].set_value(k).run())
    assert len(app.get("progress")) == 2
    assert curve_ks(app, "ICE") == [5]
    assert [(job.goal, job.k) for job in JobQueue(tiny).waiting()] == [("bank", 7), ("scores", 7)]
    work(tiny)
    checked(app.run())
    assert curve_ks(app, "ICE") == [5, 7]
    assert text(app).count("ICE, K = 7") == 2
    assert not app.get("progress")


def test_a_long_job_is_asked_about_first_outlives_the_slider_and_can_be_stopped(
    visit, tiny, monkeypatch
):
    monkeypatch.setattr(waiting, "LONG_SECONDS", 1)
    app, queue, job = (
        visit(tiny, "parsimony", method="ice", k="7"),
        JobQueue(tiny),
        Job("scores", "ice", 7),
    )
    assert "It takes about" in text(app)
    assert job not in queue.waiting()
    checked(labelled(app.button, "Compute it").click().run())
    checked(app.slider[0].set_value(5).run())
    assert queue.waiting() == [job]
    reloaded = visit(tiny, "about")
    checked(labelled(reloaded.button, "Stop").click().run())
    assert queue.waiting() == []
    monkeypatch.setattr(waiting, "LONG_SECONDS", 60)
    go(reloaded, "parsimony", method="ice", k="7")
    assert job not in queue.waiting()
    assert not tiny.scores.has(BankSpec(ICE, 7))


def test_a_method_that_cannot_run_says_why(visit, tiny, monkeypatch):
    monkeypatch.setattr(segments, "find_spec", lambda name: None)
    assert "needs the SAM extra" in text(visit(tiny, "concepts", method="humcd"))


def test_about_shows_a_live_card_and_every_method(visit, tiny):
    page = text(visit(tiny, "about"))
    assert "ICE, K = 5" in page
    assert all(method.summary in page for method in METHODS)


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
def test_every_shipped_method_works_on_every_page_with_no_fitting_and_no_sam(
    visit, caltech, method, monkeypatch
):
    monkeypatch.setattr(segments, "find_spec", lambda name: None)
    app = visit(caltech)
    shown = f"{method.title}, K = 5"
    expected = {"concepts": "Patch of", "benchmark": "Table 4a"}
    for page in ("helicopter", "images", "concepts", "benchmark", "parsimony"):
        go(app, page, method=method.name, revealed="1")
        assert expected.get(page, shown) in text(app), page
        assert not app.get("progress")
        assert "has not been computed" not in text(app)
    assert curve_ks(app, method.title) == [1, 2, 3, 5, 10, 15, 20, 30]


def test_the_cache_may_be_deleted_or_spoilt_under_a_running_app(visit, tiny):
    app = visit(tiny, "images")
    photo = ("mine.png", encoded(tiny.photos.open(0).rotate(5)), "image/png")
    expected = [m.value for m in checked(app.file_uploader[0].set_value(photo).run()).metric]
    shutil.rmtree(cache_folder())
    assert [metric.value for metric in checked(app.run()).metric] == expected
    (cache_folder() / "arrays" / "cache.db").write_bytes(b"not a database" * 100)
    assert [metric.value for metric in checked(app.run()).metric] == expected
    shutil.rmtree(cache_folder())


def test_the_reveal_ends_with_exact_cards_whose_totals_are_the_models_logits(visit, tiny):
    tiny.banks.get(BankSpec(EXACT, 5))
    assert "exact cards" not in text(visit(tiny))
    shown = text(visit(tiny, revealed="1"))
    assert shown.count("Unillustrated share:") == 2
    totals = re.findall(r"</th><td>([^<]+)</td><td>([^<]+)</td>", shown)
    assert [total == logit for total, logit in totals] == [True, True]


def test_distinctness_is_measured_only_when_asked_and_then_charted(visit, tiny, monkeypatch):
    # The patch's mean colour stands in for DINOv2, which tests/workspace/test_shipped.py runs.
    judge = SimpleNamespace(embed=lambda pixels: pixels.mean(axis=(1, 2)) - 128)
    monkeypatch.setattr(Distinctness, "_judge", judge)
    app = visit(tiny, "benchmark")
    work(tiny)
    assert tiny.distinctness.stored(BankSpec(ICE, 5)) is None
    checked(app.run().button(key=f"start-{Job('qualities', k=5).key}").click().run())
    work(tiny)
    shown, measured = text(checked(app.run())), score_row(tiny, BankSpec(ICE, 5)).summary.metrics
    assert f"{measured['distinctness'].mean:.3f}" in shown
    assert 0.3 < measured["stability"].mean < 1
    assert "only a study measures people" in shown
    assert "Undefined" in app.get("plotly_chart")[0].proto.spec
