"""The command and Python give one explanation, and no front takes an inner layer for the last."""

import json

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

import explorer
from explorer.cards.explained_image import ExplainedImage
from explorer.errors import UserError
from explorer.methods.spec import BankSpec
from explorer.workspace.workspace import Workspace

CLASSES = ["boat", "bus", "helicopter"]
PHOTO = "bus/image_0001.png"
LAYER, WIDTH, SIZE = "2", 6, 32


@pytest.fixture
def network():
    """Its inner layer is as wide as its last, so mistaking one for the other raises nothing."""
    torch.manual_seed(0)
    lower = [nn.AvgPool2d(4), nn.Conv2d(3, WIDTH, 1), nn.ReLU()]
    upper = [nn.Conv2d(WIDTH, WIDTH, 1), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    return nn.Sequential(*lower, *upper, nn.Linear(WIDTH, 3)).eval().requires_grad_(False)


@pytest.fixture
def concepts():
    random = np.random.default_rng(0)
    encoder = random.normal(size=(4, WIDTH)).astype(np.float32)
    return {
        "concept_vectors": encoder,
        "encoder": encoder,
        "encoder_bias": np.zeros(4, np.float32),
        "active": np.array(2),
        "importances": random.normal(size=(3, 4)).astype(np.float32),
    }


@pytest.fixture
def opened(network, concepts, pictures, tmp_path):
    for path in pictures.rglob("*.png"):
        Image.open(path).resize((SIZE, SIZE)).save(path)
    framing = {"mean": 0, "std": 1, "resize": SIZE, "size": SIZE}
    workspace = explorer.build_workspace(
        tmp_path / "w", pictures, network, class_names=CLASSES, methods=[], **framing
    )
    workspace.import_concepts("mine", concepts, "topk", layer=LAYER)
    return workspace


def test_concepts_of_an_inner_layer_explain_as_a_plain_forward_pass_does(
    opened, network, concepts, pictures, run
):
    pixels = torch.tensor(np.asarray(Image.open(pictures / PHOTO)) / 255).float().permute(2, 0, 1)
    grid = network[:3](pixels[None])
    codes = (grid[0].flatten(1).T @ torch.tensor(concepts["encoder"]).T).relu()
    scores = (codes * (codes >= codes.topk(2).values[:, -1:])).mean(0).numpy()
    baseline = network[3:](torch.zeros_like(grid))[0].numpy()
    surrogate = baseline + concepts["importances"] @ scores
    mae = np.abs(network(pixels[None])[0].numpy() - surrogate).mean()

    result = opened.explain(PHOTO, "mine", classes="bus")
    printed = run("explain", opened, PHOTO, "--method", "mine", "--classes", "bus", "--json")
    record = json.loads(printed.out)
    assert record == json.loads(json.dumps(result.record()))
    for found in (result.surrogate_logits, record["surrogate_logits"]):
        np.testing.assert_allclose(found, surrogate, atol=2e-3)
    assert [result.errors["mae"], record["mae"]] == pytest.approx([mae, mae], abs=2e-3)
    bars = (concepts["importances"][1] * scores)[scores > 0]
    for found in (result.contributions["bus"], record["explanations"][0]["contributions"]):
        np.testing.assert_allclose(found, bars, atol=2e-3)
    assert result.biases["bus"] == pytest.approx(baseline[1], abs=1e-4)
    assert result.heatmaps["bus"].shape == (len(bars), 8, 8)
    assert result.layer == record["layer"] == LAYER
    assert "our extension" in result.caveat
    assert result.caveat in printed.err

    errors = opened.errors("mine")
    explained = opened.explain(list(errors.image), "mine")
    np.testing.assert_allclose([each.errors["mae"] for each in explained], errors.mae, atol=2e-3)
    table = json.loads(run("benchmark", opened, "--methods", "mine", "--json").out)
    assert table["layer"] == LAYER
    assert table["rows"][0]["mae"] == pytest.approx(opened.score("mine")["mae"].mean)
    opened.forget("mine")
    assert not list(opened.folder.rglob("mine-*.safetensors"))


def test_what_knows_only_the_last_layer_refuses_them(opened, run, tmp_path):
    commands = [
        ["export", "--method", "mine", "--out", tmp_path / "bank.npz"],
        ["concepts", "--method", "mine"],
        ["edit", "--method", "mine", "--remove", "1"],
        ["report", "--methods", "mine", "--out", tmp_path / "report.html"],
        ["report", "--methods", "ice,mine", "--out", tmp_path / "report.html"],
        ["site", "--methods", "mine", "--out", tmp_path / "site"],
        ["benchmark", "--methods", "ice,mine"],
        ["benchmark", "--methods", "ice", "--against", "mine"],
        ["explain", PHOTO, "--method", "mine", "--layer", "0"],
    ]
    for command, *arguments in commands:
        said = run(command, opened, *arguments, status=2).err
        assert f"imported at the layer {LAYER}" in said, command
    with pytest.raises(UserError, match="imported at the layer"):
        opened.concepts("mine")
    with pytest.raises(UserError, match="imported at the layer"):
        opened.remove_concepts(1, tmp_path / "edited", "mine")
    with pytest.raises(UserError, match="last layer only"):
        opened.explain(PHOTO, "mine", versus="boat")
    workspace = Workspace(opened.folder)
    spec, embedding = BankSpec(workspace.method("mine")), workspace.embeddings.of_image(0)
    with pytest.raises(UserError, match="can't be shown here"):
        ExplainedImage(workspace, embedding, spec).explanation(0)


def test_a_report_and_saved_cards_say_that_they_hold_photos(tiny, run, tmp_path):
    report = tmp_path / "report.html"
    said = run("report", tiny, "--methods", "ice", "--image", PHOTO, "--out", report).err
    assert f"1 whole photo, by name: {PHOTO}" in said
    assert "patches of training photos" in said
    assert "patches of training photos" in report.read_text("utf-8")
    said = run("explain", tiny, PHOTO, "--out", tmp_path / "cards.svg").err
    assert "patches of the training photos" in said


def test_a_report_does_not_give_the_folders_of_photos_outside_its_tables_folder(
    network, pictures, run, tmp_path
):
    (table := tmp_path / "tables" / "labels.csv").parent.mkdir()
    rows = [f"{path},{path.parent.name}" for path in sorted(pictures.rglob("*.png"))]
    table.write_text("\n".join(["image,label", *rows]))
    framing = {"mean": 0, "std": 1, "resize": SIZE, "size": SIZE}
    opened = explorer.build_workspace(
        tmp_path / "w", table, network, class_names=CLASSES, methods=[], **framing
    )
    assert all("pictures/" in name for name in opened.images().image)
    run("report", opened, "--methods", "ice", "--k", "1", "--out", tmp_path / "report.html")
    assert "pictures/" not in (tmp_path / "report.html").read_text("utf-8")
