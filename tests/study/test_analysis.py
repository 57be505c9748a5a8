import csv
import json

import numpy as np
import pytest
from participants import simulate

from explorer.cli.main import main
from explorer.study.analysis import analyse, holm
from explorer.study.answers import ANSWERS_FILE
from explorer.study.reporting import accuracy_against_surf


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


def test_holm_by_hand():
    adjusted = holm({"a": 0.04, "b": 0.01, "c": 0.03, "d": 0.6})
    assert adjusted == pytest.approx({"b": 0.04, "c": 0.09, "a": 0.09, "d": 0.6})


def test_report_export_and_delete(study, tmp_path, capsys):
    assert "Nobody has taken part" in command(capsys, "report", study.folder)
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
