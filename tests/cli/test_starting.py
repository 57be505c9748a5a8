"""A command imports only what it needs, since imports are most of a quick command's time."""

import subprocess
import sys

import pytest
from support import own_model

from explorer.cli.main import COMMANDS, main
from explorer.data.datasets.sample import CLASSES

HEAVY = {
    *("torch", "torchvision", "timm", "transformers", "onnxruntime", "dask", "streamlit"),
    *("pandas", "pyarrow", "scipy", "sklearn", "skimage", "matplotlib", "plotly", "jinja2"),
}
SCRIPT = """
import atexit, sys
atexit.register(lambda: print("\\n", *sys.modules))
from explorer.cli.main import main
main()
"""


def imported_by(*arguments):
    command = [sys.executable, "-c", SCRIPT, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    modules = set(result.stdout.splitlines()[-1].split())
    assert "explorer.cli.main" in modules
    return modules


def test_help_loads_no_command():
    modules = imported_by("--help")
    assert not modules & {*HEAVY, "numpy", "explorer.cli.options"}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_listed_command_loads(name, capsys):
    with pytest.raises(SystemExit) as stopped:
        main([name, "--help"])
    assert stopped.value.code == 0
    shown = capsys.readouterr().out
    assert f"surf-explorer {name} [OPTIONS]" in shown
    assert ("Commands:" if name == "study" else "--workspace") in shown


@pytest.mark.parametrize(
    "command", ["benchmark", "explain helicopter/image_0001.png", "concepts", "mistakes"]
)
def test_a_stored_answer_imports_no_heavy_library(run, tiny, command):
    arguments = command.split()
    run(arguments[0], tiny, *arguments[1:])
    assert imported_by(*arguments, "-w", tiny.folder) & HEAVY == set()


def test_checking_a_users_photos_again_imports_no_heavy_library(
    run, pictures, tiny_weights, tmp_path
):
    model = own_model(tiny_weights, CLASSES)
    run("build", tmp_path / "own", "--data", pictures, *model, "--methods", "ice")
    assert imported_by("benchmark", "-w", tmp_path / "own") & HEAVY == set()
