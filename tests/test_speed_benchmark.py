"""The speed benchmark has a row for everything, and its rows still run. Nothing here is timed."""

import inspect
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from support import require
from typer.main import get_command

import explorer
from explorer.api.opened import OpenWorkspace
from explorer.cli.main import COMMANDS, program
from explorer.pages import MENU

FOLDER = Path(__file__).parents[1] / "benchmarks"


@pytest.fixture
def speed(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    return import_module("speed")


def parsed(line):
    """Returns the command that a line names, and fails if that does not take its options."""
    command, words, path = (
        get_command(program(*COMMANDS)),
        shlex.split(re.sub(r"[\[\]]", "", line)),
        [],
    )
    while hasattr(command, "commands"):
        path.append(words.pop(0))
        command = command.commands[path[-1]]
    command.make_context(path[-1], words)
    return " ".join(path)


def test_every_command_has_a_row(speed):
    lines = [*speed.commands.LINES, *speed.browser.STUDY_LINES, *speed.browser.FIRST_PAGES]
    studies = get_command(program("study")).commands["study"].commands
    wanted = {*COMMANDS, *(f"study {name}" for name in studies)} - {"study"}
    assert {parsed(line) for line in lines if line != "--help"} == wanted


def test_every_python_call_has_a_row(speed):
    code = "\n".join(speed.calls.CODE)
    assert set(re.findall(r"\bexplorer\.(\w+)", code)) == set(explorer.__all__) - {"UserError"}
    members = {name for name, _ in inspect.getmembers(OpenWorkspace) if name[0] != "_"}
    assert set(re.findall(r"\bw\.(\w+)", code)) == members


def test_every_page_has_a_row(speed):
    addresses = [*(view.address for view in speed.pages.VIEWS), *speed.browser.FORMS]
    assert {address.split("?")[0] for address in addresses} == set(MENU)


def run(folder, *words, photos="."):
    command = [sys.executable, FOLDER / "speed.py", folder, photos, *words]
    environment = os.environ | {"SURF_BENCHMARK_SMOKE": "1"}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)


def test_the_worst_row_is_the_one_furthest_above_its_work(speed, tmp_path):
    def record(label, name, seconds, version="this", **work):
        timing = {"name": name, "seconds": seconds, "gigabytes": None, "work": work}
        return {"label": label, "version": version, "timings": [timing], "held_out": 100}

    records = [
        record("yardstick start, none", speed.yardsticks.START, [0.2]),
        record("yardstick ONNX Runtime, coffee", speed.yardsticks.RUNTIME, [0.6, 0.1]),
        record("command audit --out {out}.html, coffee", "audit", [12, 1], held_out=1),
        record("command layers, coffee", "layers", [3, 2]),
        record("command layers, coffee", "layers", [5, 4], "beside"),
    ]
    (tmp_path / "results.jsonl").write_text("\n".join(map(json.dumps, records)))
    lines = run(tmp_path, "--only", "print", "--beside", tmp_path).stdout.splitlines()
    first = lines.index("| layers | coffee | 3.0 s | 2.0 s |  | 200 ms | 5.0 s | 4.0 s |  |")
    assert lines[first + 1] == "| audit | coffee | 12.0 s | 1.0 s |  | 10.5 s | – | – | – |"


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["click used", "page forms"], ["Another class", "An upload", "`/workspaces`"]),
        (["click large"], ["Another class's concepts"]),
        (["page views coffee", "page crowd"], ["`/atlas`", "erase=", "2 people"]),
        (["command study create"], ["the next trial", "`study delete"]),
        (["command export coffee", "many classes"], ["`forget mine`", "5,000 synthetic"]),
        (["serve --caltech101", "w.images() tenfold"], ["the first page", "`w.images()`"]),
    ],
    ids=lambda value: value[0],
)
def test_a_smoke_run_prints_its_rows(words, expected, built_tiny, photos, tmp_path):
    require(shutil.which("chromium"), "install Chromium")
    for name in ("coffee", "caltech"):
        shutil.copytree(built_tiny, tmp_path / "this" / name)
    result = run(tmp_path, "--long", *words, photos=photos)
    assert result.returncode == 0, result.stderr[-2000:]
    assert [each for each in expected if each not in result.stdout] == []
    assert run(tmp_path, "--long", *words).stderr == "", "a second run has nothing left to do"
