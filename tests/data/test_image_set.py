import numpy as np
import pytest

from explorer.data.image_set import split_folders
from explorer.errors import UserError


@pytest.fixture
def root(tmp_path):
    for name, count in (("few", 30), ("many", 100)):
        (tmp_path / name).mkdir()
        for index in range(count):
            (tmp_path / name / f"{index}.JPG").write_text(f"{name}{index}")
        (tmp_path / name / "._0.JPG").touch()
        (tmp_path / name / "Thumbs.db").touch()
    return tmp_path


def test_the_split_is_stratified_and_the_evaluation_set_balanced(root):
    images = split_folders(root, ["few", "many"])
    assert np.bincount(images.labels).tolist() == [30, 100]
    assert np.bincount(images.labels[images.held_out]).tolist() == [6, 20]
    assert np.bincount(images.labels[images.having("evaluation")]).tolist() == [6, 6]
    assert np.bincount(images.labels[images.having("validation")]).tolist() == [2, 6]


def test_the_split_follows_its_seed_and_holds_out_what_it_is_told_to(root):
    splits = [split_folders(root, ["few", "many"], seed, {"many/7.JPG"}) for seed in (0, 0, 1)]
    assert splits[0] == splits[1] != splits[2]
    assert {split.roles[split.index["many/7.JPG"]] for split in splits} == {"evaluation"}


def test_an_empty_class_is_named(root):
    (root / "none").mkdir()
    with pytest.raises(UserError, match="none holds fewer than two"):
        split_folders(root, ["few", "none"])
