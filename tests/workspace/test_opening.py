import os
import shutil
import subprocess
from functools import partial

import pytest
from support import COMMAND, free_port

from explorer.cli.ship import sample_tasks
from explorer.data.datasets import caltech101
from explorer.data.datasets.sample import write_sample
from explorer.errors import Unavailable, UserError
from explorer.jobs.queue import JobQueue
from explorer.jobs.worker import Worker
from explorer.methods.ice import ICE
from explorer.methods.spec import BankSpec
from explorer.models.training.recipe import RESNET50, TINY
from explorer.storage.store import Store, make_key
from explorer.workspace.building import built_in_model
from explorer.workspace.building.opening import open_workspace
from explorer.workspace.building.options import BuildOptions
from explorer.workspace.building.presets import SAMPLE
from explorer.workspace.manifest import Manifest, read_images, write_images
from explorer.workspace.workspace import Workspace

# Another Pillow may write other files, and then the shipped results are not used.
DRAWN_WHEN_SHIPPED = "ded11337a4e4"


@pytest.fixture
def offline(monkeypatch, built_tiny):
    """The archive's address is a closed loopback port, and the sample is the one already built."""
    url = f"http://127.0.0.1:{free_port()}/caltech-101.zip"
    monkeypatch.setattr(caltech101, "download", partial(caltech101.download, url=url))
    bases = []

    def contents(store, preset, place, base):
        bases.append(base)
        shutil.copytree(
            built_tiny, store.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("locks")
        )
        return Manifest.read(store), read_images(store)

    monkeypatch.setattr(built_in_model, "trained_contents", contents)
    monkeypatch.setattr("explorer.data.datasets.sample.write_sample", lambda root, per_class: None)
    return bases


def no_weights(base):
    raise Unavailable("No weights.")


def test_without_the_photos_the_sample_opens_and_says_why(offline, tmp_path, monkeypatch):
    monkeypatch.setattr(built_in_model, "fetch_base", lambda base: "weights")
    opened = open_workspace(BuildOptions(folder=tmp_path))
    assert (opened.workspace.manifest.source, offline) == ("sample", ["resnet50.a1_in1k"])
    assert len(opened.fallback_reasons) == 1
    assert not (tmp_path / "workspace.json").exists()


def test_without_the_weights_too_the_tiny_network_stands_in(offline, tmp_path, monkeypatch):
    monkeypatch.setattr(built_in_model, "fetch_base", no_weights)
    assert open_workspace(BuildOptions(folder=tmp_path)).fallback_reasons[1] == "No weights."
    assert offline == ["tiny"]


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    write_sample(folder := tmp_path_factory.mktemp("drawn"))
    return folder


@pytest.mark.parametrize("base", [TINY, RESNET50])
def test_the_samples_first_page_is_ready_and_is_what_its_model_says(base, drawn, tmp_path, request):
    if base == RESNET50:
        request.getfixturevalue("caltech")  # skips where those weights cannot be had
    manifest, images = built_in_model.trained_contents(Store(tmp_path), SAMPLE, str(drawn), base)
    write_images(Store(tmp_path), images)
    manifest.write(Store(tmp_path))
    sample = Workspace(tmp_path)
    if make_key(images.digests) == DRAWN_WHEN_SHIPPED:
        assert not sample.predictions_plan()
        assert all(task.done for task in sample_tasks(sample))
    assert sample.predictions.accuracy > 0.7
    for row in (0, 30, 60):
        found = sample.embeddings.of_photo(sample.photos.open(images.held_out[row])).logits
        assert found == pytest.approx(sample.predictions.held_out_logits[row], abs=0.02)


@pytest.mark.parametrize("flag", ["--allow-changes", "--read-only"])
def test_the_sample_is_scored_behind_its_first_page_unless_nothing_could_do_that(
    run, tiny, monkeypatch, flag
):
    monkeypatch.setattr(os, "execve", lambda *call: None)
    monkeypatch.setattr(JobQueue, "wake_worker", lambda self: None)
    tiny.store.remove(tiny.scores.task(BankSpec(ICE)).name)
    run("serve", tiny, flag)
    assert tiny.scores.has(BankSpec(ICE)) == (flag == "--read-only")
    assert Worker(tiny).step() == (flag != "--read-only")
    assert tiny.scores.has(BankSpec(ICE))


def test_photos_that_were_named_are_never_swapped_for_the_sample(photos, tmp_path, monkeypatch):
    monkeypatch.setattr(built_in_model, "fetch_base", no_weights)
    with pytest.raises(Unavailable):
        open_workspace(BuildOptions(folder=tmp_path, caltech101=photos))


def test_unreachable_weights_are_one_sentence(tmp_path):
    hub = {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}", "HF_HUB_CACHE": str(tmp_path / "hub")}
    arguments = ["build", "-w", tmp_path / "new", "--sample", "--model", "resnet50.a1_in1k"]
    result = subprocess.run(
        [*COMMAND, *arguments], env=os.environ | hub, capture_output=True, text=True
    )
    assert result.returncode == 2
    assert result.stderr.splitlines()[-1].startswith("Error: The weights of timm/resnet50.a1_in1k")


def test_a_workspace_remembers_its_source(tiny, monkeypatch):
    monkeypatch.setenv("SURF_CALTECH101", "/nowhere")
    assert open_workspace(BuildOptions(folder=tiny.folder)).workspace.manifest.source == "sample"
    with pytest.raises(UserError, match="is a workspace for the drawn sample"):
        open_workspace(BuildOptions(folder=tiny.folder, caltech101=tiny.folder))


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "training").mkdir()
    with pytest.raises(UserError, match="holds other files"):
        open_workspace(BuildOptions(folder=tmp_path, sample=True))
    assert [path.name for path in tmp_path.iterdir()] == ["training"]


def test_moved_photos_can_be_pointed_to_and_changed_ones_are_refused(caltech, tmp_path):
    copy = shutil.copytree(
        caltech.photos.root, tmp_path / "a" / "101_ObjectCategories", copy_function=os.symlink
    )
    open_workspace(BuildOptions(folder=tmp_path / "workspace", caltech101=copy))
    moved = (tmp_path / "a").rename(tmp_path / "b") / copy.name
    with pytest.raises(UserError, match="point to them with --caltech101"):
        open_workspace(BuildOptions(folder=tmp_path / "workspace"))
    assert (
        open_workspace(
            BuildOptions(folder=tmp_path / "workspace", caltech101=moved)
        ).workspace.photos.root
        == moved
    )

    (moved / "ant").chmod(0o755)
    (moved / "ant/image_0003.jpg").unlink()
    with pytest.raises(UserError, match=r"image_0003\.jpg is missing"):
        open_workspace(BuildOptions(folder=tmp_path / "other", caltech101=moved))
    (moved / "ant/image_0003.jpg").write_bytes(b"edited")
    with pytest.raises(UserError, match="has been changed"):
        open_workspace(BuildOptions(folder=tmp_path / "other", caltech101=moved))


def test_someone_elses_workspace_json_is_named(tmp_path):
    (tmp_path / "workspace.json").write_text('{"folders": []}')
    with pytest.raises(UserError, match="does not describe a SURF Explorer workspace"):
        open_workspace(BuildOptions(folder=tmp_path))


def test_a_photo_that_changes_later_is_refused_when_it_is_read(tiny):
    path = tiny.photos.root / tiny.images.names[0]
    path.write_bytes((tiny.photos.root / tiny.images.names[1]).read_bytes())
    tiny.store.remove("embeddings")
    for read in (tiny.photos.open, lambda image: tiny.embeddings.tasks([image])[0].run()):
        with pytest.raises(UserError, match="has changed since this workspace was built"):
            read(0)
