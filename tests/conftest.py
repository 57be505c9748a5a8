import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings
from playwright.sync_api import expect, sync_playwright
from safetensors.numpy import save_file
from support import require

from explorer.cli.main import main
from explorer.data.datasets.sample import write_sample
from explorer.methods.registry import CONTROLS, STARTING_METHODS
from explorer.methods.spec import BankSpec
from explorer.models.training.recipe import TINY
from explorer.storage.progress import silently
from explorer.storage.store import Store
from explorer.study.config import Config
from explorer.study.design.freezing import create_study
from explorer.study.study import Study
from explorer.workspace.building.built_in_model import train_built_in
from explorer.workspace.building.opening import open_workspace
from explorer.workspace.building.options import BuildOptions
from explorer.workspace.building.presets import SAMPLE
from explorer.workspace.manifest import write_images
from explorer.workspace.trained_weights import weights_name
from explorer.workspace.workspace import Workspace

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

PHOTOS = os.environ.get("SURF_CALTECH101")
# Names a folder in which built fixtures outlast the run. Empty it after changing how they are made.
KEPT_FIXTURES = os.environ.get("SURF_TEST_FIXTURES")
PATIENCE_MS = int(os.environ.get("SURF_TEST_PATIENCE_MS", 120_000))


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    """Keeps tests out of the user's folders, and turns whole-data-set work off."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SURF_DATA_DIR", str(tmp_path_factory.mktemp("data")))
        patch.setenv("SURF_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("SURF_BACKGROUND", "0")
        patch.delenv("SURF_CALTECH101", raising=False)
        patch.delenv("SURF_TOKEN", raising=False)
        yield


@pytest.fixture(scope="session")
def photos():
    require(PHOTOS, "set SURF_CALTECH101 to the Caltech-101 photos")
    return Path(PHOTOS)


@pytest.fixture(scope="session")
def fixtures_folder(tmp_path_factory):
    """One folder for all of a run's processes."""
    base = tmp_path_factory.getbasetemp()
    run_folder = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    folder = Path(KEPT_FIXTURES or run_folder / "fixtures").resolve()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def built_once(folder, build):
    """Returns `folder`, which `build` has filled, in this process or in another."""
    finished = folder.with_suffix(".finished")
    with FileLock(folder.with_suffix(".lock")):
        if not (finished.exists() and folder.exists()):
            finished.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            finished.touch()
    return folder


@pytest.fixture(scope="session")
def caltech(photos, fixtures_folder):
    """One workspace on the real photos, whose embeddings all tests share."""
    return open_workspace(
        BuildOptions(folder=fixtures_folder / "caltech", caltech101=photos)
    ).workspace


@pytest.fixture(scope="session")
def built_tiny(fixtures_folder):
    def build(folder):
        write_sample(folder / "photos", 15)
        manifest, images = train_built_in(store := Store(folder), SAMPLE, "photos", TINY, silently)
        write_images(store, images)
        manifest.write(store)
        workspace = open_workspace(BuildOptions(folder=folder)).workspace
        for method in (*STARTING_METHODS, *CONTROLS):
            workspace.scores.summary(BankSpec(method, 5))

    return built_once(fixtures_folder / "tiny", build)


@pytest.fixture
def tiny(built_tiny, tmp_path):
    """A private copy of a small sample, with the tiny network, CRAFT and ICE."""
    return Workspace(shutil.copytree(built_tiny, tmp_path / "workspace"))


@pytest.fixture(scope="session")
def built_study(built_tiny, fixtures_folder):
    def build(folder):
        workspace = Workspace(shutil.copytree(built_tiny, folder / "workspace"))
        config = Config(
            arms=("ice:5", "random:5", "none"),
            test_trials=8,
            completion_code="DONE42",
            consent="I agree.",
        )
        create_study(workspace, folder / "study", config)
        shutil.rmtree(workspace.folder)

    return built_once(fixtures_folder / "study", build) / "study"


@pytest.fixture
def study(built_study, tmp_path):
    """A private copy of a three-arm study with no answers, whose workspace has been deleted."""
    return Study.open(shutil.copytree(built_study, tmp_path / "study"))


@pytest.fixture
def run(capsys):
    """Runs a command on a workspace or its folder, and returns what it printed."""

    def run(command, workspace, *arguments, status=0):
        folder = getattr(workspace, "folder", workspace)
        with pytest.raises(SystemExit) as stopped:
            main([command, "-w", str(folder), *map(str, arguments)])
        captured = capsys.readouterr()
        assert stopped.value.code == status, captured.err
        return captured

    return run


@pytest.fixture
def pictures(built_tiny, tmp_path):
    """A user's folder: three classes of 15 drawn pictures."""
    for name in ("boat", "bus", "helicopter"):
        shutil.copytree(built_tiny / "photos" / name, tmp_path / "pictures" / name)
    return tmp_path / "pictures"


@pytest.fixture(scope="session")
def tiny_weights(built_tiny, tmp_path_factory):
    """The trained tiny network as a user's file. Its outputs are the sample's six classes."""
    workspace, path = Workspace(built_tiny), tmp_path_factory.mktemp("weights") / "mine.safetensors"
    save_file(workspace.store.read_arrays(weights_name(workspace.manifest.model.key)), path)
    return path


@pytest.fixture
def read_only_mount(monkeypatch):
    """Makes a folder look read-only, and fails the test if anything in it changes after that."""
    access, before = os.access, {}

    def state(folder):
        return {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))}

    def allowed(path, mode, **options):
        mounted = any(Path(path).is_relative_to(folder) for folder in before)
        return access(path, mode, **options) and not (mounted and mode & os.W_OK)

    monkeypatch.setattr(os, "access", allowed)
    yield lambda folder: before.update({folder: state(folder)})
    assert {folder: state(folder) for folder in before} == before


@pytest.fixture(scope="module")
def browser():
    chromium = os.environ.get("SURF_CHROMIUM") or shutil.which("chromium")
    require(chromium, "install Chromium, or set SURF_CHROMIUM to a browser of its family")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    # The proxy's certificate is made by the test.
    with browser.new_context(
        viewport={"width": 1440, "height": 900}, ignore_https_errors=True
    ) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error.message))
        yield page
        assert errors == []
        expect(page.get_by_test_id("stException")).to_have_count(0)
