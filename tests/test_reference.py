"""The reference lists every flag, JSON key, Python name and page parameter, and no other."""

import inspect
import json
import re
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from participants import simulate
from typer.main import get_command

import explorer
from explorer.api.opened import OpenWorkspace
from explorer.app.fragments.page_record import all_pages
from explorer.cli.main import COMMANDS as NAMES
from explorer.cli.main import main, program
from explorer.paths import PAGES_FOLDER
from explorer.study.analysis.records import COLUMNS
from explorer.study.config import Config
from explorer.workspace.building.findings import Findings
from explorer.workspace.manifest import Settings

REFERENCE = Path(__file__).parents[1] / "docs/reference"
IMAGE = "helicopter/image_0001.png"
FLAG = r"(?<![\w-])--?[a-z][\w-]*"


def read(name):
    return (REFERENCE / name).read_text("utf-8")


def section(command):
    """The text of cli.md under a command's heading, with any lower headings."""
    level = 1 + len(command.split())
    pattern = rf"^#{{{level}}} {command}\n(.*?)(?=^#{{1,{level}}} |\Z)"
    found = re.search(pattern, read("cli.md"), re.DOTALL | re.MULTILINE)
    return found[1] if found else ""


def code(text):
    return re.findall(r"`([^`]+)`", text)


def words_in_code(text):
    return set(re.findall(r"\w+", " ".join(code(text))))


def listed(text, title):
    """What stands as code in the first column of each table whose first heading is `title`."""
    tables = re.findall(rf"^\| {title} \|.*\n((?:\|.*\n)+)", text, re.MULTILINE)
    cells = (row.split(" | ")[0] for table in tables for row in table.splitlines())
    return {name for cell in cells for name in code(cell)}


def flags_in(spans):
    return set(re.findall(FLAG, " ".join(spans)))


def commands(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} ")
        else:
            names = (n for each in command.params for n in (*each.opts, *each.secondary_opts))
            yield prefix + name, {name for name in names if name.startswith("-")}


COMMANDS = dict(commands(get_command(program(*NAMES))))


@pytest.mark.parametrize("command", COMMANDS)
def test_a_commands_section_lists_exactly_its_flags(command):
    text = section(command)
    assert text
    shared = flags_in(re.findall(r"^Shared flags: .*", text, re.MULTILINE))
    assert shared <= flags_in(listed(read("cli.md").partition("## Methods")[0], "Flag"))
    assert flags_in(listed(text, "Flag")) | shared == COMMANDS[command] - {"--workspace"}


def test_the_manuals_examples_use_only_flags_that_their_command_has():
    pages = [REFERENCE.parents[1] / "README.md", *REFERENCE.parent.rglob("*.md")]
    text = "".join(page.read_text("utf-8") for page in pages).replace("\\\n", "")
    examples = re.findall(r"(?:^ {4,}|`)surf-explorer ([^`#>|\n]*)", text, re.MULTILINE)
    assert examples
    for example in examples:
        command = max((c for c in COMMANDS if example.startswith(c)), key=len, default="serve")
        assert flags_in([example]) - {"--help", "--version"} <= COMMANDS[command], example


def keys_of(record):
    """The keys at the top of a JSON record, and those of the records that its lists hold."""
    inner = (each for value in record.values() if isinstance(value, list) for each in value)
    return set(record), {key for each in inner if isinstance(each, dict) for key in each}


def undocumented(command, record):
    text, (top, inner) = section(command), keys_of(record)
    known = words_in_code(text)
    known |= {name + ending for name in known for ending in listed(text, "Ending")}
    return (top - listed(text, "JSON key")) | (inner - known - {"kind", "text"})


def test_every_json_key_is_in_its_commands_section(run, tiny, tmp_path):
    edited = tmp_path / "edited"
    for command, *arguments in [
        ("explain", IMAGE, "--versus", "boat"),
        ("benchmark", "--methods", "ice,pursuit", "--against", "ice"),
        ("mistakes",),
        ("mistakes", "--labels"),
        ("audit", "--tests", "mirror"),
        ("concepts",),
        ("concepts", "--images", 1),
        ("edit", "--remove", 1, "--tests", "mirror", "--out", edited),
        ("compare", edited),
        ("layers",),
    ]:
        record = json.loads(run(command, tiny, *arguments, "--json").out)
        assert undocumented(command, record) == set(), command

    run("export", tiny, "--method", "pursuit", "--out", tmp_path / "bank.npz")
    known = listed(section("export"), "Key of the file") | words_in_code(read("own-concepts.md"))
    assert set(np.load(tmp_path / "bank.npz")) <= known


def test_every_key_of_a_study_is_in_its_commands_section(study, capsys):
    for person in range(6):
        simulate(study, f"person-{person}", lambda arm, item: True)
    for command in ("simulate", "report", "participants"):
        with pytest.raises(SystemExit):
            main(["study", command, str(study.folder), "--json"])
        assert undocumented(f"study {command}", json.loads(capsys.readouterr().out)) == set()
    assert listed(section("study export"), "Column") == set(COLUMNS)


def test_a_key_that_is_left_out_is_noticed():
    record = {"layers": [{"name": "layer1", "height": 7}], "count": 1}
    assert undocumented("layers", record) == {"height", "count"}


@pytest.mark.parametrize("name", all_pages())
def test_a_pages_table_lists_exactly_its_parameters(name):
    path, text = "/" if name == "home" else f"/{name}", read("pages.md")
    # A Streamlit form reads its own parameters, each with `choose(label, name, ...)`.
    source = "".join(file.read_text("utf-8") for file in (PAGES_FOLDER / name).glob("*.py"))
    of_forms = re.findall(r'(?<![\w.])choose\(\s*"[^"]+",\s*"(\w+)"', source)
    assert f"| `{path}` |" in text
    assert listed(text, f"Parameter of `{path}`") == {*all_pages()[name].parameters, *of_forms}


@pytest.mark.parametrize(("record", "page"), [(Config, "studies.md"), (Settings, "workspaces.md")])
def test_the_settings_are_listed(record, page):
    assert listed(read(page), "Setting") == {each.name for each in fields(record)}


def test_every_public_python_name_is_described(tiny):
    workspace = OpenWorkspace(tiny)
    names = {*explorer.__all__, *dir(workspace), *dir(workspace.explain(IMAGE))}
    names |= {each.name for each in fields(Findings)}
    for name in ("surf_score", "build_workspace", "open_workspace", "register_method", "Concepts"):
        names |= inspect.signature(getattr(explorer, name)).parameters.keys()
    as_flags = {flag.removeprefix("--").replace("-", "_") for flag in COMMANDS["build"]}
    known = words_in_code(re.sub(r"```.*?```", "", read("python.md"), flags=re.DOTALL)) | as_flags
    assert {name for name in names - known if not name.startswith("_")} == set()
