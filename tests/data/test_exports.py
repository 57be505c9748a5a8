"""Labels as other tools export them, and the pixels that a user's own model gets."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image
from support import encoded
from torchvision.datasets import ImageFolder

import explorer
from explorer.data.decoding.photo_files import Decoding, decode_image
from explorer.data.image_set import file_digest
from explorer.data.labels.class_titles import read_titles, titles_for
from explorer.data.labels.listing import Reading
from explorer.data.labels.reading import read_folder, read_table_file
from explorer.data.splits.split import split_listing
from explorer.errors import UserError
from explorer.workspace.workspace import Workspace

TAGS = {
    "a.png": ["Spots", "Blur"],
    "b.png": ["Spots"],
    "c.png": ["Wings", "Blur"],
    "d.png": ["Wings"],
}


@pytest.fixture
def folder(tmp_path):
    for number, name in enumerate(TAGS):
        Image.new("RGB", (8, 8), (60 * number, 0, 0)).save(tmp_path / name)
    return tmp_path


def listed(folder, rows, header="image,finding", **reading):
    (folder / "t.csv").write_text("\n".join([header, *rows]))
    return read_table_file(folder / "t.csv", Reading(**reading))


def tags_of(listing):
    return {
        e.name: {o for o, v in zip(listing.outputs, e.values, strict=True) if v}
        for e in listing.entries
    }


@pytest.mark.parametrize(
    ("write", "task"),
    [
        ("|".join, None),
        (lambda tags: f'"{tags}"', None),
        (" ".join, "attributes"),
        ("; ".join, "attributes"),
    ],
)
def test_several_tags_in_a_cell_are_attributes(folder, write, task):
    listing = listed(folder, [f"{name},{write(tags)}" for name, tags in TAGS.items()], task=task)
    assert listing.task == "attributes"
    assert tags_of(listing) == {name: set(tags) for name, tags in TAGS.items()}


def test_words_that_may_be_tags_are_asked_about_and_two_word_classes_are_not(folder):
    with pytest.raises(UserError, match="--task attributes"):
        listed(folder, [f"{name},{' '.join(tags)}" for name, tags in TAGS.items()])
    names = ("flamingo", "flamingo head", "water lily", "sea horse")
    assert listed(folder, map(",".join, zip(TAGS, names, strict=True))).task == "classes"


def test_one_row_a_tag(folder):
    rows = [f"{name},{tag} here" for name, tags in TAGS.items() for tag in tags]
    assert tags_of(listed(folder, rows, task="attributes"))["a.png"] == {"Spots here", "Blur here"}
    with pytest.raises(UserError, match="--task attributes"):
        listed(folder, rows)


def test_a_foreign_path_is_found_only_by_a_name_that_is_unique(folder):
    rows = [
        "/upload/1/a.png,x",
        r"C:\photos\b.png,y",
        "/one/c.png,x",
        "/two/c.png,y",
        "gone/d.png,x",
    ]
    (folder / "in").mkdir()
    for name in TAGS:
        (folder / name).rename(folder / "in" / name)
    found = [entry.name for entry in listed(folder, rows).entries if (folder / entry.name).exists()]
    assert found == ["in/a.png", "in/b.png"]


def test_a_workbook_reads_like_its_csv(folder):
    frame = pd.DataFrame({"image": list(TAGS), "label": ["007", "NA cat", "007", "dog"]})
    frame.to_excel(folder / "t.xlsx", index=False, startrow=2)
    assert [entry.label for entry in read_table_file(folder / "t.xlsx").entries] == list(
        frame.label
    )


def test_each_splits_own_table_is_read(folder):
    for split, names in {"train": ("a.png", "b.png"), "valid": ("c.png", "d.png")}.items():
        (folder / split).mkdir()
        rows = [
            f"{(folder / n).rename(folder / split / n).name}, {k}, {1 - k}"
            for k, n in enumerate(names)
        ]
        (folder / split / "_classes.csv").write_text("\n".join(["filename, cat, dog", *rows]))
    listing = read_folder(folder, Reading(task="classes"))
    assert [(e.name, e.label, e.split) for e in listing.entries[1:3]] == [
        ("train/b.png", "cat", "train"),
        ("valid/c.png", "dog", "validation"),
    ]


def test_a_patient_stays_on_one_side_and_another_likely_group_is_asked_about(pictures):
    names = sorted(path.relative_to(pictures).as_posix() for path in pictures.glob("*/*"))
    rows = [f"{name},{name.partition('/')[0]},P{number % 11}" for number, name in enumerate(names)]
    listing = listed(pictures, rows, "image,label,Patient ID")
    images = split_listing(
        listing, {n: file_digest(pictures / n) for n in names}, ["boat", "bus", "helicopter"]
    )
    sides = {(names.index(name) % 11, images.split_of(n)) for n, name in enumerate(images.names)}
    assert len(sides) == 11
    assert {side for _, side in sides} >= {"train", "held-out"}
    with pytest.raises(UserError, match="--group slide_id"):
        listed(pictures, rows, "image,label,slide_id")
    assert not listed(pictures, rows, "image,label,slide_id", group="none").entries[0].group


def test_frames_image_folders_and_parquet_build_the_same_classes(pictures, tmp_path):
    paths = sorted(pictures.glob("*/*"))
    names = ["boat", "bus", "helicopter"]
    table = pa.table(
        {
            "image": [{"bytes": p.read_bytes(), "path": p.name} for p in paths],
            "label": [names.index(p.parent.name) for p in paths],
        }
    )
    header = {"huggingface": json.dumps({"info": {"features": {"label": {"names": names}}}})}
    pq.write_table(table.replace_schema_metadata(header), tmp_path / "train.parquet")
    frame = pd.DataFrame({"path": paths, "kind": [p.parent.name for p in paths]})
    for number, data in enumerate((frame, ImageFolder(pictures), tmp_path / "train.parquet")):
        explorer.build_workspace(
            tmp_path / str(number), data, "tiny", methods=["bias-only"], titles={"Bus": "Coach"}
        )
        again = Workspace(explorer.open_workspace(tmp_path / str(number)).folder)
        assert (again.titles, len(again.images.names)) == (["Boat", "Coach", "Helicopter"], 45)
        assert again.class_named("coach") == 1


def test_wordnet_ids_get_their_words_and_no_two_titles_are_alike(tmp_path):
    assert titles_for(["n03445777", "cat"], {}) == {"n03445777": "Golf ball"}
    (tmp_path / "t.csv").write_text("Class;Name\n\na;Crane, a bird\nb;Crane, a bird\n")
    assert titles_for(["a", "b"], read_titles(tmp_path / "t.csv"))["b"] == "Crane, a bird (b)"


def test_as_saved_is_what_pillow_gives_and_a_tiff_of_pages_is_refused():
    pixels = np.random.default_rng(0).integers(0, 256, (6, 9, 4), np.uint8)
    (turn := Image.Exif())[274] = 6
    data = encoded(Image.fromarray(pixels), exif=turn)
    np.testing.assert_array_equal(
        decode_image(data, "a", decoding=Decoding(as_saved=True)), pixels[..., :3]
    )
    assert decode_image(data, "a").size == (6, 9)
    page = Image.new("L", (8, 8))
    with pytest.raises(UserError, match="3 pages"):
        decode_image(encoded(page, "TIFF", save_all=True, append_images=[page] * 2), "a")
    assert decode_image(
        encoded(page, "TIFF", save_all=True, append_images=[page.reduce(2)]), "a"
    ).size == (8, 8)
