"""The package, installed in a new environment and run from another folder."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from browsing import from_menu
from huggingface_hub.constants import HF_HUB_CACHE
from playwright.sync_api import expect
from support import require, serving

PROJECT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def wheel(scratch):
    subprocess.run([*PIP, "wheel", *OFFLINE, "-w", scratch, PROJECT], check=True)
    return next(scratch.glob("*.whl"))


def git_url(scratch):
    """A new repository of the working tree, so that what is not yet committed is tested too."""
    require(shutil.which("git"), "install git")
    leave_out = shutil.ignore_patterns(
        ".git", ".venv", ".hypothesis", "*cache", "__pycache__", "node_modules"
    )
    copy = shutil.copytree(PROJECT, scratch / "repository", ignore=leave_out)
    git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
        subprocess.run([*git, *step], check=True)
    return f"git+{copy.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_it_runs_with_its_pages_theme_and_assets(page, photos, tmp_path, monkeypatch, source):
    venv.create(environment := tmp_path / "environment", symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": str(environment)}))
    # The dependencies are borrowed; a folder in a .pth file comes after the environment's own.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = ["--python", environment / "bin" / "python"]
    install = ["install", *OFFLINE, "--ignore-installed", source(tmp_path)]
    subprocess.run([*PIP, *python, *install], check=True)

    def package_files():
        return {p: p.stat().st_mtime_ns for p in (packages / "explorer").rglob("*") if p.is_file()}

    before = package_files()
    assert packages / "explorer/_bundled/assets/bundles/app.js" in before
    assert packages / "explorer/_bundled/pages/images/page.py" in before
    assert not (packages / "pages").exists()
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SURF_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user-cache"))
    monkeypatch.setenv("HF_HUB_CACHE", HF_HUB_CACHE)
    command = [environment / "bin" / "surf-explorer"]
    with serving("-w", "workspace", "--caltech101", photos, command=command) as server:
        page.goto(server.address)
        expect(page.locator(".surf-card")).to_have_count(2)
        reveal = page.get_by_role("button", name="Reveal")
        expect(reveal).to_have_css("background-color", "rgb(91, 71, 219)")
        page.goto(f"{server.address}/images?image=panda/image_0001.jpg")
        expect(page.locator(".surf-card").first).to_be_visible()
        assert (tmp_path / "user-cache" / "surf-explorer").is_dir()
        from_menu(page, "Benchmark")
        expect(page.get_by_text("C-SHAP-Eval (CE)")).to_be_visible()
    assert package_files() == before
