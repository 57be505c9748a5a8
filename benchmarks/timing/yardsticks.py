"""What the rows are held against: Python's start, reading files, and scripts of other libraries."""

import time
from collections.abc import Iterator

from timing.calls import BATCH
from timing.trials import HERE, Row, Timing, Trial, timing_of

START = "Starting Python, with NumPy and Pillow"
READING = "Reading all of the embeddings"
RUNTIME = "ONNX Runtime from a saved graph, with its start; a later photo"
_OUTSIDE = HERE / "outside.py"
# Each workspace's network, and the height and width of its input.
_NETWORKS = {
    "coffee": ("resnet18.a1_in1k", 160, 320),
    "clothes": ("facebook/dinov2-small", 224, 224),
    "caltech": ("resnet50.a1_in1k", 224, 224),
}


def _start(trial: Trial) -> Iterator[Timing]:
    yield timing_of(START, [trial.run("-c", "import numpy, PIL.Image") for _ in range(3)])


def _read(trial: Trial) -> Iterator[Timing]:
    """At most 500 files are read, and stand for the rest."""
    files, seconds = sorted(trial.workspace.glob("embeddings/*")), []
    some = files[:: 1 + len(files) // 500]
    for _ in range(2):
        start = time.perf_counter()
        for file in some:
            file.read_bytes()
        seconds.append((time.perf_counter() - start) * len(files) / len(some))
    yield Timing(READING, seconds)


def saved_graph(trial: Trial, workspace: str) -> str:
    graph = trial.version.folder.parent / f"{workspace}.onnx"
    if not graph.exists():
        trial.run(_OUTSIDE, "export", graph, *_NETWORKS[workspace])
    return str(graph)


def _runtime(workspace: str) -> Row:
    def measure(trial: Trial) -> Iterator[Timing]:
        graph, photos = saved_graph(trial, workspace), trial.new_photos(12)
        first = trial.run(_OUTSIDE, "runtime", graph, photos[0])
        later = trial.run(_OUTSIDE, "runtime", graph, *photos).reported[1:]
        yield Timing(RUNTIME, [first.seconds, *later], first.gigabytes)

    return Row("yardstick", "ONNX Runtime", workspace, measure)


def _timm(trial: Trial) -> Iterator[Timing]:
    runs = [trial.run(_OUTSIDE, "timm", photo) for photo in trial.new_photos(2)]
    yield timing_of("A timm script that only classifies a photo", runs)


def _transformers(trial: Trial) -> Iterator[Timing]:
    finished = trial.run(_OUTSIDE, "transformers", *trial.new_photos(BATCH))
    name = f"A plain transformers loop over {BATCH} photos"
    yield Timing(name, finished.reported, finished.gigabytes)


ROWS = [
    Row("yardstick", "start", "none", _start),
    *(Row("yardstick", "reading", each, _read) for each in (*_NETWORKS, "tenfold")),
    *map(_runtime, _NETWORKS),
    Row("yardstick", "timm", "caltech", _timm),
    Row("yardstick", "transformers", "clothes", _transformers),
]
