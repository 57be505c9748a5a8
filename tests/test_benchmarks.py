"""Every benchmark script still runs. Nothing here is timed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import require

FOLDER = Path(__file__).parents[1] / "benchmarks"
HELPERS = {"harness", "clicks", "marks"}
# Each script's arguments, in which a fixture's name stands for its folder, and its last words.
RUNS = {
    "ablations": (["tiny"], "SAE | "),
    "app": (["tiny"], "Peak memory"),
    "beds": (["folder of tiny", ".", "scores", "workspace"], "Pursuit | emd "),
    "label_errors": (["tiny"], "cleanlab, normalized_margin: "),
    "large_atlas": (["tiny"], "Another class's concepts: median"),
    "many_classes": ([], "Fitted and scored: "),
    "placing": (["photos"], "stripes | gradients | "),
    "building": (["methods", "tiny", "pursuit"], "pursuit, K = 5: "),
    "corners": (["tiny"], "white | "),
    "crowd": (["tiny"], "2 people at once: median"),
    "naming": (["caltech"], "shown names are true"),
    "operations": (["tiny"], "The bars miss the total"),
    "participants": (["tiny"], "2 of the 2 others have every answer stored"),
    "peers": (["tiny", "ice", "embedding"], "against ONNX Runtime"),
    "scale": (["tiny"], "Another class: median"),
    "start": ([], "Later start: median"),
    "shortcuts": ([], "text | frozen"),
}


def test_no_script_is_left_out():
    assert {path.stem for path in FOLDER.glob("*.py")} == HELPERS | RUNS.keys()


@pytest.mark.parametrize("script", RUNS)
def test_a_smoke_run_reaches_its_last_figure(script, photos, request):
    require(shutil.which("chromium"), "install Chromium")
    words, last = RUNS[script]
    places = {
        "tiny": lambda: request.getfixturevalue("tiny").folder,
        "caltech": lambda: request.getfixturevalue("caltech").folder,
        "folder of tiny": lambda: request.getfixturevalue("tiny").folder.parent,
        "photos": lambda: request.getfixturevalue("caltech").photos.root / "panda",
    }
    arguments = [places[word]() if word in places else word for word in words]
    environment = os.environ | {"SURF_BENCHMARK_SMOKE": "1", "SURF_CALTECH101": str(photos)}
    command = [sys.executable, FOLDER / f"{script}.py", *arguments]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr[-2000:]
    assert last in result.stdout
