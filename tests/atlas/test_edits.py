"""Refitting a head to ignore a test, and the proof that comes with every edit."""

import json

import numpy as np
import pytest
from PIL import ImageOps

import explorer
from explorer.atlas.editing.edit import Edit
from explorer.atlas.editing.head_edit import steadied
from explorer.atlas.editing.report import findings, harm_in, report_on
from explorer.data.alterations import TESTS
from explorer.models.head import Head
from explorer.workspace.altered_photos import AlteredPhotos
from explorer.workspace.workspace import Workspace

NO_BASIS = np.empty((0, 2))
# Its mean is (3, 5), and its covariance the identity.
SQUARE = np.array([[2.0, 4], [2, 6], [4, 4], [4, 6]])


def test_the_steadied_head_is_the_one_derived_by_hand():
    head, up = Head(np.array([[1.0, 1]]), np.array([1.0])), [np.array([[0.0, 2]])]
    # λ = 0.5 × 2, so the second weight minimises 2(w - 1)² + 1.5 × 4w², which gives a quarter.
    found = steadied(head, NO_BASIS, SQUARE, up, steadiness=1.5, closeness=0.5)
    np.testing.assert_allclose(found.weight, [[1, 0.25]], atol=1e-6)
    np.testing.assert_allclose(found.bias, [1 + 0.75 * 5], atol=1e-6)
    assert not steadied(Head(head.weight, np.zeros(1)), NO_BASIS, SQUARE, up).bias.any()


def test_a_steadied_head_stays_blind_to_what_was_removed():
    head, slanted = Head(np.array([[0.0, 1]]), np.ones(1)), [np.array([[2.0, 2]])]
    assert abs(steadied(head, NO_BASIS, SQUARE, slanted).weight[0, 0]) > 0.1
    assert steadied(head, np.array([[1.0, 0]]), SQUARE, slanted).weight[0, 0] == 0


def test_a_harm_has_the_p_of_a_sign_test():
    faults = np.array([[1, 0, 0, 0, 0, 1], [0, 1, 1, 1, 1, 1]], bool)
    assert harm_in(faults, "").p == pytest.approx(6 / 32)
    assert harm_in(faults[::-1], "") is harm_in(faults[[0, 0]], "") is None


def test_ignoring_a_test_steadies_held_out_answers_as_the_saved_model_confirms(run, tiny, tmp_path):
    asked = ("--ignore", "corners", "--tests", "mirror")
    record = json.loads(run("edit", tiny, *asked, "--out", tmp_path / "new", "--json").out)
    corners, mirror = record["tests"]
    assert (corners["test"], mirror["test"]) == ("corners", "mirror")
    assert corners["changed"]["after"] < corners["changed"]["before"]
    edited = Workspace(tmp_path / "new")
    assert "refitted to ignore these tests: corners" in edited.manifest.model.note
    for workspace, when in ((tiny, "before"), (edited, "after")):
        photos, images = AlteredPhotos(workspace), workspace.images.scored
        assert photos.plan(TESTS["corners"], images) == []
        outcome = photos.outcome(photos.embedded(TESTS["corners"], images))
        assert outcome.changed.right == corners["changed"][when]
        assert outcome.accuracy(outcome.after).right == corners["accuracy"][when]["right"]
    assert run("edit", tiny, *asked).out.startswith(record["findings"][0])

    again = explorer.open_workspace(edited.folder).edit(remove=1, ignore=ImageOps.flip, tests=[])
    assert (again["removed"], again["ignored"], again["workspace"]) == (["1"], ["flip"], None)
    assert [each["test"] for each in again["tests"]] == ["flip"]


def test_a_report_leads_with_a_test_that_got_worse(tiny):
    photos, images, test = AlteredPhotos(tiny), tiny.images.scored, TESTS["corners"]
    plain = tiny.embeddings.pooled(images)
    moved = (photos.embedded(test, images).pooled - plain).mean(axis=0)
    # This head reads a direction that only the altered photos have, as a vote for a rare answer.
    unseen = moved - moved @ np.linalg.pinv(plain) @ plain
    weight = tiny.head.weight.copy()
    weight[0] += 100 * unseen / (unseen @ moved)
    edit = Edit(tiny, ignored=[test])
    vars(edit)["head"] = Head(weight, tiny.head.bias)
    report = report_on(edit, [test])
    assert not report.changed
    assert findings(edit, report)[0].startswith("Worse")
    assert "with black corners painted on" in findings(edit, report)[0]


def test_an_edit_that_makes_no_sense_is_refused(run, tiny):
    assert "give --remove ID,ID or --ignore TEST" in run("edit", tiny, status=2).err
    assert "no test 'ruler'" in run("edit", tiny, "--ignore", "ruler", status=2).err
    assert "needs masks" in run("edit", tiny, "--ignore", "only-object", status=2).err
    with pytest.raises(explorer.UserError, match="overlook the object itself"):
        Edit(tiny, ignored=[TESTS["no-object"]])
