"""A workspace's logits are those of a plain forward pass of the user's model."""

import json
import shutil

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from torch import nn
from torchvision import transforms as T

import explorer
from explorer.models.built_in import create_network
from explorer.models.loading.loader import weights_digest
from explorer.models.training.finetune import Trainer
from explorer.processors import DEVICE_VARIABLE
from explorer.workspace.model import LIVE_NETWORKS
from explorer.workspace.workspace import Workspace

NAMES = ["boat", "bus", "helicopter"]
SMALL = T.Compose([T.Resize((32, 48)), T.ToTensor()])


@pytest.fixture
def few(pictures):
    """Five pictures a class. One is a JPEG so large that a quicker decoding would blur it."""
    for folder in pictures.iterdir():
        for path in sorted(folder.iterdir())[5:]:
            path.unlink()
    large = np.array(
        Image.open(pictures / "bus/image_0001.png").convert("RGB").resize((1500, 1500))
    )
    large[:, ::3] //= 2
    Image.fromarray(large).save(pictures / "bus/large.jpg")
    return pictures


def small_network(outputs=3, channels=3):
    torch.manual_seed(0)
    blocks = [nn.Sequential(nn.Conv2d(n, 8, 3, 2), nn.ReLU()) for n in (channels, 8, 8)]
    network = nn.Sequential(*blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, outputs))
    nn.init.normal_(network[-1].weight, std=20)
    return network.eval()


@torch.no_grad()
def forward(network, transform, path):
    return network(transform(Image.open(path).convert("RGB"))[None])[0].numpy()


def test_a_grey_oblong_checkpoint_is_explained_on_its_own_pixels(run, few, tmp_path):
    network = create_network("tiny", 1)
    network.conv1 = nn.Conv2d(1, 16, 4, 4, bias=False)
    network.get_parameter("fc.weight").data *= 300
    torch.save(network.state_dict(), tmp_path / "m.pt")
    shutil.rmtree(few / "helicopter")
    levels = ("--mean", 0.5, "--std", 0.25)
    model = ("--data", few, "--model", tmp_path / "m.pt", "--arch", "tiny", *levels)
    assert "--class-names" in run("build", tmp_path / "w", *model, "--resize", 96, status=2).err
    flags = ("--resize", "96x160", "--interpolation", "nearest", "--class-names", "boat,bus")
    said = run("build", tmp_path / "w", *model, *flags, "--methods", "ice,craft").err
    assert "resized to 96 × 160 px (nearest), no crop, in grey; mean 0.5; std 0.25" in said
    assert "one logit is taken to speak for 'bus'" in said

    steps = [T.Grayscale(), T.Resize((96, 160), T.InterpolationMode.NEAREST), T.ToTensor()]
    transform = T.Compose([*steps, T.Normalize(0.5, 0.25)])
    Image.open(few / "bus/large.jpg").rotate(9).save(tmp_path / "new.jpg")
    for path in (few / "bus/large.jpg", tmp_path / "new.jpg"):
        found = json.loads(run("explain", tmp_path / "w", path, "--json").out)["model_logits"]
        np.testing.assert_allclose(found, [0, *forward(network, transform, path)], atol=1e-3)
    run("explain", tmp_path / "w", path, "--out", tmp_path / "card.png")
    assert Workspace(tmp_path / "w").embeddings.cells(np.arange(2)).shape == (2, 3, 5, 128)


def test_a_transform_outlives_the_process_and_none_is_guessed(few, tmp_path):
    network, path = small_network(), few / "bus/large.jpg"
    given = {"class_names": NAMES, "methods": []}
    explorer.build_workspace(tmp_path / "w", few, network, transform=SMALL, **given)
    LIVE_NETWORKS.clear()
    opened = explorer.open_workspace(tmp_path / "w", model=network)
    photo = Image.open(path).rotate(5)
    expected = network(SMALL(photo)[None])[0].detach()
    np.testing.assert_allclose(opened.explain(photo).model_logits, expected, atol=1e-4)
    for partly in ({}, {"size": 64, "mean": 0, "std": 1}, {"preprocessing": "architecture"}):
        with pytest.raises(explorer.UserError, match="pass the transform="):
            explorer.build_workspace(tmp_path / "guess", few, network, **given, **partly)


def test_a_transform_that_does_not_resize_takes_photos_of_one_size(few, tmp_path):
    for path in few.glob("*/*"):
        Image.open(path).convert("RGB").resize((48, 32)).save(path)
    network, given = small_network(), {"class_names": NAMES, "transform": T.ToTensor()}
    explorer.build_workspace(tmp_path / "w", few, network, methods=[], **given)
    LIVE_NETWORKS.clear()
    opened = explorer.open_workspace(tmp_path / "w", model=network, transform=T.ToTensor())
    photo = Image.open(path).rotate(5)
    expected = network(T.ToTensor()(photo)[None])[0].detach()
    np.testing.assert_allclose(opened.explain(photo, "bias-only").model_logits, expected, atol=1e-4)
    workspace = Workspace(tmp_path / "w")
    assert "misplaced" not in workspace.photos.preprocessing.describe()
    assert workspace.photos.preprocessing.framing.region == ("stretch", (32, 48), (32, 48))
    assert workspace.model.pixels(photo, "zoomed").shape == (32, 48, 3)
    with pytest.raises(explorer.UserError, match="give photos of one size"):
        opened.explain(photo.resize((64, 64)), "bias-only")


@pytest.mark.parametrize("kind", ["resnet", "vit"])
def test_a_hugging_face_folder_brings_its_labels_and_processor(run, few, tmp_path, kind):
    import transformers as hf

    torch.manual_seed(0)
    labels = dict(enumerate(["car", "boat, ship", "omnibus, bus", "helicopter"]))
    if kind == "resnet":
        config = hf.ResNetConfig(
            embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1], id2label=labels
        )
        processor = hf.ConvNextImageProcessor(size={"shortest_edge": 64}, crop_pct=0.875)
    else:
        shape = {
            "hidden_size": 16,
            "intermediate_size": 16,
            "num_hidden_layers": 2,
            "num_attention_heads": 2,
        }
        config = hf.ViTConfig(image_size=48, id2label=labels, **shape)
        processor = hf.ViTImageProcessor(size={"height": 48, "width": 48})
    network = hf.AutoModelForImageClassification.from_config(config).eval()
    nn.init.normal_(list(network.parameters())[-2], std=3)
    for part in (network, processor):
        part.save_pretrained(tmp_path / "saved")
    said = run("build", tmp_path / "w", "--data", few, "--model", tmp_path / "saved").err
    assert "explained as it is" in said
    assert "assumed" not in said

    shutil.rmtree(tmp_path / "saved")
    photo = Image.open(few / "bus/large.jpg").resize((303, 200))
    expected = network(**processor(photo, return_tensors="pt")).logits[0, 1:].detach()
    found = explorer.open_workspace(tmp_path / "w").explain(photo).model_logits
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_a_timm_folder_brings_its_labels_and_settings(few, tmp_path):
    network = timm.create_model("test_resnet", num_classes=3).eval()
    settings = network.pretrained_cfg | {
        "input_size": [3, 64, 64],
        "crop_pct": 0.8,
        "std": [0.1] * 3,
    }
    config = {"architecture": "test_resnet", "label_names": NAMES, "pretrained_cfg": settings}
    (tmp_path / "saved").mkdir()
    (tmp_path / "saved/config.json").write_text(json.dumps(config))
    torch.save(network.state_dict(), tmp_path / "saved/pytorch_model.bin")
    built = explorer.build_workspace(tmp_path / "w", few, tmp_path / "saved", methods=[])
    transform = timm.data.create_transform(**timm.data.resolve_data_config({}, settings))
    expected = forward(network, transform, few / "bus/large.jpg")
    np.testing.assert_allclose(built.explain("bus/large.jpg").model_logits, expected, atol=1e-5)


class Skips(nn.Module):
    """Its head also reads the first block, so it cannot be run from a later one."""

    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList(nn.Conv2d(n, 8, 3, padding=1) for n in (3, *[8] * 8))
        self.head = nn.Linear(8, 5)

    def forward(self, maps):
        total = maps.mean(dim=1, keepdim=True)
        for block in self.blocks:
            maps = block(maps).relu()
            total = total + maps
        return self.head(total.mean(dim=(2, 3)))


def small_vit():
    return timm.create_model("test_vit", img_size=(32, 48), num_classes=5)


@pytest.mark.parametrize("create", [lambda: small_network(5), small_vit, Skips])
def test_finetuning_trains_the_upper_layers_and_resumes(few, tmp_path, monkeypatch, create):
    torch.manual_seed(0)
    network, epochs, train_epoch = create(), [], Trainer.train_epoch
    before, token = weights_digest(network), "class" if create is small_vit else None

    def build(folder, **options):
        explorer.build_workspace(
            tmp_path / folder, few, network, transform=SMALL, methods=[], token=token, **options
        )
        return Workspace(tmp_path / folder)

    def interrupted(self):
        epochs.append(self.epoch)
        if len(epochs) == 3:
            raise KeyboardInterrupt
        train_epoch(self)

    straight = build("straight", finetune=True)
    monkeypatch.setattr(Trainer, "train_epoch", interrupted)
    with pytest.raises(KeyboardInterrupt):
        build("resumed", finetune=True)
    assert build("resumed", finetune=True).key == straight.key == build("resumed").key
    assert epochs == [0, 1, 2, 2, 3, 4]
    assert weights_digest(network) == before

    tuned = straight.model.classifier().network
    changed = [
        not a.equal(b) for a, b in zip(network.parameters(), tuned.parameters(), strict=True)
    ]
    assert changed[-3]
    assert not any(changed[:2])
    heard = []
    tuned.get_submodule(straight.model.record.anatomy.head).register_forward_pre_hook(
        lambda _, given: heard.append(given[0][0].numpy())
    )
    forward(tuned, SMALL, few / straight.images.names[0])
    np.testing.assert_allclose(straight.embeddings.pooled(np.arange(1)), heard, atol=1e-5)
    assert "was finetuned" in straight.model.record.note
    assert "finetuned" not in build("resumed", retrain=True).model.record.note


@pytest.mark.parametrize("scale", [1e7, 1e-7])
def test_activations_beyond_float16_score_as_ordinary_ones(few, tmp_path, scale):
    errors = []
    for factor in (1, scale):
        network = small_network()
        for parameter in network[2].parameters():
            parameter.data *= factor
        network[-1].weight.data /= factor
        built = explorer.build_workspace(
            tmp_path / str(factor), few, network, class_names=NAMES, transform=SMALL, k=1
        )
        errors.append([built.score(method, 1)["mae"].mean for method in ("ice", "exact")])
        assert "surf-card" in built.explain("bus/large.jpg", k=1)._repr_html_()
    np.testing.assert_allclose(*errors, rtol=0.05, atol=1e-3)


def test_a_device_that_is_not_there_is_refused(run, tiny, monkeypatch):
    monkeypatch.setenv(DEVICE_VARIABLE, "")
    for name in ("cuda:99", "quantum", "meta"):
        assert "choose cpu" in run("build", tiny, "--device", name, status=2).err
    run("build", tiny, "--device", "cpu")
