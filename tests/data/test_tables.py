"""Label files as public data sets have them."""

import pandas as pd
import pytest

from explorer.data.labels.listing import Reading
from explorer.data.labels.reading import read_table_file
from explorer.data.labels.spelling import class_names
from explorer.errors import UserError

FILES = [f"train/{number}.jpg" for number in range(1, 5)]


@pytest.fixture
def read(tmp_path):
    def read(text, *arguments, files=FILES, name="labels.csv"):
        for file, content in {**dict(zip(files, files, strict=True)), name: text}.items():
            (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / file).write_text(content, "utf-8")
        return read_table_file(tmp_path / name, Reading(*arguments))

    return read


def column(header, cells):
    return "\n".join([header, *(f"{n + 1}.jpg,{cell}" for n, cell in enumerate(cells))])


@pytest.mark.parametrize(
    "text",
    [
        "id,label\n1,0\n2,1\n3,0\n4,1",
        ",id,label\n1,1,0\n2,2,1\n3,3,0\n4,4,1",
        "lesion,image_id,dx,age,dataset\nL,1,0,80,vienna\nL,2,1,,vienna\nM,3,0,5,x\nN,4,1,5,x",
        "image,label\ntrain/1,0\n2.jpg,1\n3,0\n4.JPG,1",
        "train/1.jpg 0\ntrain/2.jpg 1\ntrain/3.jpg 0\ntrain/4.jpg  1 \n",
        "file   label\n1 0\n2 1\n3 0\n4 1",
    ],
)
def test_ids_and_lists_name_the_same_images(read, text):
    listing = read(text)
    assert [(e.name, e.label) for e in listing.entries] == list(zip(FILES, "0101", strict=True))
    assert (listing.skipped, {entry.split for entry in listing.entries}) == ({}, {""})


def test_spaces_in_the_paths_and_labels_of_a_list(read):
    listing = read("my pets/a b.jpg sea lion\nc.jpg seal", files=["my pets/a b.jpg", "c.jpg"])
    assert [(e.name, e.label) for e in listing.entries] == [
        ("my pets/a b.jpg", "sea lion"),
        ("c.jpg", "seal"),
    ]


def test_an_id_without_a_file_is_listed_and_is_no_header(read):
    listing = read("id,breed\n0,pug\n1,pug\n2,chow")
    assert ([e.label for e in listing.entries], list(listing.skipped)) == (
        ["pug", "chow"],
        ["line 2"],
    )


def test_namesakes_are_told_apart_by_their_folders_or_listed(read):
    files = ["train/1.jpg", "test/1.jpg", "cat/2.jpg", "dog/2.jpg", "scan/3.jpg", "mask/3.png"]
    listing = read("id,label\n1,cat\n2,dog\n3,cat", files=files)
    assert [entry.name for entry in listing.entries] == ["train/1.jpg", "dog/2.jpg"]
    assert "mask/3.png or scan/3.jpg" in listing.skipped["3"]


def test_celeba_has_a_count_no_name_for_its_files_and_a_folder_of_its_own(read):
    listing = read("2\nBald Young \n1.jpg -1  1\n2.jpg  1 -1\n", name="Anno/list_attr.txt")
    assert listing.outputs == ["Bald", "Young"]
    assert [(e.name, e.values) for e in listing.entries] == [
        ("../train/1.jpg", (0, 1)),
        ("../train/2.jpg", (1, 0)),
    ]


def test_chexpert_leaves_blank_and_uncertain_values_unknown(read):
    rows = ["Male,68,1.0,", "Female,87,-1.0,0.0", "Male,41,,", "Male,20,0.0,uncertain"]
    listing = read(column("Path,Sex,Age,Edema,Fracture", rows))
    assert listing.outputs == ["Edema", "Fracture"]
    assert [e.values for e in listing.entries] == [(1, None), (None, 0), (None, None), (0, None)]
    assert "Other columns, which are kept: 'Sex', 'Age'." in listing.notes
    assert "-1 is read as unknown, since 0 is there too." in listing.notes


def test_answers_are_numbers_however_they_are_written(read):
    listing = read(column("file,a,b,c", ["1.0E+00,0,１", "0.000,1,+1"]))
    assert [entry.values for entry in listing.entries] == [(1, 0, 1), (0, 1, 1)]


def test_one_blank_amount_loses_no_row(read):
    listing = read(column("file,age,weight", ["1.5,", "2,3", ","]), "regression")
    assert [entry.values for entry in listing.entries] == [(1.5, None), (2, 3)]
    assert list(listing.skipped) == ["train/3.jpg"]


def test_one_hot_columns_can_be_classes(read):
    listing = read(column("image,MEL,NV", ["1.0,0.0", "0.0,1.0"]), "classes")
    assert [entry.label for entry in listing.entries] == ["MEL", "NV"]


@pytest.mark.parametrize("labels", [["-1", "0", "1"], ["+", "-"], ["AS", "EU", "NA"]])
def test_signs_and_codes_are_classes(read, labels):
    assert class_names(read(column("file,label", labels)).entries) == labels


@pytest.mark.parametrize(
    ("name", "cells", "parts"),
    [
        ("partition", "0 0 1 2", "train train validation test"),
        ("split", "1.0 1.0 0.0 1.0", "train train test train"),
        ("is_training_image", "0 1 0 0", "test train test test"),
        ("Usage", "Training PublicTest Training Training", "train test train train"),
        ("dataset", "train valid test train", "train validation test train"),
        ("group", "train val train train", "train validation train train"),
        ("dataset", "1 2 1 2", ""),
        ("set", "day night day test_rig", ""),
        ("split", "0 1 2 3", ""),
    ],
)
def test_a_column_is_a_split_only_if_its_values_say_so(read, name, cells, parts):
    listing = read(column(f"file,label,{name}", [f"cat,{cell}" for cell in cells.split()]))
    assert " ".join(entry.split for entry in listing.entries).strip() == parts


def test_a_mistyped_split_is_refused(read):
    with pytest.raises(UserError, match=r"Line 4 .* 'tset'"):
        read(column("file,label,set", ["a,train", "b,test", "a,tset"]))


def test_json_lines_and_parquet_are_read(read, tmp_path):
    lines = '{"file_name": "1.jpg", "label": "007"}\n{"file_name": "2.jpg", "label": "b"}'
    listing = read(lines, name="metadata.jsonl")
    assert [entry.label for entry in listing.entries] == ["007", "b"]
    pd.DataFrame({"file": ["1.jpg", "2.jpg"], "label": ["007", "b"]}).to_parquet(
        tmp_path / "t.parquet"
    )
    assert read_table_file(tmp_path / "t.parquet").entries == listing.entries
