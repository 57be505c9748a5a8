"""Whatever goes wrong, the next run mends it or says why, and no name or answer is lost."""

import os
import random
import resource
import shutil
import subprocess
import time
from types import SimpleNamespace

import pytest
from participants import simulate
from support import COMMAND, assert_same_results, kill_tree, wait_until

from explorer.cards.explained_image import ExplainedImage
from explorer.jobs import console
from explorer.methods.exact import EXACT
from explorer.methods.ice import ICE
from explorer.methods.spec import BankSpec
from explorer.study.serving.answers import Answers
from explorer.study.study import Study
from explorer.workspace.building.opening import open_workspace
from explorer.workspace.building.options import BuildOptions
from explorer.workspace.names.concept_labels import ConceptLabels
from explorer.workspace.trained_weights import weights_name
from explorer.workspace.workspace import Workspace

KS = range(6, 16)
WORK = ["--methods", "ice,exact", "--k", ",".join(map(str, KS))]


@pytest.fixture(scope="module")
def undisturbed(built_tiny, tmp_path_factory):
    folder = shutil.copytree(built_tiny, tmp_path_factory.mktemp("undisturbed") / "workspace")
    subprocess.run([*COMMAND, "build", "-w", folder, *WORK], check=True)
    return Workspace(folder)


@pytest.fixture
def used(tiny, built_study):
    """A workspace with a named concept and a study with answers, which must outlive the test."""
    ConceptLabels(tiny, BankSpec(ICE, 5), 0).rename(1, "rotor")
    study = Study.open(shutil.copytree(built_study, tiny.folder / "study"))
    simulate(study, "simulated", lambda arm, item: True)
    before = Answers(study).find("simulated")
    assert before.step > 0
    yield tiny
    assert ConceptLabels(Workspace(tiny.folder), BankSpec(ICE, 5), 0).names() == {1: "rotor"}
    assert Answers(study).find("simulated") == before


def start_build(workspace, **options):
    return subprocess.Popen([*COMMAND, "build", "-w", workspace.folder, *WORK], **options)


def written(workspace):
    return {path: path.stat().st_mtime_ns for path in workspace.folder.rglob("*.safetensors")}


def cut_in_half(path):
    os.truncate(path, path.stat().st_size // 2)


def test_a_build_killed_at_random_points_resumes_and_redoes_nothing(run, used, undisturbed):
    chance = random.Random(0)
    for _ in range(4):
        goal = len(written(used)) + chance.randint(1, 20)
        process = start_build(used)
        try:
            wait_until(lambda goal=goal: len(written(used)) >= goal)
            time.sleep(chance.uniform(0, 0.02))
        finally:
            kill_tree(process)
        assert process.returncode < 0
    assert not used.scores.has(BankSpec(EXACT, KS[-1]))
    made = written(used)
    run("build", used, *WORK)
    assert made.items() <= written(used).items()
    assert_same_results(used, undisturbed)


def test_two_builds_at_once_both_finish_with_the_results_of_one(used, undisturbed):
    processes = [start_build(used), start_build(used)]
    assert [process.wait() for process in processes] == [0, 0]
    assert_same_results(used, undisturbed)


def test_a_build_names_and_remakes_every_kind_of_truncated_file(run, used, undisturbed, caplog):
    kinds = ("embeddings/*", "prepared/ice-*/*", "parts/ice-*/*", "banks/ice-*", "scores/ice-*")
    names = [used.store.names(kind)[0] for kind in (*kinds, "model/predictions-*")]
    for name in names:
        cut_in_half(used.folder / name)
    run("build", used, *WORK)
    assert all(f"{name} is damaged" in caplog.text for name in names)
    run("build", used)
    assert_same_results(used, undisturbed)


def test_reading_a_truncated_result_remakes_it(used, caplog):
    def answers(workspace):
        explained = ExplainedImage(workspace, workspace.embeddings.of_image(0), BankSpec(ICE, 5))
        return (
            explained.errors["mae"],
            workspace.scores.summary(BankSpec(ICE, 5)).metrics["mae"].mean,
        )

    expected = answers(used)
    (shard,) = used.embeddings.tasks([0])
    names = [
        shard.name,
        used.banks.task(BankSpec(ICE, 5)).name,
        used.scores.task(BankSpec(ICE, 5)).name,
    ]
    for name in names:
        cut_in_half(used.folder / name)
    assert answers(Workspace(used.folder)) == pytest.approx(expected, abs=1e-2)
    assert caplog.text.count("is damaged, so it is made again") == 3


def test_truncated_shipped_weights_are_put_back(run, photos, tmp_path, caplog):
    workspace = open_workspace(BuildOptions(folder=tmp_path, caltech101=photos)).workspace
    weights = tmp_path / weights_name(workspace.manifest.model.key)
    whole = weights.read_bytes()
    cut_in_half(weights)
    run("benchmark", workspace, "--methods", "ice")
    assert f"{weights.name} is damaged" in caplog.text
    assert weights.read_bytes() == whole


def test_a_truncated_head_of_a_users_model_is_made_again(run, pictures, tmp_path):
    run("build", tmp_path / "mine", "--data", pictures, "--model", "tiny", "--methods", "ice")
    before = Workspace(tmp_path / "mine")
    expected = before.head.weight
    cut_in_half(before.folder / weights_name(before.manifest.model.key))
    run("build", before, "--methods", "ice")
    assert (Workspace(before.folder).head.weight == expected).all()


def test_a_disk_that_fills_up_stops_the_build_with_one_sentence(run, used, undisturbed):
    def allow_only_small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))

    process = start_build(
        used, preexec_fn=allow_only_small_files, stderr=subprocess.PIPE, text=True
    )
    message = process.communicate()[1]
    assert process.returncode == 2
    assert "Cannot write" in message
    assert "Traceback" not in message
    assert not list(used.folder.rglob("*.partial"))
    run("build", used, *WORK)
    assert_same_results(used, undisturbed)


def test_a_build_that_would_not_fit_is_refused_before_any_work(run, used, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=10**6))
    made = written(used)
    assert "and 1 MB is free" in run("build", used, *WORK, status=2).err
    assert written(used) == made


def test_a_long_build_first_says_what_it_will_take(run, tiny, monkeypatch):
    monkeypatch.setattr(console, "LONG_SECONDS", 1)
    first_line = next(line for line in run("build", tiny, *WORK).err.splitlines() if "take" in line)
    assert first_line.startswith("In all, what is left takes about")
    assert first_line.endswith("MB of disk.")
