import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from support import COMMAND

import explorer
from explorer.methods.own.plugins import REGISTERED
from explorer.workspace.model import LIVE_NETWORKS

GUIDE = Path(__file__).parents[1] / "docs/reference/python.md"


def test_the_guides_examples_run(pictures, tmp_path, monkeypatch):
    pictures.rename(tmp_path / "photos")
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL):
        exec(example, names)
    REGISTERED.clear()
    assert all(f"`{name}" in GUIDE.read_text("utf-8") for name in explorer.__all__)
    assert names["scores"]["mae"].mean < 1e-5
    result = names["result"]
    assert result._repr_html_().count('class="surf-card"') == 2
    total = result.biases[result.prediction] + result.contributions[result.prediction].sum()
    assert total == pytest.approx(result.surrogate_logits[result.classes.index(result.prediction)])

    LIVE_NETWORKS.clear()
    new = np.zeros((64, 64, 3), np.uint8)
    with pytest.raises(explorer.UserError, match="live in Python"):
        explorer.open_workspace("my-workspace").explain(new)
    assert explorer.open_workspace("my-workspace", model=names["model"]).explain(new).errors


def test_arrays_are_scored_as_by_hand_without_torch_or_streamlit():
    script = """
import sys, explorer
scores = explorer.surf_score([[1, 2]], [[1, 0], [0, 1]], [0, 0], [[[1, 0]], [[1, 0]]], [[3], [1]])
print(*(round(each.mean, 4) for each in scores.values()), {"torch", "streamlit"} & set(sys.modules))
"""
    # y = (1, 2) and ŷ = (3, 1), so the EMD is sigmoid(2) - sigmoid(-1).
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == ["1.5", "0.6119", "0.0", "-1.0", "set()"]
    with pytest.raises(explorer.UserError, match="expected N × D=2"):
        explorer.surf_score(np.ones((2, 3)), np.eye(2), [0, 0], np.ones((1, 2)), np.ones((2, 1)))


def test_an_entry_point_adds_a_method_to_the_commands(tiny, tmp_path):
    (tmp_path / "theirs.py").write_text(
        "import explorer\ndef find(data, k):\n    return explorer.Concepts([data.weight], [1])\n"
    )
    (info := tmp_path / "theirs-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: theirs\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[surf_explorer.methods]\nhead = theirs:find\n")
    command = [*COMMAND, "benchmark", "-w", tiny.folder, "--methods", "head", "--csv"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert printed.splitlines()[1].startswith(b"head,5,")


def test_exact_is_exact_on_a_vits_signed_features(pictures, tmp_path):
    torch.manual_seed(0)
    vit = timm.create_model("vit_tiny_patch16_224", depth=2, num_classes=7)
    workspace = explorer.build_workspace(
        tmp_path / "vit", pictures, vit, preprocessing="architecture"
    )
    scores = workspace.score("exact")
    assert scores["mae"].high < 1e-3 < workspace.score("bias-only")["mae"].low
    assert scores["emd"].high < 1e-4
    assert len(workspace.explain("bus/image_0001.png").contributions["bus"]) == 5
    with pytest.raises(explorer.UserError, match="non-negative"):
        workspace.score("ice")


def test_a_live_module_whose_temperature_changes_is_another_model(pictures, tmp_path):
    class Tempered(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.features, self.fc = torch.nn.Conv2d(3, 8, 16, 16), torch.nn.Linear(8, 3)
            self.temperature = 2.0

        def forward(self, inputs):
            return self.fc(self.features(inputs).relu().mean(dim=(2, 3))) / self.temperature

    module, folder = Tempered(), tmp_path / "live"
    options = {"class_names": ["boat", "bus", "helicopter"], "methods": []}
    options |= {"resize": 64, "mean": 0, "std": 1}
    before = explorer.build_workspace(folder, pictures, module, **options).head_weight
    module.temperature = 4.0
    with pytest.raises(explorer.UserError, match="gives other logits"):
        explorer.open_workspace(folder, model=module)
    with pytest.raises(explorer.UserError, match="holds another model"):
        explorer.build_workspace(folder, pictures, module, **options)
    after = explorer.build_workspace(folder, pictures, module, **options, retrain=True).head_weight
    np.testing.assert_allclose(after, before / 2, rtol=1e-3)
