"""What `build` understands of a user's data, and which head it explains."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image
from support import own_model, swapped_profile

import explorer
from explorer.data.datasets.sample import CLASSES
from explorer.workspace.workspace import Workspace

SLIP = [name.replace("helicopter", "helicoptor") for name in CLASSES]


@pytest.fixture
def build(run, pictures, tiny_weights, tmp_path):
    def build(*arguments, names=CLASSES, data=pictures, status=0):
        model = own_model(tiny_weights, names)
        quick = ("--methods", "bias-only")
        return run(
            "build", tmp_path / "own", "--data", data, *model, *quick, *arguments, status=status
        ).err

    return build


def test_what_was_understood_is_said_before_anything_is_embedded(build):
    said = build().partition("Embedding")[0]
    assert "Classes: boat (15), bus (15), helicopter (15)." in said
    assert "Split: 30 train, 6 validation, 9 held out, chosen here." in said
    assert "Head: the model's own." in said
    assert "Preprocessing: " in said
    assert "Copies" not in said


def test_a_near_miss_is_refused_until_a_new_head_is_asked_for(build, run, tmp_path):
    for arguments in ((), ("--head", "own")):
        said = build(*arguments, names=SLIP, status=2)
        assert "'helicopter' in the data is 'helicoptor' in the model" in said
        assert "--head new" in said
    said = build("--head", "new", names=SLIP)
    assert "As asked, a new head was trained on 36 images" in said
    assert "finetuned" not in said
    run("benchmark", tmp_path / "own", "--methods", "bias-only")
    assert "explained as it is" in build()


def test_numbered_folders_keep_the_head_only_when_told_to(build, pictures, tiny, tmp_path):
    for number, name in enumerate(("helicopter", "bus", "boat")):
        (pictures / name).rename(pictures / f"00{number}.{name}")
    assert "add --head own" in build(status=2)
    build("--head", "own")
    np.testing.assert_allclose(Workspace(tmp_path / "own").head.weight, tiny.head.weight[[4, 2, 1]])


def test_python_announces_a_new_head(pictures, tiny_weights, tmp_path, capsys):
    model = {"model": tiny_weights, "architecture": "tiny", "class_names": list("uvwxyz")}
    model["preprocessing"] = "architecture"
    with pytest.raises(explorer.UserError, match=r"no output named 'boat'.* add head='new'"):
        explorer.build_workspace(tmp_path / "own", pictures, **model)
    explorer.build_workspace(tmp_path / "own", pictures, **model, head="new", methods=[])
    assert "Head: a new one. As asked" in capsys.readouterr().err


def test_a_test_folder_of_copies_and_a_class_of_its_own(build, pictures, tiny, tmp_path):
    root = tmp_path / "split"
    shutil.copytree(pictures, root / "train")
    shutil.copytree(tiny.photos.root / "car", root / "test/car")
    shutil.copytree(pictures / "bus", root / "test/bus")
    (root / "test/boat").mkdir()
    for path in (pictures / "boat").iterdir():
        Image.open(path).resize((200, 200)).save(root / f"test/boat/{path.stem}.jpg", quality=90)
    said = build("--methods", "ice,exact", data=root)
    assert "copies of training images: 30 of 48" in said
    assert "Scored, but without training images: car." in said
    images = Workspace(tmp_path / "own").images
    assert {images.roles[n] for n in np.flatnonzero(images.labels == 2)} == {"evaluation"}

    assert "Left out, having no training images: car." in build("--head", "new", data=root)
    workspace = Workspace(tmp_path / "own")
    assert list(workspace.images.classes) == ["boat", "bus", "helicopter"]
    assert "30 of 33" in workspace.manifest.model.note


def test_unknown_attributes_are_neither_learnt_nor_scored(build, run, pictures, tmp_path):
    names = sorted(path.relative_to(pictures).as_posix() for path in pictures.glob("*/*"))
    rows = [
        [name, int("boat" in name) if n % 2 else "", int("heli" in name) if n % 3 else -1]
        for n, name in enumerate(names)
    ]
    table = pictures / "parts.csv"
    table.write_text(
        "\n".join(",".join(map(str, row)) for row in [["file", "hull", "rotor"], *rows])
    )
    assert "hull (7 present, 15 absent, 23 unknown)" in build(data=table)
    workspace = Workspace(tmp_path / "own")
    images, predictions = workspace.images, workspace.predictions
    assert len(images.names) == 45
    assert "NaN" not in (workspace.folder / "images.json").read_text()
    boats = np.array(["boat" in name for name in images.names])
    assert predictions.present[boats & np.isnan(images.targets[:, 0]), 0].mean() > 0.5
    assert not predictions.wrong[np.isnan(images.targets).all(axis=1)].any()

    recalls = [
        [
            np.mean(hits)
            for value in (0, 1)
            if (
                hits := [
                    predictions.present[n, c] == value
                    for n in images.held_out
                    if images.values[n][c] == value
                ]
            )
        ]
        for c in range(2)
    ]
    report = json.loads(run("benchmark", workspace, "--methods", "bias-only", "--json").out)
    assert report["accuracy"] == pytest.approx(np.mean([np.mean(each) for each in recalls]))


def logits(run, folder, image):
    said = run("explain", folder, image, "--method", "bias-only", "--json").out
    return json.loads(said)["model_logits"]


def in_twelve_bits(pictures):
    for path in pictures.glob("*/*"):
        grey = np.asarray(Image.open(path).convert("L"), float)
        Image.fromarray((grey * 4095 / 255).round().astype(np.uint16)).save(path)


def test_twelve_bits_reach_the_model_as_eight_would(build, run, pictures, tmp_path):
    name, folder, clean = "bus/image_0001.png", tmp_path / "own", tmp_path / "clean.png"
    Image.open(pictures / name).convert("L").save(clean)
    in_twelve_bits(pictures)
    assert "Pixel range: 0 to 4095" in build()
    right = logits(run, folder, clean)
    np.testing.assert_allclose(logits(run, folder, name), right, atol=1e-3)

    assert "0 to 8190, as given" in build("--pixel-range", "0,8190")
    Image.open(clean).point(lambda level: level / 2).save(clean)
    darker = logits(run, folder, name)
    assert (
        np.abs(np.subtract(darker, right)).max()
        > 3 * np.abs(np.subtract(darker, logits(run, folder, clean))).max()
    )
    assert "two rising numbers" in build("--pixel-range", "9,1", status=2)


def test_profiles_are_applied_only_for_a_new_head(build, run, pictures, tmp_path):
    name, folder = "bus/image_0001.png", tmp_path / "own"
    clean = shutil.copy(pictures / name, tmp_path / "clean.png")
    swapped = Image.merge("RGB", Image.open(clean).split()[::-1])
    swapped.save(tmp_path / "plain.png")
    swapped.save(pictures / name, icc_profile=swapped_profile())
    assert "1 not applied" in build()
    plain = logits(run, folder, tmp_path / "plain.png")
    np.testing.assert_allclose(logits(run, folder, name), plain, atol=1e-3)
    assert "1 converted to sRGB" in build("--head", "new")
    np.testing.assert_allclose(logits(run, folder, name), logits(run, folder, clean), atol=0.02)
