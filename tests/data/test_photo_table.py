"""The one table that describes the photos: what it keeps, and that it reads back the same."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import explorer
from explorer.data.labels.photo_table import photos_folder, table_csv
from explorer.data.labels.summary import describe_leak
from explorer.errors import UserError
from explorer.storage.progress import silently
from explorer.storage.store import Store
from explorer.workspace.building.scan import Scan
from explorer.workspace.building.user_images import UserImages
from explorer.workspace.manifest import StoredOptions

COUNT = 40


@pytest.fixture
def frame(tmp_path):
    """Forty photos of ten patients, with several kinds of label."""
    random = np.random.default_rng(0)
    for n in range(COUNT):
        pixels = random.integers(256, size=(8, 8, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(tmp_path / f"{n}.png")
    numbers = np.arange(COUNT)
    return pd.DataFrame(
        {
            "file": [f"{n}.png" for n in numbers],
            "dx": np.resize(["mole", "=cyst", "007"], COUNT),
            "class": np.resize(["first", "second"], COUNT),
            "patient": [f"P-{n // 4}" for n in numbers],
            "mask worn": numbers % 2,
            "split ends": np.resize(["1", "0", ""], COUNT),
            "age": numbers - 3.5,
        }
    )


def read(root, table, **options):
    return UserImages(root, StoredOptions(table, **options), Scan(Store(root / "none"), silently))


@pytest.mark.parametrize(
    "options",
    [
        {"columns": ["dx"]},
        {"columns": ["dx"], "group": "none"},
        {"columns": ["mask worn", "split ends"]},
        {"columns": ["mask worn", "age"], "task": "regression"},
    ],
)
def test_the_written_table_reads_back_to_the_same_images_with_no_options(tmp_path, frame, options):
    frame.to_csv(tmp_path / "theirs.csv")
    first = read(tmp_path, "theirs.csv", **options).images
    (tmp_path / "ours.csv").write_text(table_csv(first, tmp_path))
    assert read(tmp_path, "ours.csv").images == first
    assert first.held_out_chosen_here
    assert first.columns["patient"][first.index["5.png"]] == "P-1"
    assert photos_folder(tmp_path / "ours.csv") == tmp_path.resolve()
    assert photos_folder(tmp_path / "theirs.csv") is None


def test_a_correction_changes_no_side_even_if_it_empties_a_classs_test_part(tmp_path, frame):
    frame.to_csv(tmp_path / "theirs.csv")
    first = read(tmp_path, "theirs.csv", columns=["dx"]).images
    moved = {n: "NA" for n in first.held_out if first.label_of(n) == "mole"}
    (tmp_path / "ours.csv").write_text(table_csv(first, tmp_path, moved))
    again = read(tmp_path, "ours.csv").images
    assert moved
    for n, name in enumerate(first.names):
        assert again.roles[again.index[name]] == first.roles[n]
        assert again.label_of(again.index[name]) == moved.get(n, first.label_of(n))


def test_held_out_images_of_patients_in_training_are_not_scored(tmp_path, frame):
    frame = frame[["file", "dx", "patient"]].assign(split=["train"] * 30 + ["val"] * 10)
    frame.to_csv(tmp_path / "t.csv")
    data = read(tmp_path, "t.csv")
    images = data.images
    assert {images.names[n] for n in images.having("related")} == {"30.png", "31.png"}
    assert len(images.scored) == 8
    assert "1 of them on both sides: p 7" in " ".join(data.describe(images.decoding))
    assert "2 of 10" in describe_leak(images)

    frame.assign(split=["train", "train", "train", "val"] * 10).to_csv(tmp_path / "t.csv")
    with pytest.raises(UserError, match=r"shares its 'patient' .* --group none"):
        read(tmp_path, "t.csv")
    assert len(read(tmp_path, "t.csv", group="none").images.scored) == 10


def test_images_shows_the_users_other_columns(tmp_path, frame):
    frame.assign(ward="007").to_csv(tmp_path / "t.csv")
    built = explorer.build_workspace(
        tmp_path / "w", tmp_path / "t.csv", "tiny", columns=["dx"], methods=["bias-only"]
    )
    row = built.images().set_index("image").loc["6.png"]
    shown = ["class", "class (yours)", "patient", "age", "ward"]
    assert list(row[shown]) == ["mole", "first", "P-1", 2.5, "007"]
