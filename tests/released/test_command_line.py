"""Every released command and flag is still accepted."""

import tomllib

import pytest
from PIL import Image
from released.replaying import LATEST, OWN_MODEL, command, only, output
from support import serving

SOURCES = "--workspace w -w w --caltech101 photos --sample --data photos --task classes"
SERVING = f"{SOURCES} --port 8501 --host 127.0.0.1 --read-only --allow-changes"
MODEL = "--model m --arch a --class-names a,b --size 96 --mean 0,0,0 --std 1,1,1"
FITTING = "--methods ice --k 1,5 --seeds 2 --layer l --scheduler address"
LINES = [
    SERVING,
    f"serve {SERVING}",
    f"build {SOURCES} {MODEL} {FITTING} --columns a,b --retrain --pixel-range 0,1 --head own"
    " --weights-key k --resize 96 --interpolation bilinear --finetune --device cpu",
    "explain photo.png --workspace w -w w --method ice --k 3 --classes a,b --json --out card.png"
    " --versus b --layer l --trace l --plot p.pdf --width page",
    f"benchmark --workspace w -w w {FITTING} --json --csv --pictures --against ice --latex"
    " --columns emd --no-intervals --plot p.pdf --chart scores --width page",
    "export --workspace w -w w --method ice --k 3 --split train --out bank.npz",
    "concepts -w w --method ice --k 3 --class a --search s --like p.png --region 0,0,9 --suspects"
    " --propose --images 1 --json --csv",
    "edit -w w --method ice --k 3 --remove 1 --out e --weights w.safetensors --json",
    "layers -w w",
    "report -w w --out r.html --methods ice --k 5 --seeds 2 --against ice --image p.png",
    "site -w w --out s --methods ice --images 4",
    "forget mine -w w",
    "import bank.npz --workspace w -w w --name mine --projection linear --json",
    "study template",
    "study create s --workspace w -w w --arms ice:5,none --config design.toml",
    "study serve s --port 8601 --host 127.0.0.1",
    "study report s --json",
    "study export s --out trials.csv --identified",
    "study delete s --participant somebody",
]


@pytest.mark.parametrize("line", LINES, ids=lambda line: line.partition(" -")[0])
def test_every_flag_is_accepted(tmp_path, line):
    """Flags are parsed before the help is shown, so an unknown one is refused."""
    assert "Usage:" in command(tmp_path, f"{line} --help")
    command(tmp_path, f"{line} --never-a-flag --help", status=2)


def test_help_and_version(tmp_path):
    assert command(tmp_path, "-h") == command(tmp_path, "--help")
    assert command(tmp_path, "--version").startswith("surf-explorer ")


@only(LATEST)
def test_a_mistake_ends_with_status_2_and_prints_no_result(stored):
    assert not command(stored, "benchmark -w sample --methods no-such-method", status=2)


@only(LATEST)
def test_serving_is_the_default_command(stored):
    with serving("-w", stored / "own", "--read-only") as server:
        assert server.process.poll() is None


@only(LATEST)
def test_cards_are_saved_as_a_picture(stored):
    command(stored, "explain wide.jpg -w own --method ice --out cards.png")
    with Image.open(stored / "cards.png") as cards:
        assert cards.format == "PNG"


@only(LATEST)
def test_a_released_build_command_makes_a_workspace(stored):
    table = "--data sample/photos/parts.csv --task attributes --columns wheels,wings"
    levels = "--size 64 --mean .5,.5,.5 --std .2,.2,.2"
    command(
        stored,
        f"build -w new {table} {OWN_MODEL} {levels} --resize 80 --methods ice --k 2",
    )
    report = output(stored, "explain wide.jpg -w new --method ice --k 2 --json")
    assert (report["classes"], report["k"]) == (["wheels", "wings"], 2)


def test_the_released_study_template_is_still_a_design(stored, expected):
    today = tomllib.loads(command(stored, "study template"))
    assert today.keys() >= tomllib.loads(expected["template"]).keys()
    # The fixture has too few held-out images for the default number of trials.
    design = expected["template"].replace("test_trials = 12", "test_trials = 2")
    (stored / "design.toml").write_text(design, "utf-8")
    command(stored, "study create new -w sample --config design.toml")
    assert (stored / "new" / "study.json").is_file()
