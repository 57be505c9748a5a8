"""Comparing today's answers and files with the release's."""

import hashlib
import json
import re

import numpy as np
import pytest

# Room for another processor's sums: of stored numbers, and of a pass through the network.
STORED, EMBEDDED = 1e-5, 1e-3
_KEY = re.compile(r"[0-9a-f]{12}")


def assert_holds(today, released, tolerance=STORED, at=""):
    """Every released key is there with its value. New keys are allowed."""
    if isinstance(released, dict):
        assert released.keys() <= today.keys(), f"{at} lost {released.keys() - today.keys()}"
        for key, value in released.items():
            assert_holds(today[key], value, tolerance, f"{at}/{key}")
    elif isinstance(released, list) and np.array(released, dtype=object).ndim > 1:
        np.testing.assert_allclose(today, released, tolerance, tolerance, err_msg=at)
    elif isinstance(released, list):
        assert len(today) == len(released), at
        for place, value in enumerate(released):
            assert_holds(today[place], value, tolerance, f"{at}/{place}")
    elif isinstance(released, float):
        assert today == pytest.approx(released, rel=tolerance, abs=tolerance), at
    else:
        assert today == released, at


def stored_files(folder):
    """Returns each array file's hash, and what each JSON file says."""
    arrays = {
        path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in folder.rglob("*.safetensors")
    }
    # scan.json holds the photos' times, which unpacking changes.
    paths = [path for path in folder.rglob("*.json") if path.name != "scan.json"]
    return arrays | {p.relative_to(folder).as_posix(): json.loads(p.read_bytes()) for p in paths}


def assert_nothing_remade(folder, before):
    """Every file is as it was, and none has a twin under another key."""
    after = stored_files(folder)
    assert_holds(after, before, tolerance=0)
    kinds = {_KEY.sub("", name) for name in before}
    assert not [name for name in after.keys() - before.keys() if _KEY.sub("", name) in kinds]
