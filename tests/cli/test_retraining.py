"""--retrain, and the shipping that follows it in `make assets`."""

import shutil
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image
from support import require

from explorer.cli import build
from explorer.errors import UserError
from explorer.jobs.plans import all_tasks
from explorer.methods.registry import ICE
from explorer.methods.spec import BankSpec
from explorer.models.network import built_in
from explorer.models.recipe import FROM_SCRATCH, PAPER, PAPER_MODEL, RESNET50, TINY
from explorer.setup import creating, opening
from explorer.setup.paper_table import SCORED_KS
from explorer.setup.shipping import SHIPPED, SHIPPED_KS, ship, shipped_names, start_from_shipped
from explorer.storage.store import Store
from explorer.workspace.manifest import Manifest
from explorer.workspace.workspace import Workspace


@pytest.fixture
def small_caltech(built_tiny, tmp_path):
    """Drawn pictures, laid out as Caltech-101 is."""
    root = tmp_path / "101_ObjectCategories"
    for name in ("boat", "helicopter"):
        (root / name).mkdir(parents=True)
        for number, path in enumerate(sorted((built_tiny / "photos" / name).iterdir()), start=35):
            Image.open(path).save(root / name / f"image_{number:04d}.jpg")
    return root


@pytest.fixture
def trainings(monkeypatch):
    """The networks that were to be trained. The tiny one is trained in their place, briefly."""
    bases = []

    def retrain(store, root, base, track):
        bases.append(base)
        creating.retrain_caltech101(store, root, TINY, track)

    monkeypatch.setattr(creating, "FROM_SCRATCH", replace(FROM_SCRATCH, epochs=2))
    monkeypatch.setattr(opening, "retrain_caltech101", retrain)
    return bases


def test_retraining_replaces_the_shipped_model_once(run, small_caltech, trainings, tmp_path):
    folder, source = tmp_path / "workspace", ("--caltech101", small_caltech, "--methods", "ice")
    assert "--retrain" in run("build", folder, *source, status=2).err
    assert trainings == []

    start_from_shipped(Store(folder), small_caltech)
    run("build", folder, *source, "--retrain")
    workspace = Workspace(folder)
    assert trainings == [RESNET50]
    assert not workspace.manifest.model.shipped
    assert workspace.images.classes == ["boat", "helicopter"]
    assert workspace.scores.scored_ks(BankSpec(ICE)) == list(SHIPPED_KS)
    assert not set(workspace.store.names("banks/*")) & set(SHIPPED.names("banks/*"))

    run("build", folder, *source, "--retrain")
    assert trainings == [RESNET50]
    assert Workspace(folder).key == workspace.key


def test_retraining_plans_every_shipped_bank_and_check(
    run, small_caltech, trainings, tmp_path, monkeypatch
):
    require(find_spec("transformers"), "install the sam and distinctness extras")
    planned = []
    monkeypatch.setattr(build, "run_plan", lambda plan, track: planned.extend(all_tasks(plan)))
    run("build", tmp_path / "workspace", "--caltech101", small_caltech, "--retrain")
    workspace = Workspace(tmp_path / "workspace")
    wanted = {name for name in shipped_names(workspace) if not workspace.store.has(name)}
    wanted = {name for name in wanted if name.startswith(("banks/", "checks/", "scores/craft"))}
    assert len(wanted) > 30
    assert wanted - {task.name for task in planned} == set()


def test_the_papers_recipe_trains_two_stages_and_stores_them_as_steps(
    run, small_caltech, tmp_path, monkeypatch
):
    monkeypatch.setattr(creating, "RESNET50", TINY)
    folder, source = tmp_path / "workspace", ("--caltech101", small_caltech, "--methods", "ice")
    run("build", folder, *source, "--model", PAPER_MODEL, "--retrain", "--k", "2")
    workspace = Workspace(folder)
    record = workspace.manifest.model
    assert (record.name, record.recipe, record.validation) == (PAPER_MODEL, PAPER, {})
    before, after = built_in(TINY).state(), workspace.model.classifier().state()
    changes = {name: after[name] - before[name] for name in before if not name.startswith("fc.")}
    changed = {name.partition(".")[0] for name, change in changes.items() if change.any()}
    assert changed == {"layer3", "layer4"}
    assert 1 < len(np.unique(changes["layer4.0.conv2.weight"].round(6))) < 30
    # The stored embeddings are the rounded model's, not those of the one that was trained.
    pooled = workspace.model.embedder().embed(workspace.photos.pixels([0]))["pooled"]
    np.testing.assert_allclose(workspace.embeddings.pooled(np.array([0])), pooled, atol=2e-3)

    planned = []
    monkeypatch.setattr(build, "run_plan", lambda plan, track: planned.extend(all_tasks(plan)))
    run("build", folder, "--retrain")
    assert Workspace(folder).manifest == workspace.manifest
    wanted = {name for name in shipped_names(workspace) if not workspace.store.has(name)}
    assert len(wanted) > sum(map(len, SCORED_KS.values()))
    assert wanted <= {task.name for task in planned}


def test_another_model_replaces_a_workspaces_own_only_with_retrain(run, tiny, tiny_weights):
    other = ("--model", tiny_weights, "--arch", "tiny", "--head", "new", "--methods", "ice")
    assert "add --retrain" in run("build", tiny, *other, status=2).err
    assert Workspace(tiny.folder).manifest == tiny.manifest
    run("build", tiny, *other, "--retrain")
    replaced = Workspace(tiny.folder)
    assert replaced.manifest.model.backbone.title == f"tiny ({tiny_weights.name})"
    assert replaced.key != tiny.key
    assert replaced.scores.has(BankSpec(ICE))


def test_shipping_takes_the_results_and_nothing_of_the_makers(tmp_path):
    made = Store(shutil.copytree(SHIPPED.root, tmp_path / "made"))
    manifest = Manifest.read(made)
    private = replace(manifest, photos=str(tmp_path), model=replace(manifest.model, shipped=False))
    private.write(made)
    made.write_json("names/ice-5-000000000000.json", {"names": {}})
    made.write_arrays("banks/ice-7-000000000000.safetensors", {})
    assets = Store(tmp_path / "assets")
    assets.write_arrays(stale := "scores/ice-5-000000000000.safetensors", {})

    # Unlike other results, the weights can't be computed again.
    weights = made.root / shipped_names(Workspace(made.root))[0]
    away = weights.rename(tmp_path / "away")
    with pytest.raises(UserError, match="is missing"):
        ship(Workspace(made.root), assets)
    assert assets.names("*/*.safetensors") == [stale]

    away.rename(weights)
    ship(Workspace(made.root), assets)
    results = "*/**/*.safetensors"
    assert assets.names("*/*") == SHIPPED.names("*/*")
    assert assets.names(results) == SHIPPED.names(results)
    assert Manifest.read(assets) == manifest
    for name in ("images.json", *assets.names(results)):
        assert (assets.root / name).read_bytes() == (SHIPPED.root / name).read_bytes(), name
