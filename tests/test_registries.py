import json
from dataclasses import replace

import numpy as np
import pytest

import explorer
from explorer.app.fragments.context import PageContext
from explorer.app.fragments.page_record import draw_fragment
from explorer.cli.ship import SCORED_KS, shipped_names
from explorer.concepts.projections import PROJECTIONS, load_projection
from explorer.data.output_types import OUTPUT_TYPES, output_type_named
from explorer.errors import UserError
from explorer.measures.metrics import METRICS, Metric
from explorer.methods.ice import ICE
from explorer.methods.own.plugins import REGISTERED
from explorer.methods.spec import BankSpec
from explorer.workspace.building.shipping import SHIPPED
from explorer.workspace.workspace import Workspace


def test_an_unknown_projection_is_an_error_and_not_a_linear_one():
    with pytest.raises(UserError, match="no projection 'gated'"):
        load_projection("gated", {})


@pytest.mark.parametrize("name", PROJECTIONS)
def test_a_projection_is_rebuilt_from_its_own_parameters(name):
    given = {"ridge": 2.0, "encoder": np.eye(3), "encoder_bias": np.ones(3), "active": 2}
    given |= {"vectors": np.eye(3)[None], "threshold": np.ones(3)}
    projection = load_projection(name, {key: np.array(value) for key, value in given.items()})
    assert projection.name == name
    for key, value in (
        load_projection(name, projection.parameters() | {"vectors": given["vectors"]})
        .parameters()
        .items()
    ):
        np.testing.assert_array_equal(value, given[key])


def test_each_output_type_reads_the_same_logits_in_its_own_way():
    logits, names = np.log([3, 1 / 3, 2]), ["a", "b", "c"]
    classes, attributes, amounts = OUTPUT_TYPES.values()
    assert classes.answer(names, logits) == "a"
    assert classes.confidence(logits) == pytest.approx(9 / 16)
    assert attributes.answer(names, logits) == ["a", "c"]
    assert attributes.confidence(logits) == pytest.approx(2 / 3)
    assert amounts.answer_text(names, logits) == "a 1.1, b -1.1, c 0.693"
    with pytest.raises(UserError, match="no task 'ranking'"):
        output_type_named("ranking")


@pytest.fixture
def added_metric(monkeypatch):
    def largest_gap(model, surrogate):
        return np.abs(model - surrogate).max(axis=-1)

    worst = Metric(
        title="Worst gap", decimals=2, meaning="", measure=largest_gap, tasks=["classes"]
    )
    monkeypatch.setitem(METRICS, "worst", worst)


def test_adding_a_metric_leaves_every_shipped_score_in_use(caltech, added_metric):
    names = [name for name in shipped_names(caltech) if name.startswith("scores/")]
    assert sorted(names) == SHIPPED.names("scores/*")
    assert caltech.scores.scored_ks(BankSpec(ICE)) == list(SCORED_KS[ICE])
    assert {"emd", "worst"} & set(caltech.scores.summary(BankSpec(ICE, 7)).metrics) == {"emd"}


def test_a_metric_and_a_method_each_take_one_registration(run, tiny, added_metric, monkeypatch):
    monkeypatch.setitem(REGISTERED, "again", replace(ICE, name="again", title="ICE again"))
    asked = ("--methods", "again,bias-only", "--against", "again")
    again, nothing = json.loads(run("benchmark", tiny, *asked, "--json").out)["rows"]
    assert again["mae"] < again["worst"]
    assert nothing["worst_difference"] == pytest.approx(nothing["worst"] - again["worst"], abs=1e-4)
    assert "Worst gap" in run("benchmark", tiny, *asked, "--latex").out
    assert "worst" in explorer.open_workspace(tiny.folder).errors("again")
    page = draw_fragment(PageContext(workspace=Workspace(tiny.folder)), "benchmark", {}).html
    assert "Worst gap" in page
    assert "ICE again" in page
