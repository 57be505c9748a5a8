"""Folders as public data sets and people lay them out."""

import pytest

from explorer.data.labels.listing import Entry, Listing
from explorer.data.labels.reading import read_folder
from explorer.data.labels.spelling import class_names, merged_spellings
from explorer.data.labels.summary import describe_copies, describe_leak
from explorer.data.splits.split import split_listing, untrained_classes


def read(root, *folders):
    """The label and part of the images in each folder that is used, and what is skipped."""
    for folder in folders:
        (root / folder).mkdir(parents=True, exist_ok=True)
        for number in range(3):
            (root / folder / f"{number}.jpg").touch()
    listing = read_folder(root)
    return {e.name.rpartition("/")[0]: (e.label, e.split) for e in listing.entries}, listing.skipped


@pytest.mark.parametrize(
    ("train", "test", "strays"),
    [
        ("train/{}", "test/{}", ["unsorted"]),
        ("Training/{}", "Testing/{}", ["extra/cat", "extra/owl"]),
        ("seg_train/seg_train/{}", "seg_test/seg_test/{}", ["seg_pred/seg_pred"]),
        ("training_set/{}", "TestData/{}", []),
        ("cars_train/{}", "cars_test/{}", []),
        ("1-train2017/{}", "2-test2017/{}", []),
        ("trainset/{}", "public test/{}", []),
        ("archive/data/train/{}", "archive/data/test/{}", ["samples"]),
        ("data/train/{}", "data/test/{}", [f"raw/{letter}" for letter in "abcde"]),
        ("xray/train/{}", "xray/test/{}", ["xray/xray/train/cat", "xray/xray/test/cat"]),
        ("train/{}/images", "test/{}", ["val/images"]),
        ("train/{}", "test/{}", ["val/unknown"]),
        ("train/{}", "test/{}", ["val"]),
        ("{}/train", "{}/test", []),
    ],
)
def test_split_folders_never_become_classes(tmp_path, train, test, strays):
    right = {
        pattern.format(label): (label, part)
        for pattern, part in ((train, "train"), (test, "test"))
        for label in ("cat", "dog")
    }
    found, skipped = read(tmp_path, *right, *strays)
    assert found == right
    assert all(any(f"{stray}/".startswith(name) for name in skipped) for stray in strays)


@pytest.mark.parametrize(
    "folders",
    [
        ["train", "car", "bus"],
        ["bullet_train", "test_tube"],
        ["valid", "invalid"],
        ["train/steam", "train/electric", "car/van", "car/taxi", "bus/red"],
    ],
)
def test_classes_may_sound_like_parts_of_a_split(tmp_path, folders):
    assert read(tmp_path, *folders)[0] == {name: (name.split("/")[0], "") for name in folders}


def test_a_lone_training_folder_beside_a_stray_one(tmp_path):
    found, skipped = read(tmp_path, "train/cat", "train/dog", "to sort")
    assert found == {"train/cat": ("cat", "train"), "train/dog": ("dog", "train")}
    assert list(skipped) == ["to sort/"]


def test_a_split_of_unlabelled_photos_has_no_class_called_images(tmp_path):
    found, _ = read(tmp_path, "train/images", "val/images")
    assert found == {"train/images": ("", "train"), "val/images": ("", "validation")}


def test_a_link_never_replaces_a_class(tmp_path):
    root = tmp_path / "photos"
    read(root, "cat", "dog", "../elsewhere")
    for name, target in (("best", "cat"), ("cat/friends", "dog"), ("owl", "../elsewhere")):
        (root / name).symlink_to(root / target)
    (root / "above").symlink_to(tmp_path)
    found, skipped = read(root)
    assert found == {name: (name, "") for name in ("cat", "dog", "owl")}
    assert set(skipped) == {"best/", "cat/friends/"}


def test_a_split_may_be_built_of_links(tmp_path):
    read(tmp_path, "raw/cat", "raw/dog", "test/cat", "test/dog")
    (tmp_path / "train").symlink_to(tmp_path / "raw")
    assert set(read(tmp_path)[0]) == {"train/cat", "train/dog", "test/cat", "test/dog"}


def test_distinct_labels_stay_distinct_and_merged_spellings_are_reported():
    distinct = ["-1", "1", "+", "-", "C", "C++", "c", "1.5", "15", "1-5", "A+", "A-", "A", "_"]
    distinct += ["grade -1", "grade 1", "x²", "x2"]
    entries = [Entry("", label) for label in distinct]
    assert sorted(class_names(entries)) == sorted(distinct)
    assert merged_spellings(entries) == []
    alike = ["Sea lion", "sea_lion", "SEA-LION"]
    assert merged_spellings(Entry("", label) for label in [*alike, "seal"]) == [alike]


def split(entries, digests, originals=None):
    listing = Listing(None, entries)
    return split_listing(listing, digests, class_names(entries), originals=originals)


def test_a_class_that_is_only_in_the_test_part_is_never_trained_on():
    given = [("a", "train"), ("b", "train"), ("a", "test"), ("b", "test"), ("c", "test")]
    entries = [Entry(f"{c}{part}{n}", c, split=part) for c, part in given for n in range(5)]
    images = split(entries, {entry.name: entry.name for entry in entries})
    assert {images.names[n] for n in images.held_out} == {
        e.name for e in entries if e.split == "test"
    }
    assert untrained_classes(entries, images.classes) == ["c"]


def test_copies_stay_on_one_side_of_our_split_even_across_classes():
    entries = [Entry(f"{c}/{n}-{copy}", c) for c in "ab" for n in range(7) for copy in range(3)]
    photo = {entry.name: entry.name[:3].replace("b/6", "a/0") for entry in entries}
    resaved = {name: f"z{photo[name]}" for name in photo if name.endswith("2")}
    originals = {digest: digest[1:] for digest in resaved.values()}
    images = split(entries, photo | resaved, originals)
    sides = {(photo[name], n in images.held_out) for n, name in enumerate(images.names)}
    assert len(sides) == len(set(photo.values()))
    assert len(images.held_out) == 9
    assert describe_leak(images) == ""
    assert "different labels" in describe_copies(images, originals)[1]


def test_copies_across_a_given_split_are_not_scored():
    parts = ("train", "test")
    entries = [Entry(f"{p}/{c}{n}", c, split=p) for p in parts for c in "ab" for n in range(4)]
    images = split(entries, {e.name: e.name if "3" in e.name else e.name[-2:] for e in entries})
    assert "6 of 8, such as test/a0" in describe_leak(images)
    assert [images.names[image] for image in images.scored] == ["test/a3", "test/b3"]
