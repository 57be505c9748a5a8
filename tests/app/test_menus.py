"""The order of the method menus."""

import re

import numpy as np

import explorer
from explorer.methods.registry import METHODS


def test_four_methods_and_ones_own_come_first_and_none_is_lost(look, tiny):
    concepts = {"concept_vectors": np.ones((2, tiny.head.weight.shape[1]))}
    explorer.open_workspace(tiny.folder).import_concepts("mine", concepts, "linear")
    menu = re.search('<select aria-label="Method".*?</select>', look("concepts"), re.DOTALL)[0]
    first, more = (re.findall('<option value="(.*?)"', part) for part in menu.split("<optgroup"))
    assert first == ["pursuit", "craft", "ice", "sae", "mine"]
    assert sorted(first[:4] + more) == sorted(method.name for method in METHODS)
