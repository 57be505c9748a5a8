"""Files of other frameworks are called what they are, and the manual's recipes load them."""

import ast
import json
import os
import re
import runpy
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader

from explorer.errors import UserError
from explorer.models.loading.choice import ModelChoice
from explorer.models.loading.other_formats import RECIPES

NAMES = ["bus", "helicopter", "boat"]
MANUAL = Path(__file__).parents[2] / "docs/reference/own-models.md"


def zipped(*names):
    def write(path):
        with zipfile.ZipFile(path, "w") as archive:
            for name in names:
                archive.writestr(name, "")

    return write


def exported(path):
    torch.onnx.export(nn.Linear(2, 2), (torch.zeros(1, 2),), path, dynamo=False)


FILES = {
    "model.onnx": (exported, "is an ONNX model"),
    "onnx.pt": (exported, "is an ONNX model"),
    "keras.bin": (zipped("config.json", "model.weights.h5"), "is a Keras model"),
    "old.H5": (lambda path: path.write_bytes(b"\x89HDF\r\n\x1a\n"), "is a Keras model"),
    "phone.tflite": (lambda path: path.write_bytes(b"\0\0\0\0TFL3"), "TensorFlow Lite"),
    "run.zip": (zipped("run/best.pt"), "unpack it"),
    "lfs.pt": (lambda path: path.write_text("version https://git-lfs.github.com"), "git lfs pull"),
    "page.pth": (lambda path: path.write_text("<!DOCTYPE html>"), "web page"),
    "empty.pt": (Path.touch, "is empty"),
    "whole.pt": (lambda path: torch.save({"model": nn.Linear(2, 2)}, path), "mine.py:load"),
    "export.pkl": (lambda path: torch.save(nn.Linear(2, 2), path), "whole pickled model"),
}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("name", FILES)
def test_a_file_is_called_what_it_is_with_or_without_an_architecture(tmp_path, name):
    write, words = FILES[name]
    write(tmp_path / name)
    for architecture in ("", "resnet18"):
        with pytest.raises(UserError, match=words) as refusal:
            ModelChoice(spec=str(tmp_path / name), architecture=architecture)
        assert "--arch" not in str(refusal.value)


def test_the_manual_has_each_recipe():
    shown = re.findall(r"```python(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    assert [ast.dump(ast.parse(code)) for code in shown] == [
        ast.dump(ast.parse(code)) for code in RECIPES.values()
    ]


@pytest.fixture
def follow_the_refusal(pictures, tmp_path, run, monkeypatch):
    """Runs the code that a file's refusal prints. Gives a new photo, and the logits of NAMES."""
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)

    def follow(file):
        said = run("build", "w", "--data", pictures, "--model", file, status=2).err
        code = re.sub(r"(?m)^    ", "", said.partition("mine.py:\n")[2].rpartition("\n\n")[0])
        Path("mine.py").write_text(code.replace('["heron", "egret"]', str(NAMES)))
        run("build", "w", "--data", pictures, "--model", "mine.py:load", "--methods", "bias-only")
        photo = Image.open(pictures / "bus/image_0001.png").convert("RGB").resize((90, 70))
        photo.save("new.png")
        said = json.loads(run("explain", "w", "new.png", "--method", "bias-only", "--json").out)
        anatomy = json.loads(Path("w/workspace.json").read_text())["model"]["backbone"]["anatomy"]
        assert anatomy["cells"] == "averaged"
        return photo, np.array([said["model_logits"][said["classes"].index(n)] for n in NAMES])

    return follow


TRAIN = """
import lightning, torch
from torch import nn
from torchvision import transforms as T

eval_transform = T.Compose([T.Resize((32, 32)), T.ToTensor()])

class MyModule(lightning.LightningModule):
    def __init__(self, width):
        super().__init__()
        self.save_hyperparameters()
        self.body, self.fc = nn.Conv2d(3, width, 8, 8), nn.Linear(width, 3)

    def forward(self, x):
        return self.fc(self.body(x).mean((2, 3)))

    def training_step(self, batch):
        return self(batch).square().mean()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)
"""


@pytest.mark.filterwarnings("ignore")
def test_the_lightning_recipe_gives_the_modules_own_logits(follow_the_refusal):
    lightning = pytest.importorskip("lightning")
    Path("train.py").write_text(TRAIN)
    theirs = runpy.run_path("train.py")
    trainer = lightning.Trainer(accelerator="cpu", max_steps=1, barebones=True)
    trainer.fit(model := theirs["MyModule"](8), DataLoader(torch.rand(2, 3, 32, 32), 2))
    trainer.save_checkpoint("epoch=0.ckpt")
    photo, logits = follow_the_refusal("epoch=0.ckpt")
    expected = model(theirs["eval_transform"](photo)[None])[0].detach()
    np.testing.assert_allclose(logits, expected, atol=1e-4)


@pytest.mark.filterwarnings("ignore")
def test_the_keras_recipe_gives_the_models_own_probabilities(
    follow_the_refusal, tmp_path, monkeypatch
):
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    monkeypatch.setenv("KERAS_HOME", str(tmp_path / "keras"))
    keras = __import__("keras") if os.environ.get("CI") else pytest.importorskip("keras")
    layers = keras.layers
    body = [layers.Rescaling(1 / 64), layers.Conv2D(8, 8, 8), layers.BatchNormalization()]
    head = [layers.GlobalAveragePooling2D(), layers.Dropout(0.5), layers.Dense(3, "softmax")]
    model = keras.Sequential([keras.Input((32, 32, 3)), *body, *head])
    model.layers[-1].bias.assign([0.5, 0, -0.5])
    model.save("birds.keras")
    photo, logits = follow_the_refusal("birds.keras")
    expected = model(keras.ops.image.resize(np.asarray(photo, "float32"), (32, 32))[None])[0]
    np.testing.assert_allclose(torch.tensor(logits).softmax(0), expected.detach().cpu(), atol=1e-4)


def test_the_ultralytics_recipe_gives_its_own_predictions(
    follow_the_refusal, tmp_path, monkeypatch
):
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))
    monkeypatch.setenv("YOLO_OFFLINE", "true")
    # It is under the AGPL, so no extra installs it.
    ultralytics = pytest.importorskip("ultralytics")
    from ultralytics.data.augment import classify_transforms
    from ultralytics.nn.tasks import ClassificationModel

    model = ClassificationModel("yolo11n-cls.yaml", nc=3, verbose=False)
    for _ in range(60):  # so that batch norm's statistics keep the signal alive
        model(torch.rand(4, 3, 64, 64))
    model.names = dict(enumerate(NAMES))
    model.transforms = classify_transforms(64)
    torch.save({"model": model.half(), "train_args": {"task": "classify", "imgsz": 64}}, "best.pt")
    photo, logits = follow_the_refusal("best.pt")
    expected = ultralytics.YOLO("best.pt")(photo, verbose=False)[0].probs.data.cpu()
    np.testing.assert_allclose(torch.tensor(logits).log_softmax(0), expected.log(), atol=1e-3)
