"""Class names as people keep them, and telling a slip from another class."""

from types import SimpleNamespace

import numpy as np
import pytest

from explorer.data.image_set import ImageSet
from explorer.errors import UserError
from explorer.models.inspection.anatomy import RESNET
from explorer.models.loading.class_names import read_class_names
from explorer.models.loading.output_names import match_outputs, near_misses, without_line_numbers
from explorer.storage.store import Store
from explorer.workspace.building.head_plan import HeadPlan


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "\ufeffdog \r\n\r\nsea lion\r\ncat\r\n"),
        ("a.txt", "0 dog\n1 sea lion\n2 cat"),
        ("a.txt", "1. dog\n2. sea lion\n3. cat"),
        ("a.txt", "01\tdog\n02\tsea_lion\n03\tcat"),
        ("a,b.csv", "id,name\n0,dog\n1,sea lion\n2,cat"),
        ("a.txt", "n02084071 dog, hound\nn02077923 sea lion\nn02121620 true cat, cat"),
        ("a.txt", "['dog', 'sea lion', 'cat']"),
        ("a.json", '["dog", "sea lion", "cat"]'),
        ("a.json", '{"cat": 2, "dog": 0, "sea lion": 1}'),
        ("config.json", '{"id2label": {"2": "cat", "0": "dog", "1": "sea lion"}}'),
    ],
)
def test_class_names_in_any_usual_form_match_the_same_outputs(tmp_path, name, text):
    (tmp_path / name).write_text(text, "utf-8")
    aliases = without_line_numbers([[each] for each in read_class_names(str(tmp_path / name))])
    assert match_outputs(["cat", "dog", "sea_lion"], aliases) == {"cat": 2, "dog": 0, "sea_lion": 1}


@pytest.mark.parametrize(("name", "text"), [("a.txt", "\n"), ("a.json", '{"a": 0, "b": 2}')])
def test_a_file_that_names_no_outputs_is_refused(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=name):
        read_class_names(str(tmp_path / name))


def test_signs_keep_outputs_apart():
    assert match_outputs(["1", "-1"], [["-1"], ["1"]]) == {"1": 1, "-1": 0}


@pytest.mark.parametrize(
    ("names", "near"),
    [
        ("dalmation,flamingo,cat", {"dalmatian": "dalmation"}),
        ("dalmatian,flamingo,cta", {"cat": "cta"}),
        ("dalmatian,2 flamingo,cat", {"flamingo": "2 flamingo"}),
        ("dalmatians,flamingo,kitten", {"dalmatian": "dalmatians"}),
        ("dalmatian,flamingo,zebra", {}),
        ("bus,plane,car", {}),
    ],
)
def test_a_slip_is_told_from_another_class(names, near):
    classes, aliases = ["cat", "dalmatian", "flamingo"], [[name] for name in names.split(",")]
    assert near_misses(classes, aliases, match_outputs(classes, aliases)) == near


def test_among_a_thousand_names_short_words_are_no_slips():
    aliases = [["cab"], ["hog"], ["dalmatian"], *([f"n{number}"] for number in range(997))]
    assert near_misses(["cat", "dog"], aliases, {}) == {}
    assert near_misses(["dalmation"], aliases, {}) == {"dalmation": "dalmatian"}


def plan(folder, names, classes, asked=None, task="classes"):
    layer = {"weight": np.zeros((len(names), 2)), "bias": np.zeros(len(names))}
    Store(folder).write_arrays("head", layer, {"aliases": [[name] for name in names]})
    backbone = SimpleNamespace(
        head_file="head", architecture="resnet18", has_head=True, is_users=False, anatomy=RESNET
    )
    return HeadPlan(Store(folder), backbone, ImageSet(classes, [], [], [], task=task), asked)


def test_a_general_classifier_has_no_near_misses_among_attributes(tmp_path):
    names = ["spot", "wing", *(f"n{number}" for number in range(998))]
    assert not plan(tmp_path, names, ["Spots", "Wings"], task="attributes").keeps_own


def test_labels_that_number_the_outputs_are_followed_only_when_asked(tmp_path):
    with pytest.raises(UserError, match=r"'1' in the data is 'dog' in the model.* --head own"):
        plan(tmp_path, ["dog", "cat"], ["1", "2"])
    assert plan(tmp_path, ["dog", "cat"], ["1", "2"], "own").matches == {"1": 0, "2": 1}
