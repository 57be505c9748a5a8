"""Every page, on other models, tasks and concepts; and the read-only app."""

import io
import re
import shutil

import numpy as np
import pytest
import timm
from driving import Routes, checked, go, labelled, text, work

import explorer
from explorer.app.fragments.page_record import all_pages
from explorer.jobs import building as build_job
from explorer.jobs.goals import Job
from explorer.jobs.queue import JobQueue, Lane
from explorer.methods.ice import ICE
from explorer.methods.own.plugins import REGISTERED
from explorer.methods.spec import BankSpec
from explorer.pages.workspaces import build_form
from explorer.paths import cache_folder, data_folder
from explorer.workspace.building.recent_workspaces import remember, workspace_id
from explorer.workspace.deletion import delete_workspace
from explorer.workspace.model import LIVE_NETWORKS
from explorer.workspace.workspace import Workspace

FRAGMENTS = [name for name, page in all_pages().items() if page.draw]


def every_page(app, workspace, **query):
    seen = {}
    for page in all_pages():
        go(app, page, revealed="1", **query)
        work(workspace)
        seen[page] = text(checked(app.run()))
    assert all("surf-card" in seen[page] for page in ("home", "images", "parsimony", "about"))
    return seen


def test_a_live_vit_works_on_every_page_and_says_what_it_cannot_do(visit, pictures, tmp_path):
    (pictures / "bus").rename(pictures / "<img src=x> **bus**")
    vit = timm.create_model("vit_tiny_patch16_224", depth=1, embed_dim=24, num_classes=5)
    explorer.build_workspace(
        tmp_path / "vit", pictures, vit, preprocessing="architecture", token="class"
    )
    LIVE_NETWORKS.clear()
    workspace = Workspace(tmp_path / "vit")
    app = visit(workspace)
    seen = every_page(app, workspace)
    assert "class token" in seen["concepts"]
    assert "ICE needs non-negative features" in seen["benchmark"]
    assert "only on plain ResNets" in seen["benchmark"]
    assert not any("<img src=x" in Routes().answer(page, {})["html"] for page in FRAGMENTS)
    assert "non-negative" in text(go(app, "images", method="craft"))
    assert "⊘ CRAFT" in text(app)


@pytest.mark.parametrize(("table", "task"), [("parts", "attributes"), ("windows", "regression")])
def test_the_other_tasks_show_no_softmax(visit, built_tiny, tmp_path, table, task):
    data = built_tiny / "photos" / f"{table}.csv"
    explorer.build_workspace(tmp_path / task, data, "tiny", task=task)
    workspace = Workspace(tmp_path / task)
    seen = every_page(visit(workspace), workspace)
    del seen["about"]
    # A picture's address holds its region in base 64, which may spell anything.
    words = re.sub(r'surf/picture/[^"]*', "", " ".join(seen.values()))
    assert not re.search("softmax|EMD|Top-1", words)
    assert ("sigmoid" in seen["images"]) == (task == "attributes")


def test_imported_and_registered_methods_are_on_every_page(visit, tiny):
    opened, weight = explorer.open_workspace(tiny.folder), tiny.head.weight
    halves = {
        "concept_vectors": np.stack([weight] * 2, axis=1),
        "importances": np.full((6, 2), 0.5),
    }
    opened.import_concepts("halves", halves, "linear")
    opened.score("halves")
    explorer.register_method("mean", lambda d, k: explorer.Concepts(d.embeddings[:1], np.ones(1)))
    opened.score("mean")
    REGISTERED.clear()
    app = visit(tiny)
    seen = every_page(app, tiny, method="halves")
    assert "halves (K = 2)" in seen["benchmark"]
    assert "surf-region" in seen["concepts"]
    assert "The cards at K = 2" in text(go(app, "parsimony", method="halves", k="12"))
    assert "mean, K = 5" in text(go(app, "images", method="mean"))
    assert "registered in a Python session" in text(go(app, "concepts", method="mean", k="3"))


def test_the_form_builds_a_workspace_and_the_app_switches_to_it(visit, tiny, pictures):
    app = visit(tiny, "workspaces")
    labelled(app.text_input, "Images").set_value(f'"{pictures}"')
    labelled(app.text_input, "Model").set_value("tiny")
    labelled(app.text_input, "Workspace name").set_value("../my photos")
    (pictures / "bus" / "broken.png").touch()
    previewed = text(checked(app.run()))
    assert "Classes: boat (15), bus (15), helicopter (15)." in previewed
    assert previewed.count('class="surf-photo"') == 3 * 6
    assert "bus/broken.png" in previewed
    checked(labelled(app.button, "Build").click().run())
    shutil.rmtree(cache_folder())
    work(tiny)
    labelled(app.text_input, "Images").set_value("")
    ready = text(checked(app.run()))
    assert all(each in ready for each in ("boat (15)", "9 held out", "broken.png", "a new head"))
    checked(labelled(app.button, "Open it").click().run())
    assert "tiny on 45 images with 3 classes" in text(app)
    assert f"workspace={workspace_id(data_folder() / 'my-photos')}" in text(go(app, "concepts"))


def test_the_read_only_app_changes_nothing_and_shows_no_paths(visit, tiny, built_tiny, monkeypatch):
    monkeypatch.setenv("SURF_READ_ONLY", "1")
    remember(built_tiny)
    app = visit(tiny, "concepts")
    assert "data-action" not in text(app)
    app.query_params["workspace"] = workspace_id(built_tiny)
    assert "a workspace that is not here" in app.run().error[0].value
    assert "read-only" in text(go(app, "parsimony", k="7"))
    assert not [button for button in go(app, "benchmark").button if button.label == "Compute it"]
    assert "surf-slides" in text(go(app, "study", view="results"))
    assert tiny.store.names("jobs/*") == []
    for photo in tiny.photos.root.glob("*/*"):
        photo.unlink()
    app.query_params = {}
    assert "server" in app.run().error[0].value
    assert "workspace" not in app.error[0].value


def test_the_read_only_app_starts_no_worker(visit, tiny, monkeypatch):
    monkeypatch.setenv("SURF_READ_ONLY", "1")
    monkeypatch.delenv("SURF_BACKGROUND")
    monkeypatch.setattr(JobQueue, "wake_worker", lambda self: pytest.fail("A worker was started."))
    tiny.store.remove("embeddings")
    visit(tiny, "concepts")
    assert tiny.store.names("jobs/*") == []


def test_every_page_opens_on_a_read_only_mount(visit, tiny, read_only_mount):
    tiny.store.remove("colours"), tiny.store.remove("embeddings")
    read_only_mount(tiny.folder)
    app = visit(tiny)
    seen = {page: text(go(app, page, revealed="1")) for page in all_pages()}
    assert "surf-card" in seen["images"]
    assert "This folder is read-only" in seen["workspaces"]


def test_pages_are_served_during_a_build_and_a_deleted_one_is_not_announced(
    visit, tiny, pictures, tmp_path, monkeypatch
):
    monkeypatch.setenv("SURF_DATA_DIR", str(tmp_path / "data"))
    queue, wanted, fitted = JobQueue(tiny), BankSpec(ICE, 3), []
    run_plan = build_job.run_plan

    def interrupted(plan, track):
        if "Scoring the controls" not in plan:
            return
        queue.request("me", Lane.SCREEN, [Job.for_bank("bank", wanted)])
        run_plan({"Fitting": plan["Scoring the controls"]}, track)
        fitted.append(tiny.banks.has(wanted))

    monkeypatch.setattr(build_job, "run_plan", interrupted)
    build_job.place_order(folder := tmp_path / "new", {"data": str(pictures), "model": "tiny"})
    app = visit(tiny, "workspaces")
    work(tiny)
    assert fitted == [True]
    assert "**new** is ready" in text(checked(app.run()))
    delete_workspace(folder)
    assert "is ready" not in text(checked(app.run()))


def test_a_workspaces_own_queue_cannot_order_a_build(tiny, pictures, tmp_path):
    keywords = {"folder": str(tmp_path / "new"), "data": str(pictures), "model": "tiny"}
    job = Job("build", variant={"order": "0" * 32, "keywords": keywords, **keywords})
    assert job.plan(tiny) == []


def test_a_taken_name_is_asked_about_and_a_workspace_can_be_removed(
    visit, tiny, pictures, tmp_path, monkeypatch
):
    monkeypatch.setenv("SURF_DATA_DIR", str(tmp_path / "data"))
    first = explorer.build_workspace(tmp_path / "data" / "birds", pictures, "tiny", methods=[])
    second = shutil.copytree(pictures, tmp_path / "other" / "birds")
    started = []
    monkeypatch.setattr(build_form, "_start", lambda *call: started.append(call))
    app = visit(tiny, "workspaces")
    labelled(app.text_input, "Images").set_value(str(second))
    for answer in ("cancel-build", "keep-both", "replace-workspace"):
        checked(labelled(app.button, "Build").click().run())
        assert f"called **birds**, of the images in {pictures}" in text(app)
        checked(app.button(key=answer).click().run())
    assert [(folder.name, "retrain" in keywords) for folder, keywords in started] == [
        ("birds-2", False),
        ("birds", True),
    ]
    checked(app.button(key=f"remove-{workspace_id(first.folder)}").click().run())
    checked(labelled(app.button, "Delete it").click().run())
    assert not first.folder.exists()


def test_a_taken_import_is_asked_about_and_a_damaged_one_blocks_no_page(visit, tiny):
    weight = tiny.model.head.weight

    def upload(k):
        arrays = {"concept_vectors": np.stack([weight] * k, 1), "importances": np.ones((6, k))}
        np.savez(file := io.BytesIO(), **arrays, projection="linear")
        go(app, "workspaces").file_uploader[0].set_value(
            ("c.npz", file.getvalue(), "application/zip")
        )
        checked(labelled(app.button, "Import and score").click().run())

    app = visit(tiny)
    upload(1), upload(2)
    assert tiny.methods.named("mine").fixed_k == 1
    checked(app.button(key="replace-import").click().run())
    assert tiny.methods.named("mine").fixed_k == 2
    (tiny.folder / "methods" / "mine.safetensors").write_bytes(b"")
    for page in ("benchmark", "concepts", "workspaces"):
        assert "'mine' are left out" in text(go(app, page, method="mine"))
    checked(app.button(key=f"remove-import-mine-{workspace_id(tiny.folder)}").click().run())
    checked(labelled(app.button, "Delete it").click().run())
    assert tiny.store.names("methods/*") == []


def test_an_error_names_an_option_as_whoever_asked_knows_it(
    visit, run, tiny, pictures, tiny_weights, tmp_path
):
    said = run("build", tmp_path / "w", "--data", pictures, "--model", tiny_weights, status=2).err
    assert "name its architecture with --arch." in said
    with pytest.raises(explorer.UserError, match="name its architecture with architecture="):
        explorer.build_workspace(tmp_path / "w", pictures, tiny_weights)

    app = visit(tiny, "workspaces")
    labelled(app.text_input, "Images").set_value(str(pictures))
    labelled(app.text_input, "Model").set_value(str(tiny_weights))
    assert "name its architecture with “Architecture”" in app.run().error[0].value
    labelled(app.text_input, "Architecture").set_value("tiny")
    assert "choose it under “Preprocessing”" in app.run().error[0].value
    labelled(app.selectbox, "Preprocessing").set_value("The architecture’s")
    labelled(app.selectbox, "Head").set_value("own")
    checked(labelled(app.button, "Build").click().run())
    work(tiny)
    assert "in order, with “Class names”" in text(checked(app.run()))
    checked(labelled(app.button, "Dismiss").click().run())
