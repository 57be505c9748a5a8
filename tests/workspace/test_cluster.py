"""A real Dask scheduler and worker processes, on loopback."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest
from support import COMMAND, free_port, kill_tree, require, wait_until

from explorer.jobs import cluster as cluster_module
from explorer.workspace.workspace import Workspace

WORK = ["--methods", "ice,craft,exact", "--k", "2,3,4,6,7,8"]


@pytest.fixture
def cluster(tmp_path):
    require(find_spec("distributed"), "install the dask extra")
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1"]
            command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            # As Dask's nanny would, so that the workers have fewer threads than a local build.
            env = os.environ | {"OMP_NUM_THREADS": "1"}
            process = subprocess.Popen(command, cwd=tmp_path, env=env, stderr=subprocess.DEVNULL)
            stack.callback(kill_tree, process)
            return process

        start("scheduler", "--port", str(port))
        worker = ("worker", address, "--nthreads", "1", "--no-nanny")
        yield SimpleNamespace(address=address, add_worker=lambda: start(*worker))


def assert_same_within_tolerance(remote, local):
    images = local.images.held_out
    ours, theirs = (each.embeddings.pooled(images) for each in (remote, local))
    assert (np.linalg.norm(ours - theirs, axis=1) < 1e-4 * np.linalg.norm(theirs, axis=1)).all()
    # Scores are paired without their keys, which hash any weights that were trained.
    ours, theirs = (
        {
            name.rpartition("-")[0]: each.store.read_arrays(name)["mae"]
            for name in each.store.names("scores/*.safetensors")
        }
        for each in (remote, local)
    )
    assert ours
    assert ours.keys() == theirs.keys()
    for name in ours:
        np.testing.assert_allclose(ours[name], theirs[name], atol=1e-4, err_msg=name)


def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(run, cluster, tiny, tmp_path):
    for folder in ("embeddings", "prepared", "parts", "banks", "scores"):
        tiny.store.remove(folder)
    local = Workspace(shutil.copytree(tiny.folder, tmp_path / "local"))
    doomed = cluster.add_worker()
    command = [*COMMAND, "build", "-w", tiny.folder, *WORK, "--scheduler", cluster.address]
    build = subprocess.Popen(command)
    try:
        wait_until(lambda: tiny.store.names("parts/*/*.safetensors"))
        kill_tree(doomed)
        made = tiny.store.names("*/**/*.safetensors")
        run("build", local, *WORK)
        # With no worker left nothing moves, so the work is not done by the command itself.
        assert build.poll() is None
        assert tiny.store.names("*/**/*.safetensors") == made
        cluster.add_worker(), cluster.add_worker()
        assert build.wait(timeout=300) == 0
    finally:
        kill_tree(build)
    assert_same_within_tolerance(tiny, local)


def test_a_users_images_are_embedded_and_benchmarked_there(run, cluster, pictures, tmp_path):
    cluster.add_worker()
    source, remote = ("--data", pictures, "--model", "tiny"), ("--scheduler", cluster.address)
    for folder, place in ((tmp_path / "remote", remote), (tmp_path / "local", ())):
        run("build", folder, *source, *place)
        run("benchmark", folder, "--methods", "cdisco", *place)
    assert_same_within_tolerance(Workspace(tmp_path / "remote"), Workspace(tmp_path / "local"))


def test_a_missing_scheduler_or_worker_is_named(run, cluster, tiny, monkeypatch):
    monkeypatch.setattr(cluster_module, "WORKER_SECONDS", 0.5)
    message = run("benchmark", tiny, "--k", 2, "--scheduler", cluster.address, status=2).err
    assert "has no workers" in message
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.5)
    for address in (f"tcp://127.0.0.1:{free_port()}", "nonsense://"):
        assert "No Dask scheduler" in run("build", tiny, "--scheduler", address, status=2).err
