"""What the routes answer, and what they refuse."""

import re
from types import SimpleNamespace

from driving import curve_ks, own_errors, work

from explorer.app.server import served as crowd
from explorer.atlas.editing import saving as editing
from explorer.cards.checked_card import what_if_text
from explorer.errors import UserError
from explorer.jobs import status as job_state
from explorer.jobs.goals import Job
from explorer.jobs.queue import JobQueue, Lane
from explorer.methods.craft import CRAFT
from explorer.methods.ice import ICE
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.workspace.building.recent_workspaces import known_workspaces
from explorer.workspace.names.concept_labels import ConceptLabels
from explorer.workspace.workspace import Workspace


def test_the_helicopter_hides_the_classes_until_the_reveal(look):
    page = look("home")
    assert "Class 1" in page
    assert "Sobol indices" in page
    assert not re.search("helicopter|airplane", page, re.IGNORECASE)
    page = look("home", revealed=1)
    assert "these bars could not tell you" in page
    assert "Your guess was" not in page
    assert " rather than " in page
    assert "The cards " in look("home", bars="contributions", revealed=1)
    assert re.search(r"Image 2 of \d+: one of", look("home", puzzle=2))


def test_nothing_is_drawn_in_advance_for_a_crowd(look, monkeypatch):
    def prefetched():
        return look.client.get("/surf/view/concepts").status_code

    monkeypatch.setattr(crowd, "_SECONDS", 1e6)
    for visitor in "aabc":
        look.answer("concepts", {}, visitor=visitor)
    assert prefetched() == 200
    assert "surf-rows" in look.answer("concepts", {}, visitor="d")["html"]
    assert prefetched() == 204
    monkeypatch.setattr(crowd, "_SECONDS", 0)
    assert prefetched() == 200


def test_nothing_is_fitted_ahead_for_a_crowd(look, tiny, monkeypatch):
    monkeypatch.setattr(crowd, "_SECONDS", 1e6)
    for visitor in "abcd":
        look.answer("concepts", {"method": "ice"}, visitor=visitor)
    asks = [bool(JobQueue(tiny).requested(visitor, Lane.AHEAD)) for visitor in "abcd"]
    assert asks == [True, True, True, False]


def test_filters_narrow_the_grid_and_an_image_shows_its_own_score(look, tiny):
    names = re.findall(r'surf-thumbnail[^"]*" data-image="([^"]*)', look("images", true="bus"))
    assert [name[:4] for name in names] == ["bus/"] * 3
    position = tiny.images.held_out.tolist().index(tiny.images.index[names[2]])
    stored = tiny.scores.by_image(BankSpec(CRAFT, 5), tiny.images.held_out)["emd"][position]
    assert own_errors(look("images", image=names[2]))[1] == f"{stored:.3f}"
    assert "No held-out image" in look("images", true="bus", predicted="bus", mistakes="True")


def test_two_methods_stand_side_by_side_and_their_downloads_name_the_image(look, tiny):
    image = tiny.images.names[tiny.images.held_out[0]]
    rival = tiny.images.classes[tiny.predictions.held_out_logits[0].argmin()]
    page = look("images", image=image, compare="ice", rival=rival)
    assert re.findall(r'surf-card" [^>]*data-method="(\w+)"', page) == ["craft"] * 2 + ["ice"] * 2
    assert page.count(f"<b>{rival.title()}</b>") == 2
    files = re.findall(r'href="(surf/file/[^"]*)" download="([^"]*)"', page)
    assert {name.partition("-craft-ice-k5")[0] for _, name in files} == {
        image[:-4].replace("/", "-")
    }
    for address, name in files:
        data = look.client.get(f"/{address}").content
        assert {"pdf": b"%PDF", "svg": b"<svg", "png": b"PNG", "csv": b"craft"}[name[-3:]] in data


def test_a_name_given_on_the_concepts_page_shows_on_the_others(look, tiny):
    asked = {"class": "boat", "method": "ice"}
    assert "Saved" in look.act("concepts", "name-ice-5-1-1", "<hull>", **asked)["said"]
    images = tiny.images
    boat = images.names[images.held_out[images.labels[images.held_out] == 1][0]]
    page = look.answer("images", {"image": boat, "method": "ice", "rival": "boat"})["html"]
    assert "2 · &lt;hull&gt;" in page
    assert "hull" not in look("images", image=boat, method="craft", rival="boat")


def test_a_new_k_says_so_and_is_fitted_with_its_neighbours(look, tiny):
    page = look("parsimony", method="ice", k=7)
    assert "<progress" in page
    assert "surf-card" not in page
    assert curve_ks(page, "ICE") == [5]
    assert [job.k for job in JobQueue(tiny).waiting()][:3] == [7, 8, 6]
    work(tiny)
    page = look("parsimony", method="ice", k=7)
    assert curve_ks(page, "ICE") == [5, 7]
    assert "Only 2 values of K are scored so far" in page
    assert page.count('data-method="ice" data-k="7"') == 2
    assert look("parsimony", method="ice", k=30).count('data-method="ice" data-k="30"') == 2


def test_a_long_job_waits_to_be_asked_for(look, tiny, monkeypatch):
    monkeypatch.setattr(job_state, "LONG_SECONDS", 0)
    assert "It takes about" in look("concepts", method="ice", k=7)
    assert JobQueue(tiny).waiting() == []
    look.act("concepts", "start-", method="ice", k=7)
    assert [(job.goal, job.k) for job in JobQueue(tiny).confirmed()] == [("bank", 7)]


def test_switching_a_concept_off_is_called_a_what_if(look):
    off = re.search(r'"off": "([^"]*)"', look("images", method="pursuit"))[1]
    assert "what-if" in look("images", method="pursuit", off=off)
    assert "With them off" not in look("images", method="ice", off=off)


def test_a_what_if_that_changes_little_says_so():
    def sentence(after):
        model, off = (SimpleNamespace(probabilities=[p], logits=[p]) for p in (0.681, after))
        return what_if_text(SimpleNamespace(model=model, surrogates=[off], titles=["Ant"]), 0, True)

    assert sentence(0.679) == "With those off, the model still gives Ant 68%."
    assert sentence(0.5) == "With those off, the model gives Ant 50%, not 68%."


def test_the_atlas_leads_from_a_concept_to_a_saved_edit(look, tiny, monkeypatch):
    asked = {"concept": 3, "remove": 3}
    for _ in range(3):
        look("atlas", **asked), work(tiny)
    page = look("atlas", **asked, paste=3)
    for words in ("Classes that rely on it", "with and without it", "Random patches", "Before"):
        assert words in page
    assert "no concept '999'" in look("atlas", concept=999)

    def interrupted(request):
        raise UserError("The power went.")

    def saved():
        link = re.search(r"Saved as <a[^>]*workspace=(\w+)", look("atlas", **asked))
        return link and Workspace(known_workspaces()[link[1]])

    assert "<progress" in look.act("atlas", "save-edit", **asked)["html"]
    assert [job.goal for job in JobQueue(tiny).confirmed()] == ["edit"]
    assert not saved()
    with monkeypatch.context() as patch:
        patch.setattr(editing, "open_workspace", interrupted)
        work(tiny)
    assert "The power went." in look("atlas", **asked)
    assert not saved()
    look.act("atlas", "save-edit", **asked), work(tiny)
    assert saved().predictions_plan() == []
    assert saved().manifest.model.edits[0]["concepts"] == ["3"]


def test_a_layer_is_scored_when_asked_and_a_concept_is_traced(look, tiny):
    look("layers"), work(tiny)
    assert "our extension" in look("layers")
    look.act("layers", "start-"), work(tiny)
    assert "Linear reference" in look("layers")
    assert "sum of concepts" in look("layers")
    _, flow = look("layers", trace="output").split("surf-flow", 1)
    assert flow.count("surf-region") == flow.count("Part ") > 0


def test_read_only_routes_look_and_try_but_change_nothing(look, tiny, monkeypatch):
    look("atlas"), work(tiny), look("atlas", remove=3), work(tiny)
    monkeypatch.setenv("SURF_READ_ONLY", "1")
    assert "cannot be saved" in look("atlas", remove=3)
    assert "data-action" not in look("concepts", method="pursuit")
    answer = look.answer("concepts", {"method": "pursuit"}, action="name-pursuit-5-0-0", typed="x")
    assert answer["failed"]
    assert ConceptLabels(tiny, BankSpec(PURSUIT), 0).names() == {}
    assert "read-only" in look("parsimony", method="ice", k=7)
    assert Job.for_bank("scores", BankSpec(ICE, 7)) not in JobQueue(tiny).waiting()


def test_routes_take_ids_and_obey_the_host_check(look, tiny, monkeypatch):
    picture = re.search(r'src="(surf/picture/[^"]*)"', look("images"))[1]
    assert "immutable" in look.client.get(f"/{picture}").headers["cache-control"]
    folder = picture.rpartition("/")[0]
    for name in ("workspace.json", "whole-448-0-99999.jpg", "sprite-112-0_200_0_99.jpg"):
        assert look.client.get(f"/{folder}/{name}").status_code == 404
    assert look.client.post("/surf/view/concepts", data={"action": "x"}).status_code == 415
    assert look.client.get("/surf/view/concepts", params={"k": 9}).status_code == 200
    assert JobQueue(tiny).waiting() == []
