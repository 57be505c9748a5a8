import io
import json
import re
import zipfile
from html import unescape

import streamlit as st
from driving import checked, go, labelled, text
from participants import simulate

from explorer.pages.study import design
from explorer.pages.study.draft import DesignDraft
from explorer.storage.store import Store
from explorer.study.arms import SUGGESTED_ARMS
from explorer.study.design.design import Design
from explorer.study.design.selection import pick_items
from explorer.study.known_studies import known_studies, remember_study
from explorer.study.serving.answers import ANSWERS_FILE, Answers
from explorer.study.slides import presentation
from explorer.study.study import Study


def pressed(look, button, **query):
    """Presses a talk's button as the script does, and returns the address that it leads to."""
    html = look.answer("study", query)["html"]
    action, then = re.search(f'data-action="({button}[^"]*)" data-then="([^"]*)"', html).groups()
    assert not look.answer("study", query, action=action)["failed"]
    return json.loads(unescape(then))


def test_the_presentation_shows_its_slides_and_offers_its_exports(look, tiny, monkeypatch):
    monkeypatch.setenv("SURF_TOKEN", "not this visitor's")
    monkeypatch.setattr(presentation, "_SLIDER_KS", [5])
    talk = {"method": "ice", "images": tiny.images.names[tiny.images.held_out[0]]}
    page = look("study", **talk)
    assert "Leave" not in page
    assert "Leave" in look("study", **talk, room=1)
    addresses = re.findall(r'(?:src|href)="(surf/file/[^"]*)"', page)
    slides, stimuli, frame = (look.client.get(f"/{address}") for address in addresses)
    assert frame.text == slides.text
    assert "How to read a card" in frame.text
    assert str(tiny.folder.parent) not in frame.text
    assert [each.headers["content-disposition"] for each in (slides, frame)] == [
        "attachment",
        "inline",
    ]
    assert "key.csv" in zipfile.ZipFile(io.BytesIO(stimuli.content)).namelist()


def test_a_study_is_designed_previewed_and_analysed(visit, tiny):
    assert "No study has been created" in text(visit(tiny, "study", view="results"))
    app = visit(tiny, "study", view="design")
    labelled(app.number_input, "Test trials").set_value(4)
    labelled(app.text_input, "Folder name").set_value("from the page")
    labelled(app.number_input, "Failures allowed").set_value(5)
    assert "“Failures allowed” is 5" in app.run().error[0].value
    labelled(app.number_input, "Failures allowed").set_value(0)
    checked(app.run())
    app = visit(tiny, "study", view="design")
    assert labelled(app.number_input, "Test trials").value == 4
    assert "Follow the longest bar: CRAFT, K = 5, no totals" in text(app)
    swapped = re.search(r'surf-item" data-image="([^"]*)', text(app))[1]
    checked(app.button(key=f"swap-{tiny.images.index[swapped]}").click().run())
    checked(labelled(app.button, "Create study").click().run())
    assert "Nothing that you do here is recorded" in text(app)
    study = Study.open(known_studies(tiny)[0])
    assert (study.folder.name, study.config.test_trials) == ("from the page", 4)
    assert [arm.name for arm in study.arms] == list(SUGGESTED_ARMS)
    assert swapped not in [item.image for item in study.items]
    assert study.config.completion_code in [code.value for code in app.code]

    assert "no answers.sqlite" in text(go(app, "study", view="results"))
    assert not app.get("plotly_chart")
    for number in range(4):
        simulate(study, f"sim-{number}", lambda arm, item: True)
    assert "measured at the server" in text(checked(app.run()))
    assert len(app.get("plotly_chart")) == 1
    labelled(app.text_input, "Their ID or pseudonym").set_value("sim-1")
    for _ in range(2):
        checked(labelled(app.button, "Delete for good").click().run())
        assert "Deleted the participant" in app.toast[-1].value
    assert len(Answers(study).everything()) == 3


def test_an_unknown_folder_shows_no_other_study_and_one_brought_back_opens(visit, tiny, study):
    simulate(study, "sim-1", lambda arm, item: True)
    app = visit(tiny, "study", view="results")
    labelled(app.text_input, "A study's folder, on this machine").set_value(f'"{study.folder}"')
    checked(labelled(app.button, "Open").click().run())
    assert "sim-1" in text(app)
    assert known_studies(tiny) == [study.folder]
    app.query_params = {"view": "results", "study": "/no/such/study"}
    assert "There is no study in" in app.run().error[0].value
    assert "sim-1" not in text(app)
    assert "Delete for good" not in [button.label for button in app.button]


def test_slides_are_ordered_and_chosen_by_thumbnail(look, tiny):
    def shown(**query):
        page = look("study", **query).partition("<details")[0]
        return re.findall(r'surf-item" data-image="([^"]*)"', page)

    _, first, second, *rest = shown()
    address = pressed(look, f"later-{tiny.images.index[first]}")
    address = pressed(look, f"remove-{tiny.images.index[rest[0]]}", **address)
    address = pressed(look, "tour-", **address)
    assert shown() == shown(**address) == [*address["tour"], second, first, *rest[1:]]


def test_a_folder_without_answers_says_so_and_nobody_is_deleted_twice(visit, tiny, study):
    remember_study(tiny, study.folder)
    (study.folder / ANSWERS_FILE).unlink(missing_ok=True)
    assert f"has no {ANSWERS_FILE}" in text(visit(tiny, "study", view="results"))
    for name in ("sim-1", "sim-2"):
        simulate(study, name, lambda arm, item: True)
    app = visit(tiny, "study", view="results")
    assert "2 participants" in text(app)
    app.text_input(key="to-delete").set_value("sim-1")
    assert "Deleted" in labelled(app.button, "Delete for good").click().run().toast[0].value
    app.session_state["deleted"] = "sim-1", 0, "long ago"
    assert "no participant" in labelled(app.button, "Delete for good").click().run().toast[0].value


def test_four_candidates_are_sized_against_naming_the_object_and_not_chance(tiny):
    DesignDraft(tiny, locked=False).set("candidates", 4)
    assert DesignDraft(tiny, locked=False).assumptions().baseline == 50


def test_learning_first_starts_balanced_and_leaves_no_trace_when_it_is_left(caltech, tmp_path):
    draft = DesignDraft(caltech, locked=False)
    draft._store = Store(tmp_path)
    draft.set("protocol", "learn-then-predict")
    picks, warnings = pick_items(caltech.predictions, draft.config())
    wrong = [caltech.predictions.wrong[pick.image] for pick in picks if pick.phase == "test"]
    assert (sum(wrong), len(wrong), warnings) == (6, 12, [])
    draft.set("protocol", "at-test")
    assert (draft.config().class_pairs, draft.config().practice_trials) == (3, 3)


def test_only_an_edit_of_the_kept_talk_changes_it(visit, look, tiny):
    first, second, third = (tiny.images.names[image] for image in tiny.images.held_out[:3])

    def kept():
        return tiny.store.read_json("talk.json")["address"]

    # As it was released, without a method or K.
    tiny.store.write_json("talk.json", {"address": {"images": [first, second], "tour": [third]}})
    old_address = dict(visit(tiny, "study").query_params)
    assert old_address["images"] == [first, second]
    look.answer("study", old_address, action="method", typed="ice")
    look.answer("study", kept(), action="k", typed="7")
    pressed(look, f"remove-{tiny.images.index[first]}", **kept())
    prepared = {"method": ["ice"], "k": ["7"], "images": [second], "tour": [third]}
    assert kept() == prepared

    carried = look("study", method="pursuit")
    assert re.findall('data-value="([^"]*)"', carried)[:2] == ["ice", "7"]
    assert "keeps another talk" not in carried
    assert "keeps another talk" in look("study", **old_address)
    look.answer("study", old_address, action="k", typed="3")
    assert kept() == prepared
    look.act("study", "keep", **old_address | {"k": "3"})
    assert (kept()["k"], kept()["images"]) == (["3"], [first, second])


def test_a_second_design_tab_keeps_the_first_ones_arms(visit, tiny, monkeypatch):
    monkeypatch.setattr(design, "scores_ready", lambda *arguments: False)
    tiny.store.write_json("study-draft.json", {"values": {"arms": ["gone:5", "ice:5", "none"]}})
    first, second = (visit(tiny, "study", view="design") for _ in range(2))
    assert "no longer offered here: gone:5" in text(first)

    def arms():
        return DesignDraft(tiny, locked=False).values["arms"]

    first.number_input(key="arm-0-0-k").set_value(7).run()
    labelled(second.text_input, "Title").set_value("From the second").run()
    assert arms() == ["ice:7", "none"]
    assert second.number_input(key="arm-0-0-k").value == 7
    labelled(first.selectbox, "Arm 2").set_value("craft").run()
    labelled(second.button, "Add an arm").click().run()
    assert arms() == ["ice:7", "craft:5+no-totals"]
    assert "changed in another tab" in second.toast[0].value


def test_a_swap_names_the_twin_that_it_replaces(tiny, monkeypatch):
    told, draft = [], DesignDraft(tiny, locked=False)
    monkeypatch.setattr(st, "toast", lambda text, **options: told.append(text.replace("\\", "")))
    draft.set("test_trials", 2)
    before, twins = Design(tiny, draft.config()), 0
    for pick in before.picks:
        design._swap(before, draft, tiny.images.names[pick.image])
        after = {each.image for each in Design(tiny, draft.config()).picks}
        gone = {each.image for each in before.picks} - after - {pick.image}
        said = [text for text in told if "twin" in text]
        assert said == [f"Its twin, {tiny.images.names[n]}, was replaced too." for n in gone]
        twins += len(gone)
        told.clear(), draft.set("swap_images", [])
    assert twins
