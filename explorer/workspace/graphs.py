"""Running a network on the CPU without torch, from an ONNX graph that is kept in the cache.

A graph is exported once from the model's own weights, and must give PyTorch's numbers. It is never
read from a workspace, which may be someone else's.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import numpy as np

from explorer import __version__
from explorer.arrays import Array, Arrays, stored_embeddings
from explorer.data.decoding.resizing import resized_levels
from explorer.errors import Interrupted, UserError
from explorer.models.preprocessing import Preprocessing, probe_photos
from explorer.paths import cache_folder
from explorer.processors import (
    DEVICE_VARIABLE,
    in_threads,
    items_at_once,
    may_have_gpu,
    return_freed_memory,
    thread_count,
)
from explorer.storage.store import ReadOnly, Store, make_key
from explorer.storage.tasks import Result, Task
from explorer.workspace.manifest import ModelRecord
from explorer.workspace.trained_weights import layers_key

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

# Of an output's largest value.
_TOLERANCE = 2e-4
_KEPT_BYTES = 2 * 10**9
_EXPORT_SECONDS = 8
_CHECK = "first probe"
_open_graphs: WeakValueDictionary[Path, "Graph"] = WeakValueDictionary()


class Graph:
    """A network on ONNX Runtime. Threads may share it.

    Each picture is run alone, so its numbers never depend on the others. A lone picture is spread
    over all the cores. Several at once get a core each, which gets through them sooner.
    """

    def __init__(self, source: Path | bytes, preprocessing: Preprocessing) -> None:
        """Load a graph. Raise ValueError unless it gives the embedding that PyTorch left in it."""
        self._source, self._size = source, preprocessing.framing.size
        self._alone = _session(source, thread_count())
        self._beside_others: InferenceSession | None = None
        self._running, self._lock = 0, Lock()
        expected = json.loads(self._alone.get_modelmeta().custom_metadata_map[_CHECK])
        if not _agree(self.run(_probes(preprocessing, 1))[:1], [np.array(expected)]):
            raise ValueError("The graph does not give PyTorch's numbers.")

    def embed(self, pixels: Iterable[Array]) -> Arrays:
        """Return the "pooled" (N, D) embeddings and the (N, G, H, D) "cells" of N views."""
        return stored_embeddings(*self.run(pixels))

    def pieces(self, pictures: Iterable[Array]) -> Array:
        """Return the (N, D) embeddings of pictures of any size, resized to the network's."""
        return self.run(resized_levels(picture, self._size) for picture in pictures)[0]

    def run(self, pixels: Iterable[Array]) -> list[Array]:
        """Return the embeddings and the cells of (H, W, 3) views, both in float32."""
        outputs = in_threads(self._run_one, pixels)
        return [np.concatenate(part) for part in zip(*outputs, strict=True)]

    def _run_one(self, view: Array) -> list[Array]:
        with self._lock:
            session = self._shared_session() if self._running else self._alone
            self._running += 1
        try:
            return session.run(None, {"levels": view[None].astype(np.float32, order="C")})
        finally:
            with self._lock:
                self._running -= 1

    def _shared_session(self) -> "InferenceSession":
        """A session's threads are fixed, so this is a second one, made when it is first needed."""
        if not self._beside_others:
            self._beside_others = self._alone
            with suppress(Exception):  # the cache may have been emptied since
                self._beside_others = _session(self._source, thread_count() - items_at_once() + 1)
        return self._beside_others


def _session(source: Path | bytes, threads: int) -> "InferenceSession":
    import onnxruntime

    # The package's own switch comes too late where the user's program imported it first.
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    # Idle threads must not spin on the cores that decode photos and draw pages.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])
    return_freed_memory()
    return session


def graph_of(store: Store, record: ModelRecord) -> Graph | None:
    """Return a model's graph, exporting it on first use, or None if PyTorch has to run it."""
    for _ in ("as it is kept", "made again"):
        if not (task := export_task(store, record)):
            break
        try:
            task.run()
        except (Interrupted, ReadOnly):  # the cache has no room for it, say
            break
        file = task.store.root / task.name
        try:
            if not file.stat().st_size:
                break
            graph = _open_graphs.get(file) or Graph(file, record.preprocessing)
        except Exception:  # it is damaged, and ONNX Runtime's errors have no other common class
            task.store.remove(task.name)
            continue
        with suppress(OSError):
            os.utime(file)
        return _open_graphs.setdefault(file, graph)
    return None


def export_task(store: Store, record: ModelRecord) -> Task | None:
    """Return the task that puts a model's graph in the cache, or None if it gets none here.

    A user's own code gets none, since tracing could miss a branch in it.
    """
    backbone = record.backbone
    if (backbone and (backbone.is_live or backbone.code)) or record.anatomy.cells == "crops":
        return None
    if not (find_spec("onnxruntime") and find_spec("onnx") and _runs_on_cpu()):
        return None
    # A workspace's own keys are not trusted: these are checked against the weights on export.
    base = [backbone.digest, backbone.architecture, backbone.options] if backbone else record.base
    layers = [record.variant, layers_key(store, record)] if record.recipe else []
    reading = record.preprocessing.identity, asdict(record.anatomy)
    name = f"{make_key(__version__, base, layers, reading)}.onnx"

    def export() -> Result:
        # Once imported, torch holds most of a gigabyte for good, so another process imports it.
        if _graphs().writable and "torch" not in sys.modules:
            command = [sys.executable, "-P", "-m", __name__, str(store.root), name]
            subprocess.run(command, input=json.dumps(asdict(record)).encode(), check=False)
        _export_here(store, record, name)
        return {}, {}

    return _Export(_graphs(), name, "Exporting the network", _EXPORT_SECONDS, export)


class _Export(Task):
    """A task that writes its own file. If that is empty, the network cannot be run as a graph."""

    def run(self) -> None:
        if not self.done:
            self.make()


def _runs_on_cpu() -> bool:
    if chosen := os.environ.get(DEVICE_VARIABLE):
        return chosen.strip().lower() == "cpu"
    if "torch" not in sys.modules and not may_have_gpu():
        return True
    from explorer.models.running.devices import best_device

    return best_device().type == "cpu"


def _graphs() -> Store:
    return Store(cache_folder() / "graphs")


def _export_here(store: Store, record: ModelRecord, name: str) -> None:
    (graphs := _graphs()).check_writable()
    with graphs.holding(name):
        if not graphs.has(name):
            graphs.write_bytes(name, _exported(store, record))
    with suppress(OSError):
        files = sorted(graphs.root.glob("*.onnx"), key=lambda file: file.stat().st_mtime)
        while len(files) > 1 and sum(file.stat().st_size for file in files) > _KEPT_BYTES:
            files.pop(0).unlink()


def _exported(store: Store, record: ModelRecord) -> bytes:
    """Return a model's graph, or nothing if it differs from PyTorch on photos it has not seen."""
    from explorer.models.running.devices import attempt
    from explorer.models.running.embedder import Embedder
    from explorer.models.running.speedups import as_onnx
    from explorer.workspace.networks import load_classifier

    embedder = Embedder(load_classifier(store, record, None))
    probes = _probes(record.preprocessing, 2)
    expected = embedder.run(probes)
    with attempt(Exception):
        notes = {_CHECK: json.dumps(expected[0][:1].tolist())}
        graph = as_onnx(embedder.network, embedder.of_levels, probes[0].shape, notes)
        if _agree(Graph(graph, record.preprocessing).run(probes), expected):
            return graph
    return b""


def _probes(preprocessing: Preprocessing, count: int) -> list[Array]:
    size = preprocessing.framing.size
    return [np.asarray(photo.resize(size[::-1])) for photo in probe_photos(size)[:count]]


def _agree(found: Sequence[Array], expected: Sequence[Array]) -> bool:
    return all(
        ours.shape == own.shape and np.abs(ours - own).max() <= _TOLERANCE * np.abs(own).max()
        for ours, own in zip(found, expected, strict=True)
    )


if __name__ == "__main__":
    # The process that started this one tries again, and tells the user what is wrong.
    with suppress(UserError, KeyboardInterrupt):
        asked = ModelRecord.from_json(json.load(sys.stdin))
        _export_here(Store(Path(sys.argv[1])), asked, sys.argv[2])
