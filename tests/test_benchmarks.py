"""Every benchmark script still runs. Nothing here is timed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import require

FOLDER = Path(__file__).parents[1] / "benchmarks"
# test_speed_benchmark.py runs the last two.
HELPERS = {"harness", "speed", "clicks"}
# Each script's arguments, in which a fixture's name stands for its folder, and its last words.
RUNS = {
    "fingerprint": (["tiny"], "ICE, with longer rows | "),
    "marks corners": (["tiny"], "white | "),
    "marks locate": (["photos"], "stripes | gradients | "),
    "marks remove": (["frozen"], "caption | frozen"),
    "pursuit": (["folder of tiny", ".", "rivals", "ablations", "workspace"], "SAE's concepts | "),
    "label_errors": (["tiny"], "cleanlab, normalized_margin: "),
    "naming score": (["caltech"], "shown names are true"),
    "peers": (["tiny", "ice", "embedding"], "against ONNX Runtime"),
    "two_way": (["sheets", "tiny", "new folder", "4"], "Wrote 4 items"),
}


def test_no_script_is_left_out():
    assert {path.stem for path in FOLDER.glob("*.py")} == HELPERS | {r.split()[0] for r in RUNS}


@pytest.mark.parametrize("script", RUNS)
def test_a_smoke_run_reaches_its_last_figure(script, photos, request):
    require(shutil.which("chromium"), "install Chromium")
    words, last = RUNS[script]
    places = {
        "tiny": lambda: request.getfixturevalue("tiny").folder,
        "new folder": lambda: request.getfixturevalue("tmp_path") / "new",
        "caltech": lambda: request.getfixturevalue("caltech").folder,
        "folder of tiny": lambda: request.getfixturevalue("tiny").folder.parent,
        "photos": lambda: request.getfixturevalue("caltech").photos.root / "panda",
    }
    arguments = [places[word]() if word in places else word for word in words]
    environment = os.environ | {"SURF_BENCHMARK_SMOKE": "1", "SURF_CALTECH101": str(photos)}
    name, *step = script.split()
    command = [sys.executable, FOLDER / f"{name}.py", *step, *arguments]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr[-2000:]
    assert last in result.stdout


def test_the_two_way_test_is_scored_against_its_key(tmp_path):
    rows = "1,A,1,A,A\n2,B,1,A,B\n3,A,2,B,A\n4,B,2,A,B\n"
    (tmp_path / "key.csv").write_text("item,answer,rank,larger_region,more_present\n" + rows)
    command = [sys.executable, FOLDER / "two_way.py", "score", tmp_path]
    (tmp_path / "answers.csv").write_text("item,answer\n4,b\n1,A\n2,B\n3,B\n")
    printed = subprocess.check_output(command, text=True)
    assert "Bar 1: 2 of 2" in printed
    assert "All: 3 of 4, 75% [30%, 95%]" in printed
    assert "Rule larger_region: 1 of 4" in printed
    assert "Rule more_present: 4 of 4" in printed
    (tmp_path / "answers.csv").write_text("item,answer\n1,A\n")
    assert "every item once" in subprocess.run(command, capture_output=True, text=True).stderr
