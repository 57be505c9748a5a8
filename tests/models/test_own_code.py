"""A model from the user's own function, and consent to running it."""

import json
import runpy

import numpy as np
import pytest
from PIL import Image
from support import own_model
from torch import nn

import explorer
from explorer.data.datasets.sample import CLASSES
from explorer.errors import UserError
from explorer.workspace.model import LIVE_NETWORKS
from explorer.workspace.workspace import Workspace

CODE = """
import pathlib, numpy as np, torch
from torch import nn

class GeM(nn.Module):
    def forward(self, x):
        return x.clamp(min=1e-6).pow(3).mean((2, 3)).pow(1 / 3)

class Cosine(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(3, 16))

    def forward(self, x):
        unit = nn.functional.normalize
        return 9 * nn.functional.linear(unit(x), unit(self.weight))

def transform(photo):
    return torch.tensor(np.array(photo.resize((128, 128)))[::2, ::2] / 255).float().permute(2, 0, 1)

def load():
    with pathlib.Path(__file__).with_suffix(".ran").open("a") as log:
        log.write("x")
    torch.manual_seed(0)
    model = nn.Sequential(nn.Conv2d(3, 16, 8, 8), nn.ReLU(), GeM(), Cosine())
    return model.eval(), transform, {"helicopter": 2, "bus": 0, "boat": 1}
"""


@pytest.fixture
def built(pictures, tmp_path, run):
    (code := tmp_path / "mine.py").write_text(CODE)
    run(
        "build",
        tmp_path / "w",
        "--data",
        pictures,
        "--model",
        f"{code}:load",
        "--methods",
        "pursuit",
    )
    LIVE_NETWORKS.clear()
    Image.effect_noise((90, 70), 60).convert("RGB").save(tmp_path / "new.png")
    return code


def test_a_new_photo_gets_the_logits_of_a_plain_forward_pass(built, tmp_path, run):
    model, transform, _ = runpy.run_path(built)["load"]()
    expected = model(transform(Image.open(tmp_path / "new.png"))[None])[0, [1, 0, 2]].tolist()
    said = json.loads(run("explain", tmp_path / "w", tmp_path / "new.png", "--json").out)
    assert said["model_logits"] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("how", ["another machine", "changed"])
def test_code_that_was_not_named_here_never_runs(built, tmp_path, run, monkeypatch, how):
    if how == "changed":
        built.write_text(CODE + "# changed")
    else:
        monkeypatch.setenv("SURF_DATA_DIR", str(tmp_path / "elsewhere"))
    built.with_suffix(".ran").unlink()
    stored = Workspace(tmp_path / "w").images.names[0]
    assert "Boat" in run("explain", tmp_path / "w", stored, "--classes", "boat").out
    assert "if you trust it" in run("explain", tmp_path / "w", tmp_path / "new.png", status=2).err
    assert not built.with_suffix(".ran").exists()


def test_a_module_whose_answer_depends_on_its_batch_is_refused(pictures, tmp_path):
    layers = nn.Conv2d(3, 8, 8, 8), nn.BatchNorm2d(8, track_running_stats=False), nn.ReLU()
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 3))
    with pytest.raises(UserError, match="depend"):
        explorer.build_workspace(
            tmp_path / "w", pictures, model, resize=64, size=64, mean=0, std=1, head="new"
        )


def test_a_users_own_head_gets_turned_photos_as_saved_unless_asked(
    pictures, tiny_weights, tmp_path, run
):
    (turn := Image.Exif())[274] = 6
    photo = next((pictures / "bus").iterdir())
    Image.open(photo).save(photo, exif=turn)
    model = own_model(tiny_weights, CLASSES)
    logits = []
    for flag in ([], ["--upright"]):
        said = run(
            "build", tmp_path / "w", "--data", pictures, *model, *flag, "--methods", "bias-only"
        ).err
        assert "Turned or transparent photos: 1" in said
        logits.append(
            explorer.open_workspace(tmp_path / "w").explain(photo, "bias-only").model_logits
        )
    unturned = Image.fromarray(np.asarray(Image.open(photo)))
    np.testing.assert_allclose(
        explorer.open_workspace(tmp_path / "w").explain(unturned, "bias-only").model_logits,
        logits[0],
        atol=0.01,
    )
    assert np.abs(logits[0] - logits[1]).max() > 0.1
