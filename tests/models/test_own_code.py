"""A model from the user's own function, and consent to running it."""

import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file
from support import own_model
from torch import nn

import explorer
from explorer.data.datasets.sample import CLASSES
from explorer.errors import UserError
from explorer.models.loading.own_code import OwnCode
from explorer.paths import data_folder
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


def test_code_that_was_not_named_here_never_runs(built, tmp_path, run, monkeypatch):
    built.with_suffix(".ran").unlink()
    stored = Workspace(tmp_path / "w").images.names[0]
    run("explain", tmp_path / "w", stored)
    built.write_text(CODE + "# changed")
    for command in (("explain", tmp_path / "w", stored), ("build", tmp_path / "w")):
        assert f"--model {built}:load, if you trust it" in run(*command, status=2).err

    monkeypatch.setenv("SURF_DATA_DIR", str(tmp_path / "another machine"))
    assert "Boat" in run("explain", tmp_path / "w", stored, "--classes", "boat").out
    assert "if you trust it" in run("explain", tmp_path / "w", tmp_path / "new.png", status=2).err
    run("build", tmp_path / "w", "--methods", "bias-only")
    assert not built.with_suffix(".ran").exists()


PROJECT = """
import argparse, glob, os, pathlib, torch
from safetensors.torch import load_file
from torch import nn
from torchvision import transforms as T
from project.sizes import SIDE
from . import sizes

parser = argparse.ArgumentParser()
parser.add_argument("--data", default="birds")
assert parser.parse_args().data == "birds"
print("imported")
os.system("echo a child process")

class Net(nn.Sequential):
    def forward(self, x):
        print("forward")
        return super().forward(x)

def load():
    model = Net(nn.Conv2d(3, 8, 8, 8), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 3))
    model[0].load_state_dict(load_file("body.safetensors"))
    model[3].load_state_dict(torch.load(max(glob.glob("*.pt"))))
    steps = T.Compose([T.Resize((SIDE, SIDE)), T.ToTensor()])
    return model, steps, pathlib.Path("names.txt").read_text().split()
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A package whose code reads two kinds of weights, a list of names and a sibling module."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "project").mkdir()
    for name, text in {"__init__": "", "sizes": "SIDE = 32", "mine": PROJECT}.items():
        (tmp_path / f"project/{name}.py").write_text(text)
    (tmp_path / "names.txt").write_text("boat bus helicopter")
    torch.manual_seed(0)
    save_file(nn.Conv2d(3, 8, 8, 8).state_dict(), "body.safetensors")
    torch.save(nn.Linear(8, 3).state_dict(), "epoch1.pt")
    return OwnCode.named("project/mine.py:load")


def test_code_runs_as_a_module_would_and_prints_to_stderr(project, capfd, monkeypatch):
    monkeypatch.setattr("sys.argv", ["surf-explorer", "build", "--data", "photos"])
    path = list(sys.path)
    files = project.run().files
    printed = capfd.readouterr()
    assert (printed.out, printed.err) == ("", "imported\na child process\n")
    assert sys.argv[-1] == "photos"
    assert sys.path[0] == path[0]
    assert {Path(stamp.path).name for stamp in files} == {
        *("__init__.py", "mine.py", "sizes.py", "body.safetensors", "epoch1.pt", "names.txt"),
        project.folder.name,
    }


def test_build_takes_in_changed_files_and_other_commands_refuse(project, pictures, run):
    workspace, photo = Path("w"), "bus/image_0001.png"
    run("build", workspace, "--data", pictures, "--model", project.spec, "--methods", "bias-only")
    explain = ("explain", workspace, photo, "--method", "bias-only", "--json")

    def check_logits():
        model, transform, names, _ = project.run()
        pixels = transform(Image.open(pictures / photo).convert("RGB"))[None]
        logits = nn.Sequential(*model)(pixels)[0].tolist()
        said = json.loads(run(*explain).out)
        assert said["model_logits"] == pytest.approx(
            [logits[names.index(name)] for name in said["classes"]], abs=1e-3
        )

    Path("card.html").write_text("not a checkpoint")
    Path("names.txt").write_text("boat bus helicopter")
    check_logits()
    changes = {
        "epoch2.pt": lambda path: torch.save(nn.Linear(8, 3).state_dict(), path),
        "body.safetensors": lambda path: save_file(nn.Conv2d(3, 8, 8, 8).state_dict(), path),
        "names.txt": lambda path: path.write_text("bus boat helicopter"),
        "project/sizes.py": lambda path: path.write_text("SIDE = 16"),
    }
    for name, change in changes.items():
        change(Path(name))
        assert "has changed since this workspace was built" in run(*explain, status=2).err
        run("build", workspace, "--methods", "bias-only")
        check_logits()

    # Releases that recorded no files.
    consent = data_folder() / "named-code.json"
    consent.write_text(json.dumps({"code": json.loads(consent.read_text())["code"]}))
    Path("names.txt").write_text("helicopter bus boat")
    assert "gives other weights or class names" in run(*explain, status=2).err
    Path("names.txt").write_text("bus boat helicopter")
    check_logits()
    for path in Path().glob("*.pt"):
        path.unlink()
    run("build", workspace, "--methods", "bias-only")
    run(*explain)


def test_compare_opens_a_workspace_whose_weights_have_since_changed(project, pictures, run):
    build = ("--data", pictures, "--model", project.spec, "--methods", "bias-only")
    Path("names.txt").write_text("boat bus helicopter")
    run("build", Path("before"), *build)
    torch.save(nn.Linear(8, 3).state_dict(), "epoch2.pt")
    run("build", Path("after"), *build)
    record = json.loads(run("compare", Path("before"), "after", "--json").out)
    printed = run("compare", Path("before"), "after")
    assert "has changed" in printed.err
    assert record["images"] == 9
    assert f"{record['images']} " in printed.out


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
