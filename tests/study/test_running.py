"""The participant app, as a real server on a loopback port."""

import re
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psutil
import pytest
import requests
from participants import completion_code, filled_in, step_of
from support import serving

from explorer.cli.main import main
from explorer.errors import UserError
from explorer.study.analysis.records import roster
from explorer.study.config import Config
from explorer.study.serving.answers import Answers
from explorer.study.serving.journey import screens_for
from explorer.study.serving.screens import Renderer


@pytest.fixture
def server(study):
    with serving("study", "serve", study.folder) as server:
        yield server


def take_part(address, double_click=False):
    html = requests.get(address).text
    while not completion_code(html):
        form = filled_in(html)
        with ThreadPoolExecutor() as clicks:
            forms = [form] * (1 + double_click)
            replies = list(clicks.map(lambda f: requests.post(address, f), forms, timeout=120))
        assert [reply.status_code for reply in replies] == [200] * len(replies)
        html = replies[0].text
    return html


def test_fifty_at_once_have_every_answer_stored_once_in_balanced_arms(server, study):
    with ThreadPoolExecutor(50) as people:
        endings = list(
            people.map(lambda n: take_part(f"{server.address}/?id=sim-{n}", n % 5 == 0), range(50))
        )
    assert {completion_code(html) for html in endings} == {"DONE42"}
    stored = Answers(study).everything()
    assert {person.identity for person in stored} == {f"sim-{n}" for n in range(50)}
    assert sorted(Counter(person.arm for person in stored).values()) == [16, 17, 17]
    for answers in stored.values():
        assert sorted(answer.item for answer in answers) == list(range(len(study.items)))


def test_prolifics_ids_are_kept_and_anyone_else_gets_one_in_the_address(server, study):
    assert re.search(r"\?id=anon-\w+$", requests.get(server.address).url)
    declined = requests.post(f"{server.address}?PROLIFIC_PID=no", {"consent": "no"}).text
    assert "return your submission" in " ".join(declined.lower().split())
    assert Answers(study).everything() == {}
    ending = take_part(f"{server.address}/?prolific_pid=abc&STUDY_ID=s1&SESSION_ID=s2")
    assert "app.prolific.com/submissions/complete?cc=DONE42" in ending
    (person,) = Answers(study).everything()
    assert person[1:4] == ("abc", "s1", "s2")
    assert requests.get(server.address, {"PROLIFIC_PID": "{{%PROLIFIC_PID%}}"}).status_code == 400


def first_trial(address):
    html = requests.post(address, {"consent": "yes"}).text
    while 'name="response"' not in html:
        html = requests.post(address, filled_in(html)).text
    return html


def test_a_stale_tab_or_an_incomplete_form_records_nothing(server, study):
    address = f"{server.address}/?id=one"
    form = filled_in(first_trial(address))
    assert requests.post(address, form | {"confidence": "9"}).status_code == 422
    feedback = requests.post(address, form).text
    assert requests.post(address, form | {"response": "1"}).text == feedback
    ((answer,),) = Answers(study).everything().values()
    assert answer.response == study.items[answer.item].candidates[0]


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs Linux's file size limit")
def test_a_full_disk_is_reported_and_does_not_advance(server, study):
    address = f"{server.address}/?id=one"
    form, process = filled_in(first_trial(address)), psutil.Process(server.process.pid)
    limits = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, limits[1]))
    refused = requests.post(address, form)
    assert (refused.status_code, step_of(refused.text)) == (507, form["step"])
    assert "disk is full" in refused.text
    assert refused.text.count(" checked") == 2
    process.rlimit(psutil.RLIMIT_FSIZE, limits)
    assert step_of(requests.post(address, form).text) != form["step"]
    assert [len(answers) for answers in Answers(study).everything().values()] == [1]


def test_nothing_but_the_study_is_served(server, study):
    for path in ("study.json", "answers.sqlite", f"stimuli/{study.style}.txt", "images"):
        assert requests.get(f"{server.address}/{path}").status_code == 404


def test_a_test_trial_looks_the_same_whatever_its_answer(study):
    def flipped(item):
        (other,) = set(item.candidates) - {item.answer}
        return replace(item, answer=other, model_prediction=other, true_label=item.answer)

    other = replace(study, items=[flipped(item) for item in study.items])
    for arm in study.arms:
        screens, ticked = screens_for(study, 1, arm.name), {"response": "0"}
        for step, screen in enumerate(screens):
            pages = {
                Renderer(each).screen(screens, step, arm.name, ticked) for each in (study, other)
            }
            told = screen.kind == "feedback" or (
                screen.kind == "trial" and study.items[screen.item].phase == "attention"
            )
            assert len(pages) == 1 + told


def test_the_researchers_text_stays_text(study):
    config = replace(study.config, title="<b>x</b>", consent="<script>1</script>")
    page = Renderer(replace(study, config=config)).preview("none")
    assert "&lt;script&gt;1" in page
    assert "<b>x" not in page


def test_serving_imports_neither_torch_nor_streamlit():
    script = (
        "import sys, explorer.study.commands, explorer.study.serving.server;"
        "print({'torch', 'streamlit'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_failing_the_check_of_understanding_twice_ends_the_study(server, study):
    address = f"{server.address}/?PROLIFIC_PID=puzzled"
    html = requests.post(address, {"consent": "yes"}).text
    tries = 0
    while step_of(html):
        tries += 'name="task"' in html
        html = requests.post(address, filled_in(html) | {"task": "0"}).text
    assert (tries, completion_code(html)) == (2, None)
    (standing,) = roster(study)
    assert (standing.answered, standing.payment) == (0, "ask to return")


def test_an_answers_file_cut_to_nothing_is_no_new_study(study):
    (study.folder / "answers.sqlite").write_bytes(b"")
    with pytest.raises(UserError, match="is empty"):
        Answers(study).prepare()
    assert (study.folder / "answers.sqlite").read_bytes() == b""


def test_a_study_with_the_example_consent_is_not_served(study, capsys):
    replace(study, config=replace(study.config, consent=Config.consent)).write()
    with pytest.raises(SystemExit):
        main(["study", "serve", str(study.folder)])
    assert "example consent text" in capsys.readouterr().err
