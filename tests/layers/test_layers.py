"""SURF and traces below the last layer."""

import json

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from torch import nn

import explorer
from explorer.layers.features import layers_of
from explorer.layers.tracing import share_out
from explorer.methods.ice import ICE
from explorer.methods.spec import BankSpec
from explorer.workspace.workspace import Workspace

CLASSES = ["boat", "bus", "helicopter"]


def layer_names(run, workspace):
    return [each["name"] for each in json.loads(run("layers", workspace, "--json").out)["layers"]]


def rows_at(run, workspace, layer, *arguments):
    printed = run("benchmark", workspace, "--layer", layer, *arguments, "--json").out
    return {row["method"]: row for row in json.loads(printed)["rows"]}


def built(folder, pictures, *modules, size=224):
    network = nn.Sequential(*modules).eval()
    explorer.build_workspace(
        folder,
        pictures,
        network,
        class_names=CLASSES,
        mean=0,
        std=1,
        resize=size,
        size=size,
        methods=[],
    )
    return Workspace(folder)


def test_at_the_last_layer_the_baseline_is_the_bias_and_importance_is_the_heads_weight(run, tiny):
    cells = layers_of(tiny)
    last = cells.listed.usable[-1]
    np.testing.assert_allclose(cells.baseline(last), tiny.head.bias, atol=1e-6)
    bank = tiny.banks.get(BankSpec(ICE, 3, layer=last.name))
    expected = np.einsum("ckd,cd->ck", bank.vectors, tiny.head.weight)
    np.testing.assert_allclose(bank.importances, expected, atol=2e-3)
    rows = rows_at(run, tiny, last.name, "--k", "3")
    assert rows["linear-reference"]["emd"] < rows["ice"]["emd"] < rows["bias-only"]["emd"]
    assert rows["pursuit-through-model"]["emd"] < rows["bias-only"]["emd"]


def test_a_linear_network_scores_zero_at_every_layer(run, pictures, tmp_path):
    """Its cells span three dimensions, so three concepts hold all of them."""
    torch.manual_seed(0)
    convolutions = [nn.Conv2d(3, 8, 1, bias=False), nn.Conv2d(8, 8, 1, bias=False)]
    for each in convolutions:
        nn.init.uniform_(each.weight, 0, 1)
    pooling = [nn.AvgPool2d(8), convolutions[1], nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    body, head = nn.Sequential(convolutions[0], *pooling), nn.Linear(8, 3)
    # A class that is never predicted has no concepts, so the head picks the nearest mean colour.
    colours = [
        np.mean([Image.open(path) for path in (pictures / name).iterdir()], axis=(0, 1, 2)) / 255
        for name in CLASSES
    ]
    with torch.no_grad():
        means = body(torch.tensor(np.float32(colours))[..., None, None].expand(3, 3, 8, 8))
    head.weight.data, head.bias.data = means, -means.square().sum(dim=1) / 2
    workspace = built(tmp_path / "w", pictures, *body, head, size=56)
    names = layer_names(run, workspace)
    assert len(names) >= 3
    for name in names:
        rows = rows_at(run, workspace, name, "--k", "5", "--methods", "ice")
        assert rows["ice"]["mae"] < 0.01 * rows["bias-only"]["mae"], name
        assert rows["linear-reference"]["mae"] < 0.001 * rows["bias-only"]["mae"], name


def test_a_trace_finds_the_parts_of_a_planted_network(run, tmp_path):
    """Boats are red and green squares, and the boat's logit reads three reds and one green."""
    random = np.random.default_rng(0)
    for name, colours in zip(CLASSES, ([0, 1], [2], [1]), strict=True):
        (tmp_path / "photos" / name).mkdir(parents=True)
        for number in range(12):
            pixels = np.zeros((4, 4, 3), np.uint8)
            for colour, place in zip(colours, random.permutation(16), strict=False):
                pixels[place // 4, place % 4, colour] = random.integers(150, 256)
            picture = Image.fromarray(pixels.repeat(16, 0).repeat(16, 1))
            picture.save(tmp_path / "photos" / name / f"{number}.png")
    mixing, head = nn.Conv2d(3, 3, 1, bias=False), nn.Linear(3, 3, bias=False)
    mixing.weight.data = torch.tensor([[3.0, 1, 0], [0, 0, 1], [0, 2, 0]])[..., None, None]
    head.weight.data = 16 * torch.eye(3)
    ending = [nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), head]
    workspace = built(
        tmp_path / "w", tmp_path / "photos", nn.AvgPool2d(16), mixing, *ending, size=64
    )

    photo = tmp_path / "photos" / "boat" / "0.png"
    trace = json.loads(run("explain", workspace, photo, "--trace", "0", "--json").out)["trace"]
    red, green, _ = np.asarray(Image.open(photo)).max(axis=(0, 1)) / 255
    shares = [each["contribution"] for each in trace["concepts"]]
    assert (trace["class"], trace["total"]) == ("boat", pytest.approx(3 * red + green, rel=0.01))
    assert shares == pytest.approx([3 * red, green], rel=0.03)
    assert shares[0] / shares[1] == pytest.approx(3 * red / green, rel=1e-3)
    assert trace["remainder"] == pytest.approx(0, abs=1e-3)


def test_shares_of_a_steep_function_add_up_to_its_total():
    cells, vectors = np.array([[2.0, 1.0, 0.5]]), np.eye(3)[:2]

    def slopes(points):
        values = np.tanh(8 * (points.sum(axis=(1, 2)) - 2))
        return values, np.ones_like(points) * (8 * (1 - values**2))[:, None, None]

    shares = share_out(cells, cells[:, :2], vectors, slopes)
    assert shares.total == pytest.approx(2)
    assert [*shares.concepts, shares.remainder] == pytest.approx(2 * cells[0] / 3.5, rel=0.05)


def test_a_vits_blocks_are_usable_and_what_a_skip_goes_around_is_refused(run, pictures, tmp_path):
    torch.manual_seed(0)
    vit = timm.create_model("vit_tiny_patch16_224", depth=2, embed_dim=24, num_classes=3)
    explorer.build_workspace(
        tmp_path / "vit",
        pictures,
        vit,
        preprocessing="architecture",
        class_names=CLASSES,
        methods=[],
    )
    assert {"blocks.0", "blocks"} <= set(layer_names(run, tmp_path / "vit"))
    assert "linear-reference" in rows_at(run, tmp_path / "vit", "blocks.0", "--methods", "pursuit")
    explained = run(
        "explain", tmp_path / "vit", "bus/image_0001.png", "--trace", "blocks.0", "--json"
    )
    trace = json.loads(explained.out)["trace"]
    summed = trace["remainder"] + sum(each["contribution"] for each in trace["concepts"])
    assert summed == pytest.approx(trace["total"], rel=0.05)
    refusals = {
        "blocks.0.attn": "does not depend on it alone",
        "block.0": "did you mean 'blocks.0'",
    }
    for layer, words in refusals.items():
        assert words in run("benchmark", tmp_path / "vit", "--layer", layer, status=2).err
