"""What recording a release and replaying it have in common. It uses only the public interface."""

import csv
import hashlib
import io
import json
import re
import shlex
import tarfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

import numpy as np
import pytest

RELEASES = ("123ad8c", "06d2858", "fbcf1db")
FIRST, SECOND, LATEST = RELEASES
# Stands for the fixtures' folder in the few stored files that hold an absolute path.
ROOT_MARK = "<fixtures>"
CLASSES = ["airplane", "boat", "bus", "car", "helicopter", "truck"]
OWN_MODEL = f"--model mine.safetensors --arch tiny --class-names {','.join(CLASSES)}"
BUILD_OWN = f"build -w own --data pictures {OWN_MODEL} --size 96 --mean .5,.4,.3 --std .2,.25,.3"
BOAT = "boat/image_0001.png"
LIVE_CLASSES = ["helicopter", "boat", "bus"]
STUDY_EXPORTS = [f"study export study --out trials.csv{flag}" for flag in ("", " --identified")]


def only(*releases):
    """Returns a mark that runs a test on these releases' fixtures."""
    return pytest.mark.parametrize("release", releases, indirect=True)


def archive(release):
    return Path(__file__).with_name(f"{release}.tar.xz")


def unpack(release, folder):
    with tarfile.open(archive(release)) as file:
        file.extractall(folder, filter="data")
    return folder


def replace_in_text(folder, old, new):
    for path in (*folder.rglob("*.json"), *folder.rglob(".surf-workspace")):
        path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))


def command(folder, line, status=0):
    """Returns what `surf-explorer LINE` prints when it is run in `folder`."""
    from explorer.cli.main import main

    printed, told, code = io.StringIO(), io.StringIO(), 0
    with chdir(folder), redirect_stdout(printed), redirect_stderr(told):
        try:
            main(shlex.split(line))
        except SystemExit as stopped:
            code = stopped.code or 0
    assert code == status, f"{line}: {told.getvalue()}"
    return printed.getvalue()


def output(folder, line):
    """Returns the JSON, CSV or arrays that a command prints or writes, as plain values."""
    printed = command(folder, line)
    if not (named := re.search(r"--out (\S+)", line)):
        return json.loads(printed) if "--json" in line else table(printed)
    path = folder / named[1]
    if path.suffix == ".npz":
        return arrays(path)
    text = path.read_text("utf-8-sig")
    return json.loads(text) if path.suffix == ".json" else table(text)


def key_paths(value, path=""):
    """Returns the sorted paths, such as "/rows/emd", of every key in nested lists and mappings."""
    if isinstance(value, list):
        return sorted({found for each in value for found in key_paths(each, path)})
    if not isinstance(value, dict):
        return []
    below = (found for key, each in value.items() for found in key_paths(each, f"{path}/{key}"))
    return sorted({*(f"{path}/{key}" for key in value), *below})


def arrays(path):
    with np.load(path) as file:
        return {key: file[key].tolist() for key in file}


def table(text):
    def value(cell):
        try:
            return float(cell)
        except ValueError:
            return cell

    return [
        {k: value(cell) for k, cell in row.items()} for row in csv.DictReader(io.StringIO(text))
    ]


def live_module():
    """The module that the workspace `live` was built from. RandomState's stream is frozen."""
    import torch
    from torch import nn

    layers = nn.Conv2d(3, 8, 16, 16), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()
    module, random = nn.Sequential(*layers, nn.Linear(8, 3)), np.random.RandomState(0)
    for weights in module.parameters():
        weights.data = torch.tensor(random.randint(-8, 9, tuple(weights.shape)) / 64).float()
    return module


def principal_directions(data, k):
    import explorer

    cells = data.cells.reshape(-1, data.cells.shape[-1])
    vectors = np.linalg.svd(cells, full_matrices=False)[2][:k]
    return explorer.Concepts(vectors, vectors @ data.weight)


def plain_scores():
    """Returns the means that `surf_score` gives for fixed arrays, by projection and task."""
    import explorer

    normal = np.random.RandomState(0).standard_normal
    head = {
        "embeddings": abs(normal((40, 8))),
        "head_weight": normal((4, 8)),
        "head_bias": normal(4),
    }
    own = {"concept_vectors": abs(normal((4, 3, 8))), "importances": normal((4, 3))}
    shared = {"concept_vectors": normal((6, 8)), "importances": normal((4, 6))}
    encoder = {"encoder": normal((6, 8)), "encoder_bias": normal(6), "active": 2}
    calls = {
        "linear": own,
        "shared": shared,
        "nnls": own | {"projection": "nnls", "ridge": 0.5},
        "topk": shared | encoder | {"projection": "topk"},
        "attributes": own | {"task": "attributes"},
        "regression": own | {"task": "regression"},
    }
    return {name: means(explorer.surf_score(**head, **given)) for name, given in calls.items()}


def means(scores):
    assert all(tuple(each) == (each.mean, each.low, each.high) for each in scores.values())
    return {name: float(each.mean) for name, each in scores.items()}


def take_part(address, study, query, attentive=True, stop_after=99):
    """Returns the screens that a simulated participant sees, from wherever they had got to."""
    link = f"{address}/?{urlencode(query)}"
    stimuli = {path.stem: path.read_text("utf-8") for path in (study / "stimuli").iterdir()}

    def send(form=None):
        with urlopen(link, form and urlencode(form).encode(), timeout=60) as response:
            return response.read().decode()

    html, screens = send(), []
    if 'name="consent"' in html:
        html = send({"consent": "yes"})
    while (step := re.search(r'name="step" value="(\d+)"', html)) and len(screens) < stop_after:
        options = re.findall(r'name="response" value="\d"[^>]*>([^<]*)', html)
        shown = sorted(digest[:12] for digest, text in stimuli.items() if text in html)
        screens.append({"step": step[1], "options": options, "stimuli": shown})
        chance = hashlib.sha256(f"{query} {step[1]}".encode()).digest()
        response = chance[0] % 2
        if asked := re.search(r"choose ([^<]*)\.</legend>", html):
            right = options.index(asked[1])
            response = right if attentive else 1 - right
        html = send({"step": step[1], "response": response, "confidence": 1 + chance[1] % 5})
    return {"screens": screens, "completed": "DONE42" in html}
