"""A method's results do not change unless its revision does, which is what stored keys rely on."""

import numpy as np
import pytest
from methods.golden_fits import BUILT_IN, GOLDENS, fit, golden_file, unfitted_sample

from explorer.methods import craft

RECORD = "run `python tests/methods/golden_fits.py`"
# Shares of an array's length. With another processor's rounding NMF may stop at another pass, which
# moves most fits by up to 0.003, and Pursuit's, with more concepts to a class, by up to 0.015.
TOLERANCE, WIDER = 0.01, {"pursuit": 0.05}


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return unfitted_sample(tmp_path_factory.mktemp("golden"))


def changed_arrays(folder, name):
    today, tolerance = fit(folder, name), WIDER.get(name, TOLERANCE)
    with np.load(golden_file(name)) as golden:
        return [key for key in golden if not is_close(today[key], golden[key], tolerance)]


def is_close(today, golden, tolerance):
    if today.shape != golden.shape:
        return False
    return np.linalg.norm(today - golden) <= tolerance * np.linalg.norm(golden)


def test_every_method_has_one_golden_fit_and_it_is_of_its_revision():
    assert set(GOLDENS.glob("*.npz")) == set(map(golden_file, BUILT_IN)), RECORD


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_method_fits_what_it_did_at_this_revision(sample, name):
    assert not changed_arrays(sample, name), f"if that is meant, raise its revision and {RECORD}"


def test_a_fifth_more_of_crafts_penalty_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(craft, "PENALTY", 1.2 * craft.PENALTY)
    assert changed_arrays(unfitted_sample(tmp_path), "craft")
