"""Forward passes from a graph in the cache, and when PyTorch takes over."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from explorer import processors
from explorer.data.decoding.framing import crops_of
from explorer.models.running import speedups
from explorer.models.running.embedder import Embedder
from explorer.workspace import graphs
from explorer.workspace.graphs import Graph, export_task
from explorer.workspace.model import Model
from explorer.workspace.trained_weights import weights_name


@pytest.fixture
def kept(tmp_path, monkeypatch):
    """The folder of graphs, in a cache that starts empty."""
    monkeypatch.setenv("SURF_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("SURF_DEVICE", "cpu")
    return tmp_path / "cache" / "graphs"


def runner(workspace):
    return Model(workspace.store, workspace.model.record).runner()


def test_a_graph_gives_pytorchs_numbers_whatever_is_embedded_beside_a_photo(tiny, kept):
    graph, plain, pixels = runner(tiny), tiny.model.embedder(), tiny.photos.pixels(range(6))
    assert isinstance(graph, Graph)
    for ours, own in zip(graph.run(pixels), plain.run(pixels), strict=True):
        np.testing.assert_allclose(ours, own, atol=1e-4)
    crops = crops_of(pixels[0], [(0, 0, 64), (160, 100, 64)])
    np.testing.assert_allclose(graph.pieces(crops), plain.pieces(crops), atol=1e-4)
    np.testing.assert_array_equal(graph.run(pixels[3:4])[1][0], graph.run(pixels)[1][3])


def test_a_graph_runs_many_photos_after_the_cache_is_emptied(tiny, kept):
    graph, pixels = runner(tiny), tiny.photos.pixels(range(20))
    shutil.rmtree(kept)
    np.testing.assert_array_equal(graph.run(pixels)[0][7], graph.run(pixels[7:8])[0][0])


def test_one_thread_runs_a_graph_exactly_as_two_do(tiny, kept, monkeypatch):
    results = []
    for threads in "12":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        results.append(runner(tiny).run(tiny.photos.pixels(range(3))))
    np.testing.assert_equal(*results)


def test_a_new_photo_is_explained_without_torch_even_while_the_graph_is_made(tiny, kept, tmp_path):
    Image.effect_noise((300, 200), 60).save(photo := tmp_path / "new.png")
    script = f"""
import sys, explorer
result = explorer.open_workspace({str(tiny.folder)!r}).explain({str(photo)!r}, "craft")
print([result.model_logits.tolist(), int("torch" in sys.modules)])
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    logits, has_torch = json.loads(ran.stdout or ran.stderr)
    pixels = tiny.model.pixels(tiny.photos.read(photo))
    expected = tiny.head.logits(tiny.model.embedder().embed([pixels])["pooled"][0])
    np.testing.assert_allclose(logits, expected, atol=1e-3)
    assert not has_torch
    assert len(list(kept.glob("*.onnx"))) == 1
    assert not list(tiny.folder.rglob("*.onnx"))


def test_build_leaves_the_graph_ready(tiny, kept, run):
    assert tiny.model.export_plan()
    run("build", tiny, "--methods", "ice")
    assert not tiny.model.export_plan()


@pytest.mark.parametrize("damage", ["cut short", "other weights", "deleted"])
def test_a_damaged_graph_is_made_again(tiny, kept, damage):
    runner(tiny)
    (file,) = kept.glob("*.onnx")
    sound = file.read_bytes()
    third = len(sound) // 3
    if damage == "deleted":
        shutil.rmtree(kept.parent)
    elif damage == "cut short":
        file.write_bytes(sound[:third])
    else:
        file.write_bytes(sound[:third] + bytes(2000) + sound[third + 2000 :])
    assert isinstance(runner(tiny), Graph)
    assert file.read_bytes() == sound


def test_a_graph_that_differs_from_pytorch_is_never_used_nor_exported_twice(
    tiny, kept, monkeypatch
):
    as_onnx, exports = speedups.as_onnx, []

    def with_other_cells(network, step, *rest):
        exports.append(network)
        return as_onnx(network, lambda x: (step(x)[0], 1.01 * step(x)[1]), *rest)

    monkeypatch.setattr(speedups, "as_onnx", with_other_cells)
    assert [type(runner(tiny)), type(runner(tiny)), len(exports)] == [Embedder, Embedder, 1]


def test_pytorch_runs_without_the_runtime_or_room_for_a_graph(tiny, kept, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "onnxruntime", None)
        assert isinstance(runner(tiny), Embedder)
    kept.parent.mkdir(exist_ok=True)
    kept.touch()
    assert isinstance(runner(tiny), Embedder)


def test_a_graph_is_named_by_the_weights_and_not_by_what_a_workspace_calls_them(tiny, kept):
    store, record = tiny.store, tiny.model.record
    name, weights = export_task(store, record).name, store.read_arrays(weights_name(record.key))
    store.write_arrays(weights_name("edited"), weights | {"fc.bias": weights["fc.bias"] + 1})
    assert export_task(store, replace(record, key="edited")).name == name
    store.write_arrays(weights_name(record.key), weights | {"bn1.bias": weights["bn1.bias"] + 1})
    assert export_task(store, record).name != name


def test_the_least_used_graphs_make_room(tiny, kept, monkeypatch):
    kept.mkdir(parents=True)
    for age, name in enumerate(("older", "newer")):
        (kept / f"{name}.onnx").write_bytes(bytes(10**6))
        os.utime(kept / f"{name}.onnx", (age, age))
    monkeypatch.setattr(graphs, "_KEPT_BYTES", 2 * 10**6)
    runner(tiny)
    assert [(kept / f"{name}.onnx").exists() for name in ("older", "newer")] == [False, True]


def test_a_gpu_gets_no_graph(tiny, kept, monkeypatch):
    monkeypatch.setenv("SURF_DEVICE", "cuda")
    assert export_task(tiny.store, tiny.model.record) is None


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({"cpu.max": "250000 100000\n"}, "3"),
        ({"cpu.max": "50000 100000\n"}, "1"),
        ({"cpu.max": "max 100000\n"}, None),
        ({"cpu.max": "6400000 100000\n"}, None),
        ({"cpu/cpu.cfs_quota_us": "200000\n", "cpu/cpu.cfs_period_us": "100000\n"}, "2"),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
    ],
)
def test_threads_follow_a_containers_quota(files, threads, tmp_path, monkeypatch):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(processors, "_CGROUP", tmp_path)
    monkeypatch.setattr(processors, "_allowed_cores", lambda: 16)
    processors.follow_cpu_quota()
    assert os.environ.get("OMP_NUM_THREADS") == threads
    assert not threads or processors.thread_count() == int(threads)
