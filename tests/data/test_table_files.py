"""The files and frames that tables come in: nothing is lost, and nothing fills the memory."""

import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import Workbook
from support import require

from explorer.api.given_data import given_data
from explorer.data.labels.class_titles import read_titles
from explorer.data.labels.embedded_photos import parquet_with_photos, unpack
from explorer.data.labels.reading import read_table_file
from explorer.errors import UserError

CAPPED = """
import resource, sys
from pathlib import Path
import openpyxl, psutil, pyarrow.parquet
from explorer.data.labels.embedded_photos import parquet_with_photos
from explorer.data.labels.reading import read_table_file
from explorer.errors import UserError
cap = psutil.Process().memory_info().data + 2**29
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
for path in map(Path, sys.argv[1:]):
    try:
        parquet_with_photos(path) or read_table_file(path)
    except UserError as error:
        print(error)
"""


def test_small_files_that_stand_for_huge_tables_are_refused_within_a_memory_cap(tmp_path):
    require(sys.platform == "linux", "the cap needs Linux")
    (book := Workbook()).active.append(["a.png", "cat"])
    book.active["XFD1048576"] = "x"
    book.save(tmp_path / "far.xlsx")
    million = pa.table({"file": pa.DictionaryArray.from_arrays(np.zeros(10**6, "i1"), ["a.png"])})
    with pq.ParquetWriter(tmp_path / "long.parquet", million.schema) as writer:
        for _ in range(30):
            writer.write_table(million)
    (tmp_path / "wide.csv").write_text("file" + ",x" * 50_000 + "\na.png,cat" * 10**4)
    files = [tmp_path / name for name in ("far.xlsx", "long.parquet", "wide.csv")]
    result = subprocess.run([sys.executable, "-c", CAPPED, *files], capture_output=True, text=True)
    sizes = ("1,048,576 rows of 16,384 columns", "30,000,000 rows", "10,000 rows of 50,001")
    for size, line in zip(sizes, result.stdout.splitlines(), strict=True):
        assert size in line, result.stderr


def test_damaged_and_deeply_nested_files_get_one_sentence(tmp_path):
    pd.DataFrame({"file": [f"{n}.png" for n in range(99)]}).to_parquet(tmp_path / "t.parquet")
    whole = (tmp_path / "t.parquet").read_bytes()
    for damaged in (whole[:-9], whole[:4] + b"\xff" * 200 + whole[204:]):
        (tmp_path / "t.parquet").write_bytes(damaged)
        for read in (parquet_with_photos, read_table_file):
            with pytest.raises(UserError, match=r"t\.parquet cannot be read as a table"):
                read(tmp_path / "t.parquet")
    for name in ("t.json", "t.jsonl", "t.xlsx"):
        (tmp_path / name).write_text('{"a":' * 10**5)
        for read in (read_titles, read_table_file):
            with pytest.raises(UserError, match=name):
                read(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "kind"), [("a.zip", "archive; unpack"), ("a.tar.gz", "archive"), ("a.npz", "arrays")]
)
def test_a_file_that_is_no_table_is_called_what_it_is(lay, name, kind):
    lay.path(name).write_bytes(b"PK\xff")
    for data in (name, ""):
        with pytest.raises(UserError, match=kind):
            lay.read(data)


def read_frame(frame, tmp_path):
    root, text = given_data(frame)
    (tmp_path / "frame.csv").write_text(text)
    listing = read_table_file(tmp_path / "frame.csv", root=root)
    return {entry.name: entry.label for entry in listing.entries}, list(listing.skipped)


def test_no_row_of_a_frame_vanishes(lay, tmp_path):
    names = lay.photos("{c}{n}.png")
    paths = [lay.root / name for name in names]
    paths[1] = paths[1].with_suffix("")
    paths[2] = paths[2].rename(paths[2].with_suffix(""))
    frame = pd.DataFrame({"path": [None, lay.root / "lost", *paths]})
    found, skipped = read_frame(frame.assign(kind=["cat", "owl", *names.values()]), tmp_path)
    assert found == {name.replace("cat3.png", "cat3"): c for name, c in names.items()}
    assert skipped == ["line 2", "line 3"]


@pytest.mark.parametrize("index", ["kind", "path", "label", "unnamed", ["kind", "path"]])
def test_labels_and_paths_may_be_a_frames_index(lay, tmp_path, index):
    names = lay.photos("{c}{n}.png", "01")
    frame = pd.DataFrame({"path": [str(lay.root / name) for name in names]})
    if index == "label":
        frame = frame.assign(label=list(map(int, names.values()))).set_index(index)
    else:
        names = {name: f"kind {c}" for name, c in names.items()}
        frame = frame.assign(kind=list(names.values()))
        frame = (
            frame.set_index("kind").rename_axis(None)
            if index == "unnamed"
            else frame.set_index(index)
        )
    assert read_frame(frame, tmp_path) == (names, [])
    frame.to_parquet(lay.root / "t.parquet")
    assert lay.labels("t.parquet") == names


def test_photos_on_another_drive_keep_their_whole_paths(lay, monkeypatch):
    names = {str(lay.root / name): c for name, c in lay.photos("d/{c}{n}.png").items()}
    lay.write("c/t.csv", "file,label", *map(",".join, names.items()))

    def relpath(path, start):
        if not str(path).startswith(str(start)):
            raise ValueError("path is on mount 'D:', start on mount 'C:'")
        return "."

    monkeypatch.setattr(os.path, "relpath", relpath)
    assert lay.labels("c/t.csv") == names


def hub_file(lay, name, names, with_bytes=True, **columns):
    def cell(path):
        return {"bytes": lay.path(path).read_bytes() if with_bytes else None, "path": path}

    content = {
        title: [cell(pattern.format(path)) for path in names] for title, pattern in columns.items()
    }
    table = pa.table({**content, "label": [int(c == "dog") for c in names.values()]})
    header = {"info": {"features": {"label": {"names": ["cat", "dog"]}}}}
    pq.write_table(
        table.replace_schema_metadata({"huggingface": json.dumps(header)}), lay.path(name)
    )


def test_the_hubs_layout_with_a_column_of_masks(lay):
    for part, numbers in {"train": range(1, 5), "test": [5]}.items():
        names = lay.photos("{c}{n}.png", numbers=numbers)
        lay.masks("m/{c}{n}.png", numbers=numbers)
        hub_file(lay, f"hub/default/{part}/0000.parquet", names, annotation="m/{}", image="{}")
    unpack(parquet_with_photos(lay.root / "hub"), lay.root / "out", "labels.csv")
    images = lay.read("out/labels.csv").images
    assert sorted(images.names[n][-8:] for n in images.held_out) == ["cat5.png", "dog5.png"]
    assert (images.classes, len(set(images.masks))) == (["cat", "dog"], 10)

    hub_file(lay, "hub/small/train-00000-of-00001.parquet", names, image="{}")
    with pytest.raises(UserError, match=r"configurations .*\(default, small\)"):
        parquet_with_photos(lay.root / "hub")


def test_parquet_with_paths_and_no_bytes_is_a_table(lay):
    names = lay.photos("images/{c}{n}.png")
    hub_file(lay, "data/train-00000.parquet", names, with_bytes=False, image="{}")
    assert not parquet_with_photos(lay.root)
    assert lay.labels() == names
    assert lay.labels("data/train-00000.parquet") == {f"../{n}": c for n, c in names.items()}
