"""Related photos stay on one side of the split."""

import re

import numpy as np
import pytest
from PIL import Image

from explorer.errors import UserError


def cut_groups(images, pattern):
    """The groups, as this pattern finds them in the names, that lie on both sides."""
    sides = {
        (re.search(pattern, name)[0], n in images.held_out) for n, name in enumerate(images.names)
    }
    return len(sides) - len({group for group, _ in sides})


@pytest.mark.parametrize(
    ("name", "versions", "group"),
    [
        ("{c}/g{n}_jpg.rf.0123456789abcde{v}.jpg", "abc", ""),
        ("{c}/g{n}{v}.jpg", ["", "_flipped", "_rot90_aug2"], ""),
        ("{c}/g{n}_frame{v}.jpg", "123", ""),
        ("{c}/g{n}/{v}.jpg", "123", ""),
        ("{c}/{v}-patient{n}-g{n}.jpg", "123", ""),
        ("{c}/g{n}_{v}.jpg", "123", "name"),
        ("{c}/{v}g{n}.jpg", "123", r"(g\d)"),
    ],
)
def test_folders_have_groups_too(lay, name, versions, group):
    for version in versions:
        lay.photos(name.replace("{v}", version), numbers=range(5))
    images = lay.read(group=group).images
    assert len(images.held_out) == 6
    for c in ("cat", "dog"):
        held = {
            re.search(r"g\d", images.names[n])[0] for n in images.held_out if c in images.names[n]
        }
        assert len(held) == 1
    free = lay.read(group="none").images
    assert not free.groups
    assert len({re.sub(r"/.*?(g\d).*", r"\1", free.names[n]) for n in free.held_out}) > 2


def test_frames_are_known_by_their_looks_and_a_cameras_numbers_are_no_series(lay):
    random = np.random.default_rng(0)
    for c in ("cat", "dog"):
        for clip in "abcde":
            scene = random.integers(40, 216, size=(4, 4, 3))
            for n in range(4):
                frame = Image.fromarray((scene + random.integers(-9, 9, (4, 4, 3))).astype("uint8"))
                frame.resize((32, 24)).save(lay.path(f"clips/{c}/{clip}_{n}.png"))
    images = lay.read("clips").images
    assert (len(set(images.groups)), cut_groups(images, r".*_")) == (10, 0)
    for camera in ("IMG", "DSC"):
        lay.photos(f"stills/{{c}}/{camera}_{{n}}.jpg")
    assert not lay.read("stills").images.groups


def test_an_augmented_copy_across_a_given_split_is_not_scored(lay):
    lay.photos("train/{c}/{n}_jpg.rf.0123456789.jpg")
    lay.photos("valid/{c}/{n}_jpg.rf.abcdefabcd.jpg", numbers=[4, 5])
    images = lay.read().images
    assert [images.names[n][:11] for n in images.having("related")] == [
        "valid/cat/4",
        "valid/dog/4",
    ]


def test_one_video_a_class_is_said_to_flatter_the_model(lay):
    lay.photos("{c}/{c}_frame{n}.jpg")
    assert "accuracy will be too high" in " ".join(lay.read().listing.notes)


def test_a_group_column_is_taken_unless_it_is_more_like_the_arms_of_a_trial(lay):
    names = lay.photos("{c}{n}.jpg", numbers=range(10))
    lay.write("t.csv", "image,class,group", *(f"{n},{c},{n[3]}" for n, c in names.items()))
    assert cut_groups(lay.read("t.csv").images, r"\d") == 0
    lay.write("t.csv", "image,class,group", *(f"{n},{c},{n[3] > '4'}" for n, c in names.items()))
    assert "--group group" in " ".join(lay.read("t.csv").listing.notes)
    with pytest.raises(UserError, match="choose from group, folder, name"):
        lay.read("t.csv", group="ward")
