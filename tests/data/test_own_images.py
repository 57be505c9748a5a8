"""Folders and tables as people keep them."""

import unicodedata

import numpy as np
import pytest

from explorer.data.labels.listing import Entry, Listing, Reading
from explorer.data.labels.reading import read_folder, read_table_file
from explorer.data.labels.spelling import class_names
from explorer.data.splits.split import split_listing
from explorer.errors import UserError


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def test_clutter_is_ignored_and_everything_else_is_used_or_listed(tmp_path):
    touch(tmp_path, "cat/a.JPG", "cat/deep/er/b.heic", "<b>*dog*/c d.png", "loose.png", "cat/x.svg")
    touch(
        tmp_path, "cat/._a.JPG", "cat/Thumbs.db", "__MACOSX/cat/a.jpg", ".ipynb_checkpoints/a.png"
    )
    (tmp_path / "empty").mkdir()
    (tmp_path / "cat" / "loop").symlink_to(tmp_path)
    listing = read_folder(tmp_path)
    assert {entry.name: entry.label for entry in listing.entries} == {
        "cat/a.JPG": "cat",
        "cat/deep/er/b.heic": "cat",
        "<b>*dog*/c d.png": "<b>*dog*",
    }
    assert set(listing.skipped) == {"loose.png", "cat/x.svg", "empty/"}


def test_split_folders_under_a_wrapper_share_classes_however_they_are_spelt(tmp_path):
    decomposed = unicodedata.normalize("NFD", "CAFÉ")
    touch(tmp_path, "set/Train/café/1.png", f"set/val/{decomposed}/2.png", "set/test/tea/3.png")
    entries = read_folder(tmp_path).entries
    assert sorted(entry.split for entry in entries) == ["test", "train", "validation"]
    assert class_names(entries) == ["café", "tea"]


def split(entries, tmp_path):
    digests = {entry.name: str(hash(entry.name)) for entry in entries}
    return split_listing(Listing(tmp_path, entries), digests, class_names(entries))


def test_a_given_split_is_kept(tmp_path):
    parts = {"train": 6, "validation": 2}
    entries = [
        Entry(f"{c}{p}{i}", c, split=p) for c in "ab" for p in parts for i in range(parts[p])
    ]
    images = split(entries, tmp_path)
    held_out = {images.names[image] for image in images.held_out}
    assert held_out == {entry.name for entry in entries if entry.split == "validation"}


def test_classes_of_one_three_and_sixty_images(tmp_path):
    sizes = {"a": 1, "b": 3, "c": 60}
    images = split([Entry(f"{c}{i}", c) for c in sizes for i in range(sizes[c])], tmp_path)
    assert np.bincount(images.labels[images.held_out]).tolist() == [0, 1, 12]
    assert np.bincount(images.labels[images.having("evaluation")]).tolist() == [0, 1, 12]
    assert np.bincount(images.labels[images.having("train")]).tolist() == [1, 2, 44]


def table(tmp_path, text, *arguments):
    touch(tmp_path, "img/a b.png", "img/é.JPG")
    (tmp_path / "labels.csv").write_bytes(text.encode())
    return read_table_file(tmp_path / "labels.csv", Reading(*arguments))


@pytest.mark.parametrize(
    "text",
    [
        "path,label\nimg/a b.png,cat\nimg/é.JPG,dog\n",
        "\ufeffPets;;\r\n\r\nLabel;Notes;File\r\ncat;a, b;img\\a b.png\r\n;;\r\ndog;;IMG/É.jpg",
        "a b.png\tcat\né.JPG\tdog\n",
        ',path , class\n0, "./img/a b.png", cat\n1,C:\\Users\\me\\img\\é.JPG,dog\n',
    ],
)
def test_tables_saved_in_different_ways_read_alike(tmp_path, text):
    listing = table(tmp_path, text)
    assert listing.entries == [Entry("img/a b.png", "cat"), Entry("img/é.JPG", "dog")]
    assert (listing.task, listing.skipped) == ("classes", {})


def test_attributes_and_amounts_are_told_apart(tmp_path):
    attributes = table(tmp_path, "file,wings,hull\na b.png,Yes,-1\né.JPG,FALSE,1\nlost.png,,1")
    assert (attributes.task, attributes.outputs) == ("attributes", ["wings", "hull"])
    assert [entry.values for entry in attributes.entries] == [(1, 0), (0, 1), (None, 1)]
    amounts = table(tmp_path, "file;age\na b.png;3,5\né.JPG;-2")
    assert (amounts.task, [e.values for e in amounts.entries]) == ("regression", [(3.5,), (-2,)])


@pytest.mark.parametrize(
    ("text", "task", "message"),
    [
        ("file,windows\na.png,3\nb.png,4", None, "--task"),
        ("file,colour,size\na.png,red,big", None, "--columns"),
        ("file;price\na.png;1,234", "regression", "Line 2 .* '1,234'"),
        ("file,age\na.png,3,5", "regression", "Line 2 .* more values"),
        ("file,wings\na.png,maybe" + "\nb.png,yes" * 5, "attributes", "Line 2 .* 'maybe'"),
        ("file,label\na.png,cat\na.png,dog", None, "Line 3 .* differently"),
        ("name,label\nTom,cat", None, "No column"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(tmp_path, text, task, message):
    with pytest.raises(UserError, match=message):
        table(tmp_path, text, task)
