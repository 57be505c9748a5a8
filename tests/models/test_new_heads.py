"""What a head that is trained here reads: the whole photo, and a ViT's mean patch token."""

import json

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from torchvision import transforms as T

import explorer
from explorer.data.decoding.framing import Size
from explorer.models.loading.choice import ModelChoice, PixelChoice
from explorer.models.loading.own_preprocessing import usual_size, whole_photo
from explorer.models.preprocessing import BUILT_IN
from explorer.workspace.building.backbones import expected_framing
from explorer.workspace.workspace import Workspace

LEVELS = T.Compose([T.ToTensor(), T.Normalize(0.5, 0.25)])


@pytest.mark.parametrize(
    ("shapes", "step", "size", "fit"),
    [
        ([2, 2, 2], 32, (160, 320), "stretch"),
        ([2, 2, 2], 14, (154, 308), "stretch"),
        ([0.75, 0.7, 0.8], 32, (256, 192), "stretch"),
        ([0.75, 0.75, 1.33], 32, (256, 192), "contain"),
        ([1, 1.02, 1], 32, (224, 224), "stretch"),
        ([40, 40, 40], 32, (128, 384), "contain"),
    ],
)
def test_the_input_has_the_photos_usual_shape_and_distorts_none_much(shapes, step, size, fit):
    framing = whole_photo(BUILT_IN, usual_size(Size(224, 224), shapes, step), shapes).framing
    assert (framing.size, framing.resize, framing.fit) == (size, size, fit)


@pytest.fixture
def wide(tmp_path):
    """Photos twice as wide as high, whose class shows only at their far left."""
    random = np.random.default_rng(0)
    for channel, name in enumerate(("red", "green")):
        (tmp_path / "wide" / name).mkdir(parents=True)
        for number in range(10):
            pixels = random.integers(0, 255, (8, 16, 3), dtype=np.uint8)
            pixels[:, :3] = 255 * np.eye(3)[channel]
            Image.fromarray(pixels).resize((192, 96)).save(tmp_path / f"wide/{name}/{number}.png")
    return tmp_path / "wide"


def published(folder, architecture, names, side=96, **arguments):
    """A random timm model, saved as a hub folder."""
    torch.manual_seed(0)
    network = timm.create_model(architecture, num_classes=len(names), **arguments).eval()
    pixels = {"input_size": [3, side, side], "mean": [0.5] * 3, "std": [0.25] * 3}
    pixels["interpolation"] = "bicubic"
    config = {"architecture": architecture, "label_names": names, "model_args": arguments}
    folder.mkdir()
    (folder / "config.json").write_text(
        json.dumps(config | {"pretrained_cfg": network.pretrained_cfg | pixels})
    )
    torch.save(network.state_dict(), folder / "pytorch_model.bin")
    return network


def build(folder, *given, **options):
    explorer.build_workspace(folder, *given, methods=[], **options)
    return Workspace(folder)


@torch.no_grad()
def test_a_new_head_gets_the_whole_photo_and_an_own_head_its_crop(wide, tmp_path):
    network = published(tmp_path / "m", "test_resnet", ["red", "green"])
    new = build(tmp_path / "new", wide, tmp_path / "m", head="new")
    photo = Image.open(wide / new.images.names[0]).resize((128, 64), Image.Resampling.BICUBIC)
    expected = network.forward_features(LEVELS(photo)[None]).permute(0, 2, 3, 1)
    np.testing.assert_allclose(new.embeddings.cells(np.arange(1)), expected, rtol=2e-3, atol=1e-4)
    assert not new.predictions.wrong.any()

    for path in wide.glob("*/*"):
        Image.open(path).resize((96, 192)).save(path)
    again = build(tmp_path / "new", wide, tmp_path / "m")
    assert again.model.record.backbone.key == new.model.record.backbone.key
    with pytest.raises(explorer.UserError, match="set up for a new head"):
        build(tmp_path / "new", head="own")

    own = build(tmp_path / "own", wide, tmp_path / "m")
    assert own.photos.preprocessing.framing.fit == "shorter side"
    kept = build(tmp_path / "own", wide, tmp_path / "m", head="new")
    assert kept.photos.preprocessing == own.photos.preprocessing

    assert expected_framing(ModelChoice(), own.photos, None).size == (320, 160)
    cropped = ModelChoice(spec="resnet18", pixels=PixelChoice(resize=256))
    assert expected_framing(cropped, own.photos, None).resize == (256, 256)


@torch.no_grad()
def test_a_new_head_reads_a_vits_mean_token_so_that_its_cells_add_up(wide, tmp_path):
    # Its 19 × 19 tokens are too many to keep, and cannot be averaged in even blocks.
    network = published(tmp_path / "m", "test_vit", ["a", "b"], 95, img_size=95, patch_size=5)
    built = build(tmp_path / "w", wide, tmp_path / "m", head="new")
    framing, first = built.photos.preprocessing.framing, np.arange(1)
    assert (framing.size, framing.fit) == ((95, 95), "contain")
    tokens = network.forward_features(LEVELS(built.photos.pixels(first)[0])[None])
    np.testing.assert_allclose(built.embeddings.pooled(first), tokens[:, 1:].mean(1), atol=1e-4)
    cells = built.embeddings.cells(first).astype(np.float32)
    np.testing.assert_allclose(cells.mean(axis=(1, 2)), tokens[:, 1:].mean(1), atol=2e-4)

    built = build(tmp_path / "class", wide, tmp_path / "m", token="class")
    np.testing.assert_allclose(built.embeddings.pooled(first), tokens[:, 0], atol=1e-4)


def test_what_a_crop_cuts_off_is_veiled_and_a_whole_photo_has_nothing_to_show():
    photo = Image.new("RGB", (470, 235), "blue")
    shown = np.array(BUILT_IN.framing.uncropped(photo, 470))
    # The centre 224 × 224 of 470 × 235, inside an outline of 2 px.
    columns = np.flatnonzero((shown[117] == (0, 0, 255)).all(axis=1))
    assert (shown.shape, columns[0], columns[-1]) == ((235, 470, 3), 123 + 2, 346 - 2)
    for shapes in ([2], [1, 2]):
        framing = whole_photo(BUILT_IN, Size(160, 320), shapes).framing
        assert framing.uncropped(photo, 470) is None
