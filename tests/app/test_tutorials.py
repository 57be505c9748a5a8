"""The tutorials in docs/learn, followed step by step as they are written, at a tiny size.

Their code blocks hold the steps: commands, page addresses, Python, and settings for a study.
"""

import re
import runpy
import shlex
import sys
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit
from urllib.request import urlopen

import numpy as np
import pandas as pd
import pytest
import torch
from driving import text
from markdown_it import MarkdownIt
from participants import completion_code, filled_in
from PIL import Image
from support import serving

from explorer.cli.main import main
from explorer.models.built_in import create_network
from explorer.models.training.recipe import TINY
from explorer.pages import MENU
from explorer.workspace.workspace import Workspace

ROOT = Path(__file__).parents[2]
TUTORIALS = ROOT / "docs/learn"
ON_CALTECH101 = ["reading-a-card.md", "helicopter.md", "choosing-k.md"]
# The tests are in their environment already, and draw a stand-in for the clone.
NOT_RUN = (". .venv/bin/activate", "git clone ")
SMALLER = {
    "--model resnet18.a1_in1k": "--model tiny --size 32x64",
    "--arch resnet18": "--arch tiny",
    "--resize 160x320": "--resize 32x64",
}


def parsed(tutorial):
    return MarkdownIt().parse((TUTORIALS / tutorial).read_text("utf-8"))


def steps(tutorial):
    """Each step in order, as its kind and its text."""
    for block in parsed(tutorial):
        if block.type == "fence":
            yield block.info, block.content
        elif block.type == "code_block":
            for line in block.content.replace("\\\n", "").splitlines():
                if not line.startswith(NOT_RUN):
                    yield "address" if line.startswith("/") else "command", line


def page_and_query(address):
    parts = urlsplit(address)
    page = parts.path.strip("/") or "home"
    assert page in MENU
    return page, dict(parse_qsl(parts.query))


def words(html):
    return " ".join(re.sub("<[^>]*>", "", html).split())


class Reader:
    """Follows a tutorial in the current folder. `printed` has the output of each command."""

    def __init__(self, workspace, visit, capsys, monkeypatch):
        self.workspace, self.visit, self.capsys = workspace, visit, capsys
        self.monkeypatch, self.printed = monkeypatch, {}
        # What is the default workspace to a reader is the tiny one here.
        monkeypatch.setenv("SURF_DATA_DIR", str(workspace.folder.parent))
        (workspace.folder.parent / "caltech101").symlink_to(workspace.folder)
        names = (workspace.images.names[image] for image in workspace.images.held_out)
        helicopter = [name for name in names if name.startswith("helicopter/")][-1]
        self.smaller = SMALLER | {"helicopter/image_0044.jpg": helicopter}

    def follow(self, tutorial):
        before = set(Path().iterdir())
        for kind, step in steps(tutorial):
            for written, small in self.smaller.items():
                step = step.replace(written, small)
            getattr(self, kind)(step)
        # A reader works in their clone, and a study's folder holds participants' answers.
        made = {f"/{path}" for path in set(Path().iterdir()) - before}
        assert made <= set((ROOT / ".gitignore").read_text("utf-8").splitlines())

    def output_of(self, start):
        (output,) = [output for line, output in self.printed.items() if start in line]
        return output

    def address(self, address):
        """A page ignores what it does not understand, so each parameter must change it."""
        page, query = page_and_query(address)
        shown = text(self.visit(self.workspace, page, **query))
        assert len(shown) > 500, address
        for name in query.keys() - {"method"}:
            others = {key: value for key, value in query.items() if key != name}
            assert words(shown) != words(text(self.visit(self.workspace, page, **others))), name
        if method := query.get("method"):
            assert f'data-method="{method}"' in shown, address

    def command(self, line):
        line, _, file = line.partition(" > ")
        program, *arguments = shlex.split(line)
        if program == "python":
            self.monkeypatch.setattr(sys, "argv", arguments)
            runpy.run_path(str(ROOT / arguments[0]), run_name="__main__")
        elif arguments[0] == "-w":
            with serving(*arguments):
                self.workspace = Workspace(Path(arguments[1]).resolve())
        elif arguments[:2] == ["study", "serve"]:
            with serving(*arguments) as server:
                take_part(f"{server.address}/?id=me")
        else:
            assert program == "surf-explorer"
            with pytest.raises(SystemExit) as stopped:
                main(arguments)
            assert stopped.value.code == 0, self.capsys.readouterr().err
        self.printed[line] = self.capsys.readouterr().out
        if file:
            Path(file).write_text(self.printed[line], "utf-8")

    def python(self, code):
        exec(code, {})
        self.printed[code] = self.capsys.readouterr().out

    def toml(self, setting):
        settings = Path("study.toml").read_text("utf-8")
        for line in (setting.strip(), "test_trials = 4"):
            settings, count = re.subn(f"(?m)^{line.split()[0]} = .*", line, settings)
            assert count == 1
        Path("study.toml").write_text(settings, "utf-8")


def take_part(address):
    screen = urlopen(address).read().decode()
    for _ in range(30):
        screen = urlopen(address, urlencode(filled_in(screen)).encode()).read().decode()
        if completion_code(screen):
            return
    pytest.fail("the study did not end")


def draw_clone(folder):
    """Draws 41 leaves in the layout of the authors' repository. The last has no one class."""
    random, rows = np.random.default_rng(0), []
    for number in range(1, 42):
        stress, side = number % 5, "train" if number <= 30 else ("val", "test")[number % 2]
        photo = random.integers(200, 220, (32, 64, 3), np.uint8)
        mask = np.zeros_like(photo)
        photo[6:26, 6:58], mask[6:26, 6:58] = random.integers(0, 90, (20, 52, 3)), (0, 176, 0)
        if stress:
            spot = np.s_[12:20, (left := random.integers(8, 48)) : left + 8]
            photo[spot], mask[spot] = (60 * stress, 240 - 60 * stress, 0), (255, 0, 0)
        files = {
            f"images/{side}/{number}.jpg": photo,
            f"annotations/{side}/{number}_mask.png": mask,
        }
        for name, pixels in files.items():
            (path := folder / "segmentation/dataset" / name).parent.mkdir(
                parents=True, exist_ok=True
            )
            Image.fromarray(pixels).save(path)
        signs = [int(stress == each) for each in (1, 2, 3, 4)]
        rows.append([number, stress if number <= 40 else 5, *signs, min(stress, 1)])
    columns = ["id", "predominant_stress", "miner", "rust", "phoma", "cercospora", "severity"]
    (tables := folder / "classification/dataset").mkdir(parents=True)
    pd.DataFrame(rows, columns=columns).to_csv(tables / "dataset.csv", index=False)


@pytest.fixture
def reader(tiny, visit, capsys, monkeypatch, tmp_path):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return Reader(tiny, visit, capsys, monkeypatch)


def test_every_tutorial_is_followed_here():
    followed = {*ON_CALTECH101, "talks-and-studies.md", "auditing.md"}
    assert {path.name for path in TUTORIALS.glob("*.md")} == followed


def test_reading_a_card(reader):
    reader.follow("reading-a-card.md")
    assert "Pursuit's bars" in reader.output_of("explain")
    assert Path("card.pdf").read_bytes().startswith(b"%PDF")


def test_the_helicopter(reader):
    reader.follow("helicopter.md")
    assert "Each row less CRAFT" in reader.output_of("benchmark")


def test_choosing_k(reader):
    reader.follow("choosing-k.md")
    ks = re.findall(r"^ Pursuit‡? +(\d+)", reader.output_of("benchmark"), re.MULTILINE)
    assert ks == ["1", "2", "4", "8", "16"]
    assert Path("k.pdf").read_bytes().startswith(b"%PDF")
    assert "Pursuit at K = 4" in reader.output_of("explain")


def test_talks_and_studies(reader):
    reader.follow("talks-and-studies.md")
    assert "Follow the taller total: Pursuit" in reader.output_of("study simulate")
    assert "No explanation" in reader.output_of("study report")
    phases = pd.read_csv("trials.csv").phase.value_counts().to_dict()
    assert phases == {"test": 4, "practice": 3, "attention": 2}
    assert "https://study.example.org/?PROLIFIC_PID=" in reader.output_of("study link")


def test_auditing(reader):
    draw_clone(Path("lara2018"))
    torch.manual_seed(0)
    torch.save(create_network(TINY, 5).state_dict(), "mine.pt")
    reader.follow("auditing.md")

    table = pd.read_csv("coffee/labels.csv")
    assert table.split.value_counts().to_dict() == {"train": 30, "test": 10}
    assert list(table.label[:5]) == ["leaf miner", "rust", "phoma", "cercospora", "healthy"]
    lesions = [np.asarray(Image.open(f"coffee/lesions/{n}_mask.png")).mean() for n in (4, 5)]
    assert lesions == [8 * 8 / (32 * 64), 0]
    for name, document in (("leaves", "audit.html"), ("mine", "mine.html")):
        assert "no-object" in reader.output_of(f"audit -w {name}")
        assert "painted out" in Path(document).read_text("utf-8")
    assert reader.output_of("plain_paper")


@pytest.mark.parametrize("tutorial", ON_CALTECH101)
def test_what_a_tutorial_quotes_is_on_its_pages(visit, caltech, tutorial):
    addresses = [page_and_query(step) for kind, step in steps(tutorial) if kind == "address"]
    shown = " ".join(words(text(visit(caltech, page, **query))) for page, query in addresses)
    tokens = parsed(tutorial)
    quotes = [tokens[n + 2].content for n, t in enumerate(tokens) if t.type == "blockquote_open"]
    assert quotes
    assert [quote for quote in map(words, quotes) if quote not in shown] == []
