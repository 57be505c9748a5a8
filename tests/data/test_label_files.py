"""A data set's own labels and split are used, or the build stops and names their file."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

from explorer.errors import UserError

LATER = range(5, 7)


def stems(names):
    return [Path(name).stem for name in names]


def test_food_101_has_lists_of_paths_and_the_same_again_as_json(lay):
    train, test = lay.photos("images/{c}/{n}.jpg"), lay.photos("images/{c}/{n}.jpg", numbers=LATER)
    for part, names in {"train": train, "test": test}.items():
        lay.write(f"meta/{part}.txt", *(name[7:-4] for name in names))
        lay.write(f"meta/{part}.json", json.dumps({"all": [name[7:-4] for name in names]}))
    lay.write("meta/classes.txt", "cat", "dog")
    lay.write("README.txt", "Photos are named like this:", "cat/1.jpg", "Have", "fun")
    assert (lay.labels(), lay.held_out()) == (train | test, set(test))
    assert set(lay.read().listing.skipped) == {
        *("meta/train.json", "meta/test.json", "meta/classes.txt", "README.txt")
    }
    assert lay.labels("meta/train.txt") == {f"../{name}": c for name, c in train.items()}
    assert lay.read(labels="folders").images.held_out_chosen_here


def test_a_list_within_trainval_is_held_out_and_clashing_lists_are_refused(lay):
    names = list(lay.photos("{c}/{c}{n}.jpg"))
    lay.write("trainval.txt", *stems(names))
    lay.write("val.txt", *stems(names[::4]))
    assert lay.held_out() == set(names[::4])
    lay.write("trainval.txt", *stems(names[1:]))
    with pytest.raises(UserError, match=r"trainval\.txt and val\.txt put dog/dog1\.jpg"):
        lay.read()
    lay.path("val.txt").unlink()
    with pytest.raises(UserError, match=r"trainval\.txt .* nothing says what cat/cat1\.jpg"):
        lay.read()


@pytest.mark.parametrize("suffix", [".jpg", ""])
def test_a_table_for_each_split_beside_its_folder(lay, suffix):
    parts = {p: lay.photos(p + "/{n}.jpg", ["x"], range(1, 9)) for p in ("train", "test")}
    right = {}
    for part, classes in {"train": "ab", "test": "ba"}.items():
        right |= {name: classes[n % 2] for n, name in enumerate(parts[part])}
        rows = (f"{Path(name).stem}{suffix},{right[name]}" for name in parts[part])
        lay.write(f"{part}.csv", "id,label", *rows)
    lay.write("sample_submission.csv", "id,label", *(f"{n}{suffix},0.5" for n in range(1, 9)))
    assert (lay.labels(), lay.held_out()) == (right, set(parts["test"]))


def test_a_competitions_unlabelled_test_photos_are_listed_and_left_out(lay):
    train, test = lay.photos("train/{c}{n}.jpg"), lay.photos("test/t{n}.jpg", ["x"])
    lay.write("train.csv", "image,label,site", *(f"{n[6:]},{c},leg" for n, c in train.items()))
    lay.write("test.csv", "image,site", *(f"{name[5:]},arm" for name in test))
    assert lay.labels() == train
    assert set(test) <= set(lay.read().listing.skipped)


def test_isic_has_one_table_of_labels_and_another_of_lesions(lay):
    names = lay.photos("ISIC_Training_Input/ISIC_{c}{n}.jpg", "01")
    rows = [f"{Path(name).stem},{c}.0,{1 - int(c)}.0" for name, c in names.items()]
    lay.write("ISIC_Training_GroundTruth.csv", "image,MEL,NV", *rows)
    rows = [f"{stem},{30 + n},L{n // 2}" for n, stem in enumerate(stems(names))]
    lay.write("ISIC_Training_Metadata.csv", "image,age,lesion_id", *rows)
    images = lay.read(task="classes").images
    first = images.index["ISIC_Training_Input/ISIC_01.jpg"]
    assert (images.label_of(first), images.columns["age"][first]) == ("NV", "30")
    assert len(set(images.groups)) == 4


def test_numbered_heaps_of_photos_are_no_classes_beside_a_table(lay):
    names = list(lay.photos("HAM_images_part_{c}/i{c}{n}.jpg", "12"))
    lay.write(
        "meta.csv", "image_id,dx", *(f"{s},{'ab'[n % 2]}" for n, s in enumerate(stems(names)))
    )
    assert set(lay.labels().values()) == {"a", "b"}


def test_a_table_beside_class_folders_gives_its_split_but_may_not_contradict_them(lay):
    names = lay.photos("{c}/{n}.jpg")
    rows = [f"{n},{c.upper()},{'test' if '4' in n else 'train'}" for n, c in names.items()]
    lay.write("birds.csv", "path,label,data set", *rows)
    assert (lay.labels(), lay.held_out()) == (names, {"cat/4.jpg", "dog/4.jpg"})
    lay.write("birds.csv", "path,label,data set", "cat/1.jpg,dog,train", *rows[1:])
    with pytest.raises(UserError, match=r"birds\.csv labels photos such as cat/1\.jpg differently"):
        lay.read()
    assert lay.labels(columns=["label"])["cat/1.jpg"] == "dog"


def test_tiny_imagenet_labels_its_validation_photos_in_a_list(lay):
    train = lay.photos("train/{c}/images/{c}_{n}.JPEG", ["n01", "n02"])
    val = lay.photos("val/images/val_{c}{n}.JPEG", ["n01", "n02"])
    lay.write("val/val_annotations.txt", *(f"{n[11:]}\t{c}\t0\t3\t9\t9" for n, c in val.items()))
    lay.write("train/n01/n01_boxes.txt", *(f"n01_{n}.JPEG\t0\t{n}\t9\t9" for n in range(1, 5)))
    assert (lay.labels(), lay.held_out()) == (train | val, set(val))


def test_celeba_has_its_partition_beside_its_attributes(lay):
    names = [name[4:] for name in lay.photos("img/00{n}.jpg", ["x"], range(1, 9))]
    lay.write("list_attr.txt", "8", "Bald Young", *(f"{name} 1 -1" for name in names))
    lay.write("list_eval_partition.txt", *map(" ".join, zip(names, "00000122", strict=True)))
    for data in ("", "list_attr.txt"):
        assert lay.held_out(data) == {"img/007.jpg", "img/008.jpg"}


def test_a_tables_photos_take_the_split_of_their_folders(lay):
    train, test = lay.photos("x/train/{c}{n}.jpg"), lay.photos("x/test/{c}{n}.jpg", numbers=LATER)
    lay.write("labels.csv", "file,label", *map(",".join, (train | test).items()))
    assert lay.held_out("labels.csv") == set(test)


def test_oxford_pets_has_comments_masks_and_classes_in_its_names(lay):
    train, test = lay.photos("images/{c}_{n}.jpg"), lay.photos("images/{c}_{n}.jpg", numbers=LATER)
    lay.masks("annotations/trimaps/{c}_{n}.png", numbers=range(1, 7), levels=(2, 1))
    comments = ["#Image CLASS-ID SPECIES BREED ID", "#ID: 1:37 Class ids", "# SPECIES: 1 or 2"]
    for title, names in {"list": train | test, "trainval": train, "test": test}.items():
        rows = [f"{Path(name).stem} {2 + (c == 'dog')} 1 7" for name, c in names.items()]
        lay.write(f"annotations/{title}.txt", *(comments if title == "list" else ()), *rows)
    for data in ("", "annotations/list.txt"):
        with pytest.raises(UserError, match=r"'column 2'.*list\.txt.*--columns"):
            lay.read(data)
    chosen = {"columns": ["2"], "task": "classes"}
    assert set(lay.labels("annotations/list.txt", **chosen).values()) == {"2", "3"}
    assert lay.held_out("annotations/list.txt", **chosen) == {f"../{name}" for name in test}
    assert (lay.labels(labels="names"), lay.held_out(labels="names")) == (train | test, set(test))


def test_classes_in_file_names_are_asked_about_and_a_cameras_names_are_not(lay):
    names = lay.photos("train/{c}.{n}.jpg")
    with pytest.raises(UserError, match=r"file names .*\(cat, dog\).*--labels names"):
        lay.read("train")
    assert lay.labels(labels="names") == names
    assert not lay.read(labels="none").images.labelled
    lay.photos("phone/{c}_{n}.jpg", ["IMG", "DSC"])
    assert not lay.read("phone").images.labelled


def cub(lay):
    names = lay.photos("images/{c}/{c}_{n}.jpg")
    lay.write("images.txt", *(f"{n} {name[7:]}" for n, name in enumerate(names, 1)))
    lay.write("train_test_split.txt", *(f"{n} {n % 2}" for n in range(1, 9)))


def voc(lay):
    names = stems(lay.photos("JPEGImages/2007_{c}{n}.jpg", "01"))
    lay.masks("SegmentationClass/2007_{c}{n}.png", "0")
    for name in names:
        lay.write(f"Annotations/{name}.xml", "<annotation/>")
    for part, some in {"train": names[:6], "val": names[6:]}.items():
        lay.write(f"ImageSets/Main/{part}.txt", *some)
        lay.write(f"ImageSets/Main/cat_{part}.txt", *(f"{name} -1" for name in some))


def yolo(lay):
    for part in ("train", "val"):
        for name in stems(lay.photos(f"images/{part}/{part}{{c}}{{n}}.jpg", "01")):
            lay.write(f"labels/{part}/{name}.txt", "0 0.5 0.5 0.1 0.1")


def coco(lay):
    names = lay.photos("val2017/00{c}{n}.jpg", "01")
    images = [{"file_name": Path(name).name} for name in names]
    lay.write("annotations/instances_val2017.json", json.dumps({"images": images}))


def flowers(lay):
    lay.photos("jpg/image_{c}{n}.jpg", "01")
    lay.write("imagelabels.mat", "MATLAB")


def json_split(lay):
    names = list(lay.photos("{c}/{n}.jpg"))
    lay.write("info.json", json.dumps({"train": names[2:], "test": names[:2]}))


def utf_16_list(lay):
    lay.path("test.txt").write_text("\n".join(list(lay.photos("{c}/{n}.jpg"))[::4]), "utf-16")


def ph2(lay):
    lay.photos("all/IMD{n}/IMD{n}_Dermoscopic_Image/IMD{n}.bmp", "x")
    lay.masks("all/IMD{n}/IMD{n}_lesion/IMD{n}_lesion.bmp", "x")
    lay.masks("all/IMD{n}/IMD{n}_roi/IMD{n}_R1_Label4.bmp", "x")


def patients_above_classes(lay):
    lay.photos("1025{n}/{c}/patch.png", "01")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (cub, r"train_test_split\.txt .* may hold the split"),
        (voc, r"Annotations/2007_01\.xml and 7 more .* may hold the labels"),
        (yolo, r"labels/train/train01\.txt .* may hold the labels"),
        (coco, r"instances_val2017\.json .* may hold the labels"),
        (flowers, r"imagelabels\.mat .* may hold the labels"),
        (json_split, r"info\.json .* may hold the split"),
        (utf_16_list, r"test\.txt .*UTF-8"),
        (ph2, "IMD1 each hold one photo"),
        (patients_above_classes, "may be patients and not classes"),
    ],
)
def test_what_cannot_be_used_stops_the_build_until_it_is_passed_over(lay, make, message):
    make(lay)
    with pytest.raises(UserError, match=f"{message}.*--labels"):
        lay.read()
    assert len(lay.read(labels="folders").images.names) in (4, 8, 16)


def test_the_manuals_recipe_makes_the_table_for_a_layout_that_is_refused(lay, monkeypatch):
    cub(lay)
    manual = (Path(__file__).parents[2] / "docs/reference/own-data.md").read_text("utf-8")
    (recipe,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    monkeypatch.chdir(lay.root)
    exec(recipe, {})
    right = {f"images/{c}/{c}_{n}.jpg": c for c in ("cat", "dog") for n in range(1, 5)}
    assert lay.labels("photos.csv") == right
    assert lay.held_out("photos.csv") == set(list(right)[1::2])


def test_classes_that_are_only_in_the_test_folder_cannot_leave_one_to_train_on(lay):
    lay.photos("train/{c}/{n}.png", ["good"])
    lay.photos("test/{c}/{n}.png", ["good", "crack"])
    data = lay.read()
    with pytest.raises(UserError, match=r"Only good .* crack .* test/crack/"):
        data.leave_out(data.untrained)


@pytest.mark.parametrize("titles", [("Train", "Test"), ("First", "Second")])
def test_every_sheet_of_a_workbook_is_used_or_listed(lay, titles):
    sheets = [lay.photos("{c}{n}.jpg"), lay.photos("{c}{n}.jpg", numbers=LATER)]
    with pd.ExcelWriter(lay.path("t.xlsx")) as book:
        pd.DataFrame({"About": ["pets"]}).to_excel(book, sheet_name="Notes")
        for title, rows in zip(titles, sheets, strict=True):
            pd.DataFrame(rows.items(), columns=["file", "kind"]).to_excel(book, sheet_name=title)
    assert lay.labels("t.xlsx") == sheets[0] | sheets[1]
    assert list(lay.read("t.xlsx").listing.skipped) == ["the sheet 'Notes' of t.xlsx"]
    assert lay.read("t.xlsx").images.held_out_chosen_here == ("First" in titles)


@pytest.mark.parametrize(
    "options", [{"columns": ["a", "b"]}, {"columns": ["a", "b"], "task": "classes"}]
)
def test_an_error_never_asks_for_a_flag_that_was_given(lay, options):
    lay.write(
        "t.csv", "file,a,b", *(f"{name},{c},x{c}" for name, c in lay.photos("{c}{n}.jpg").items())
    )
    with pytest.raises(UserError, match="name only one") as refusal:
        lay.read("t.csv", **options)
    assert not any(f"--{name}" in str(refusal.value) for name in options)
