"""--retrain, and the shipping that follows it in `make assets`."""

import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from explorer.cli import ship as shipped_results
from explorer.cli.main import main
from explorer.cli.ship import SCORED_KS, ship, shipped_names
from explorer.errors import UserError
from explorer.methods.ice import ICE
from explorer.methods.spec import CURVE_KS, BankSpec
from explorer.models.built_in import built_in
from explorer.models.training.recipe import PAPER, PAPER_MODEL, TINY
from explorer.storage.store import Store
from explorer.storage.tasks import remaining
from explorer.workspace.banks.segments import Segments
from explorer.workspace.building import built_in_model, opening, shipping
from explorer.workspace.building.opening import open_workspace
from explorer.workspace.building.options import BuildOptions
from explorer.workspace.building.presets import CALTECH101, PRESETS, SAMPLE
from explorer.workspace.building.shipping import RESULTS, SHIPPED
from explorer.workspace.manifest import Manifest, write_images
from explorer.workspace.names import proposals
from explorer.workspace.workspace import Workspace

ROOT = Path(__file__).parents[2]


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
def tiny_base(monkeypatch):
    """The tiny network is finetuned in ResNet-50's place."""
    monkeypatch.setattr(built_in_model, "RESNET50", TINY)
    monkeypatch.setattr(built_in_model, "TINY", "another network")
    monkeypatch.setattr(built_in_model, "fetch_base", lambda base: None)


def test_retraining_follows_the_papers_recipe_and_replaces_the_shipped_model_once(
    run, small_caltech, tiny_base, tmp_path, monkeypatch
):
    folder, source = tmp_path / "workspace", ("--caltech101", small_caltech, "--methods", "ice")
    assert "--retrain" in run("build", folder, *source, status=2).err
    monkeypatch.setattr(shipping, "check_photos", lambda *photos: None)
    manifest, images = built_in_model.shipped_contents(store := Store(folder), str(small_caltech))
    write_images(store, images)
    manifest.write(store)
    run("build", folder, *source, "--model", PAPER_MODEL, "--retrain")
    workspace = Workspace(folder)
    record = workspace.manifest.model
    assert (record.variant, record.recipe, record.shipped) == (PAPER_MODEL, PAPER, False)
    assert workspace.scores.scored_ks(BankSpec(ICE)) == list(CURVE_KS)
    assert not set(workspace.store.names("banks/*")) & set(SHIPPED.names("banks/*"))

    before, after = built_in(TINY).state(), workspace.model.classifier().state()
    changes = {name: after[name] - before[name] for name in before if not name.startswith("fc.")}
    changed = {name.partition(".")[0] for name, change in changes.items() if change.any()}
    assert changed == {"layer3", "layer4"}
    assert 1 < len(np.unique(changes["layer4.0.conv2.weight"].round(6))) < 30
    # The stored embeddings are the rounded model's, not those of the one that was trained.
    pooled = workspace.model.embedder().embed(workspace.photos.pixels([0]))["pooled"]
    np.testing.assert_allclose(workspace.embeddings.pooled(np.array([0])), pooled, atol=2e-3)

    monkeypatch.setattr(built_in_model, "train_built_in", None)
    run("build", folder, *source, "--model", PAPER_MODEL, "--retrain")
    assert Workspace(folder).manifest == workspace.manifest


def test_make_assets_ships_a_workspace_that_opens_complete(
    small_caltech, tiny_base, tmp_path, monkeypatch
):
    """Its own commands, on two classes and a few K. SAM and SigLIP have stand-ins."""
    quadrants = np.kron([[1, 2], [3, 4]], np.ones((56, 56))).astype(np.uint8)
    monkeypatch.setattr(Segments, "_segmenter", SimpleNamespace(regions=lambda *_: quadrants))

    def directions(items):
        return np.random.default_rng(0).normal(size=(len(items), 768))

    siglip = SimpleNamespace(embed_pictures=directions, embed_texts=directions)
    monkeypatch.setattr(proposals, "siglip", lambda: siglip)
    for method in SCORED_KS:
        monkeypatch.setitem(SCORED_KS, method, (2, 5))
    monkeypatch.setattr(shipped_results, "EVERY_K", (2, 5))
    monkeypatch.setattr(shipped_results, "LAYERS", ("layer3",))
    monkeypatch.setitem(PRESETS, "caltech101", replace(CALTECH101, settings=SAMPLE.settings))
    assets = Store(shutil.copytree(SHIPPED.root, tmp_path / "assets"))
    for module in (shipping, opening, shipped_results):
        monkeypatch.setattr(module, "SHIPPED", assets)
    monkeypatch.setenv("SURF_CALTECH101", str(small_caltech))
    monkeypatch.setenv("SURF_CACHE_DIR", str(tmp_path / "cache"))

    make = [
        "make",
        "-n",
        "-o",
        ".venv/installed-dev",
        "assets",
        f"ASSETS_WORKSPACE={tmp_path}/made",
    ]
    printed = subprocess.check_output([*make, "--no-print-directory"], cwd=ROOT, text=True)
    (_, *build), (_, _, module, *arguments) = map(shlex.split, printed.splitlines())
    with pytest.raises(SystemExit, match="0"):
        main(build)
    sys.modules[module].main(*arguments)

    new = open_workspace(BuildOptions(folder=tmp_path / "new")).workspace
    assert (new.manifest.model.shipped, new.images.classes) == (True, ["boat", "helicopter"])
    assert assets.names(RESULTS) == sorted(shipped_names(new))
    assert remaining(shipped_results.shipped_tasks(new)) == []
    assert not new.model.loaded


def test_another_model_replaces_a_workspaces_own_only_with_retrain(run, tiny, tiny_weights):
    other = ("--model", tiny_weights, "--arch", "tiny", "--head", "new", "--methods", "ice")
    other += ("--preprocessing", "architecture")
    assert "add --retrain" in run("build", tiny, *other, status=2).err
    assert Workspace(tiny.folder).manifest == tiny.manifest
    run("build", tiny, *other, "--retrain")
    replaced = Workspace(tiny.folder)
    assert replaced.manifest.model.backbone.title == f"tiny ({tiny_weights.name})"
    assert replaced.key != tiny.key
    assert replaced.scores.has(BankSpec(ICE))


def test_shipping_takes_the_results_and_nothing_of_the_makers(caltech, tmp_path):
    made = Store(shutil.copytree(SHIPPED.root, tmp_path / "made"))
    manifest = Manifest.read(made)
    photos, model = str(caltech.photos.root), replace(manifest.model, shipped=False)
    private = replace(manifest, photos=photos, model=model)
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
