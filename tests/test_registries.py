import numpy as np
import pytest

from explorer.concepts.projections import PROJECTIONS, load_projection
from explorer.data.output_types import OUTPUT_TYPES, output_type_named
from explorer.errors import UserError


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
