import csv
import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from participants import simulate
from starlette.testclient import TestClient

from explorer.cli.main import main
from explorer.study.analysis.analysis import analyse
from explorer.study.analysis.records import roster
from explorer.study.analysis.reporting import accuracy_against_surf
from explorer.study.analysis.trends import trend_across_arms, trend_across_items
from explorer.study.config import Config
from explorer.study.design.simulation import Assumptions, budget
from explorer.study.serving.answers import ANSWERS_FILE, Answers
from explorer.study.serving.server import ParticipantApp
from explorer.study.study import Arm


def command(capsys, *arguments, status=0):
    with pytest.raises(SystemExit) as stopped:
        main(["study", *map(str, arguments)])
    assert stopped.value.code == status
    return capsys.readouterr().out


def test_a_planted_effect_is_recovered(study):
    random, skill = np.random.default_rng(0), {"ice:5": 0.85, "random:5": 0.5, "none": 0.5}
    for number in range(60):
        simulate(
            study,
            f"sim-{number}",
            lambda arm, item: item.phase == "attention" or random.random() < skill[arm],
        )
    report = analyse(study)
    helped, placebo, control = report.arms
    for result in report.arms:
        assert result.participants == 20
        assert result.estimates["accuracy"].mean == pytest.approx(skill[result.arm.name], abs=0.1)
    assert helped.estimates["accuracy"].low > control.estimates["accuracy"].high
    assert max(helped.p_chance, helped.p_control) < 0.01
    assert min(placebo.p_chance, placebo.p_control, control.p_chance) > 0.05
    point = accuracy_against_surf(report, "emd").data[0]
    assert (point.x[0], point.y[0]) == (
        helped.arm.surf["emd"],
        100 * helped.estimates["accuracy"].mean,
    )


def test_naming_the_object_is_split_out_and_the_careless_are_excluded(study):
    def names_the_object(arm, item):
        return item.phase == "attention" or item.answer == item.true_label

    for number in range(3):
        simulate(study, f"namer-{number}", names_the_object)
        simulate(study, f"namer-again-{number}", names_the_object)
    simulate(study, "careless", lambda arm, item: item.phase != "attention")
    simulate(study, "left", names_the_object, stop_after=4)
    arms = analyse(study).arms
    assert [result.participants for result in arms] == [2, 2, 2]
    assert {(r.estimates["when_right"].mean, r.estimates["when_wrong"].mean) for r in arms} == {
        (1, 0)
    }
    assert sorted(reason for r in arms for reason in r.excluded) == [
        *("failed attention checks", "unfinished")
    ]


def test_naming_the_object_is_a_baseline_of_its_own(study):
    four = replace(study, config=replace(study.config, candidates=4))
    for number in range(30):
        simulate(four, f"sim-{number}", lambda arm, i: i.phase == "attention" or not i.is_mistake)
    report = analyse(four)
    assert (report.chance, report.naming) == (0.25, report.arms[0].estimates["accuracy"].mean)
    assert max(result.p_chance for result in report.arms) < 0.05
    assert min(result.p_naming for result in report.arms) == 1


def test_the_trend_across_arms_by_hand():
    arms = [Arm(name, name, name, 5, {"emd": emd}) for name, emd in (("a", 0.1), ("b", 0.6))]
    correct = {
        "a": np.array([[1, 1, 1, 1], [1, 1, 1, 0]]),
        "b": np.array([[1, 0, 0, 0], [1, 1, 0, 0]]),
    }
    trend = trend_across_arms(arms, correct, "emd")
    assert trend.slope == pytest.approx((0.375 - 0.875) / 0.5)
    assert (trend.low, trend.high) == pytest.approx((-1.5, -0.5))
    assert trend_across_arms(arms[:1], correct, "emd") is None


def test_the_trend_across_items_ignores_what_only_sets_mistakes_apart(study):
    def item(emd, mistake):
        changes = {"surf": {"a": {"emd": emd}}, "cards": {"a": ""}, "true_label": "x"}
        return replace(study.items[0], model_prediction="y" if mistake else "x", **changes)

    items = [item(0.1, False), item(0.3, False), item(0.7, True), item(0.9, True)]
    assert trend_across_items(
        items, {"a": np.array([[1, 1, 0, 0]] * 3)}, "emd"
    ).slope == pytest.approx(0)
    assert trend_across_items(
        items, {"a": np.array([[1, 0, 1, 0]] * 3)}, "emd"
    ).slope == pytest.approx(-5)


def test_the_simulated_size_agrees_with_the_textbooks_formula():
    assumed, trials = Assumptions(baseline=50, effect=10, spread=10), 12
    variances = [0.01 + (p * (1 - p) - 0.01) / trials for p in (0.5, 0.6)]
    expected = (1.96 + 0.8416) ** 2 * sum(variances) / 0.1**2
    found = budget(Config(test_trials=trials), assumed)
    assert found.per_arm == pytest.approx(expected + 1, rel=0.1)
    assert found.cost == pytest.approx(found.recruited * 12 * (2 + 17 / 3) / 60 * 1.33)


def test_one_failed_check_excludes_from_the_analysis_but_not_from_pay(study, capsys):
    checks = [item for item in study.items if item.phase == "attention"]
    simulate(study, "one", lambda arm, item: item is not checks[0])
    simulate(study, "two", lambda arm, item: item.phase != "attention")
    simulate(study, "silent", lambda arm, item: True, stop_after=0)
    people = json.loads(command(capsys, "participants", study.folder, "--json"))["participants"]
    assert [(each["status"], each["analysed"], each["payment"]) for each in people] == [
        ("finished", False, "approve"),
        ("finished", False, "may reject"),
        ("answered nothing", False, "wait"),
    ]
    link = command(capsys, "link", study.folder, "--url", "https://example.org/s")
    assert "https://example.org/s/?PROLIFIC_PID={{%PROLIFIC_PID%}}&" in link
    assert (
        json.loads(command(capsys, "simulate", study.folder, "--json"))["strategies"]["Guess"]
        == 0.5
    )


def test_report_export_and_delete(study, tmp_path, capsys):
    assert "no answers.sqlite" in command(capsys, "report", study.folder)
    for identity in ("keep-me", "forget-me"):
        simulate(study, identity, lambda arm, item: True)
    assert "measured at the server" in " ".join(command(capsys, "report", study.folder).split())
    report = json.loads(command(capsys, "report", study.folder, "--json"))
    assert sum(arm["participants"] for arm in report["arms"]) == 2

    def exported(*flags):
        command(capsys, "export", study.folder, "--out", tmp_path / "trials.csv", *flags)
        return list(csv.DictReader((tmp_path / "trials.csv").read_text().splitlines()))

    rows = exported()
    assert len(rows) == 2 * len(study.items)
    assert list(rows[0])[:14] == [
        *("participant", "arm", "method", "k", "phase", "trial", "image", "response"),
        *("model_prediction", "true_label", "surrogate_prediction", "correct", "confidence"),
        "seconds",
    ]
    assert "-me" not in str(rows)
    assert all(r["response"] == r["model_prediction"] for r in rows if r["phase"] == "test")
    command(capsys, "delete", study.folder, "--participant", rows[-1]["participant"])
    assert {row["participant"] for row in exported("--identified")} == {"keep-me"}
    assert b"forget-me" not in (study.folder / ANSWERS_FILE).read_bytes()
    command(capsys, "delete", study.folder, "--participant", "forget-me", status=2)


def test_the_list_for_prolific_has_only_those_who_came_from_there(study, capsys):
    # Somebody who enrolled under schema 1, which did not record where they came from.
    (answers := Answers(study)).prepare()
    answers.enrol("early", "a-study", "a-session"), answers.enrol("early-labmate")
    with closing(sqlite3.connect(study.folder / ANSWERS_FILE)) as database:
        database.executescript(
            "ALTER TABLE participants DROP COLUMN from_prolific; PRAGMA user_version = 1"
        )
    assert [each.from_prolific for each in roster(study)] == [True, False]

    client, passed_on = TestClient(ParticipantApp(study).asgi), "5f8a" * 6
    for query in ("PROLIFIC_PID=p1", "id=labmate&STUDY_ID=s", "id=anon-1234", f"id={passed_on}"):
        client.post(f"/?{query}", data={"consent": "yes"})
    for person in answers.everything():
        simulate(study, person.identity, lambda arm, item: True)
    assert [each.payment for each in roster(study)] == ["approve"] * 6
    approved = command(capsys, "participants", study.folder, "--approved")
    assert approved.strip() == f"early,p1,{passed_on}"
