"""Our speed beside craft-xai's, overcomplete's, scikit-learn's, plain PyTorch's and ONNX Runtime's.

pip install -r benchmarks/requirements.txt
python benchmarks/peers.py WORKSPACE [craft] [ice] [embedding]

Each ratio is taken in one process, on the same data. Errors are ‖A - UV‖ / ‖A‖ on the peer's own
float32 matrix, with the best non-negative U for each side's V.
"""

import io
import sys
import tempfile
import types
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import matplotlib.cm
import numpy as np
import torch
from harness import linked_copy, print_machine, sized, timed
from sklearn.decomposition import NMF

from explorer.arrays import Array
from explorer.concepts.projections import NonNegative
from explorer.methods import craft
from explorer.methods.base import Source
from explorer.methods.ice import ICE
from explorer.methods.spec import CURVE_KS, BankSpec
from explorer.models.classifier import normalise
from explorer.storage.progress import silently
from explorer.storage.task_runner import run_tasks
from explorer.workspace.banks.stored_group import StoredGroup
from explorer.workspace.workspace import Workspace

CRAFT_CLASSES = ("helicopter", "airplanes")
ICE_CLASSES = sized((*CRAFT_CLASSES, "elephant", "laptop"), ("helicopter",))
ICE_KS = sized(CURVE_KS, (2,))
BATCH_SIZES = sized((1, 4, 8, 32), (4,))
CPU = torch.device("cpu")


def error(data: Array, concepts: Array) -> float:
    codes = NonNegative().scores(data, concepts[None])[:, 0]
    return float(np.linalg.norm(data - codes @ concepts) / np.linalg.norm(data))


def report(label: str, theirs: float, ours: float, errors: Any = ()) -> None:
    line = f"{label}: theirs {theirs:.3g} s, ours {ours:.3g} s, {theirs / ours:.1f}x"
    if len(errors):
        line += "; error {:.5f} against our {:.5f}".format(*np.mean(errors, axis=0))
    print(line, flush=True)


@dataclass(frozen=True)
class FromPhotos(StoredGroup):
    """Uses no stored embedding, and only the photos that the crops come from."""

    @property
    def images(self) -> Array:  # type: ignore[override]
        count = self.embedded.manifest.settings.crop_images
        return self.embedded.predictions.training_images(self.target)[:count]


def compare_craft(workspace: Workspace) -> None:
    # Its torch module imports TensorFlow without using it.
    sys.modules["tensorflow"] = types.ModuleType("tensorflow")
    from craft.craft_torch import Craft

    del sys.modules["tensorflow"]
    model = workspace.model
    network: Any = model.classifier().network

    def logits(maps: torch.Tensor) -> torch.Tensor:
        return torch.tensor(workspace.head.logits(maps.mean(dim=(2, 3)).numpy()))

    def theirs(group: FromPhotos, k: int) -> tuple[Array, Array]:
        seen = []

        def features(inputs: torch.Tensor) -> torch.Tensor:
            maps = network.forward_features(inputs)
            seen.append(maps.mean(dim=(2, 3)))
            return maps

        inputs = normalise(workspace.photos.pixels(group.images), CPU).contiguous()
        peer = Craft(features, logits, k, device="cpu")
        crops, _, concepts = peer.fit(inputs)
        peer.estimate_importance(inputs, group.target)
        return torch.cat(seen)[: len(crops)].numpy(), concepts

    def prepare(group: FromPhotos) -> tuple[Source, Any]:
        cells = model.embed(workspace.photos.pixels(group.images))["cells"].astype(np.float32)
        held = types.SimpleNamespace(
            target=group.target, images=group.images, crops=group.crops, cells=lambda: cells
        )
        source = Source(
            layer=workspace.model.last_layer,
            readout=workspace.head,
            groups=[cast(Any, held)],
            options={"penalty": 0},
        )
        return source, craft.prepare(source)

    # A process's first pass prepares the processor's kernels, which neither side is charged for.
    (view,) = workspace.photos.pixels([0])
    model.embed([view] * 4)
    craft.svd_start(view[0].astype(np.float32))
    network(normalise(view[None], CPU))

    seconds, errors = np.zeros((2, 2)), [list[Any](), list[Any]()]
    for name in CRAFT_CLASSES:
        group = FromPhotos(workspace, workspace.banks.features(), workspace.class_named(name))
        (source, prepared), preparing = timed(prepare, group)
        seconds[0, 1] += preparing
        for row, k in enumerate((5, 10)):
            bank, our_seconds = timed(craft.fit, source, prepared, k)
            (data, concepts), their_seconds = timed(theirs, group, k)
            seconds[row] += their_seconds, our_seconds
            errors[row].append((error(data, concepts), error(data, bank.vectors[0])))
    seconds /= len(CRAFT_CLASSES)
    report("CRAFT, photos to importances, a class", seconds[0, 0], seconds[0, 1], errors[0])
    report("CRAFT, from K = 5 to 10, a class", seconds[1, 0], seconds[1, 1], errors[1])


def compare_ice(workspace: Workspace) -> None:
    # Its plotting module calls this on import, and matplotlib 3.11 no longer has it.
    vars(matplotlib.cm).setdefault("get_cmap", matplotlib.colormaps.get_cmap)
    from overcomplete.optimization import NMF as OvercompleteNMF

    targets = [workspace.images.classes.index(name) for name in ICE_CLASSES]
    cells = [workspace.banks.groups[target].cells() for target in targets]
    rows = [each.reshape(-1, each.shape[-1]) for each in cells]

    def overcomplete(data: Array, k: int) -> Array:
        return OvercompleteNMF(k).fit(torch.tensor(data))[1].numpy()

    def scikit_learn(data: Array, k: int) -> Array:
        return NMF(k, random_state=0).fit(data).components_

    with tempfile.TemporaryDirectory(dir=workspace.folder.parent) as scratch:
        fresh = Workspace(linked_copy(workspace.folder, Path(scratch), "model", "embeddings"))
        tasks = [task for k in ICE_KS for task in fresh.banks.plan(BankSpec(ICE, k), targets)]
        _, our_seconds = timed(run_tasks, tasks, "", silently)
        ours = [fresh.banks.get(BankSpec(ICE, k), [t]).vectors[0] for t in targets for k in ICE_KS]
    problems = [(data, k) for data in rows for k in ICE_KS]
    for title, fit in (("scikit-learn", scikit_learn), ("overcomplete", overcomplete)):
        results = [timed(fit, *problem) for problem in problems]
        errors = [
            (error(data, their), error(data, our))
            for (data, _), (their, _), our in zip(problems, results, ours, strict=True)
        ]
        label = f"ICE at {len(ICE_KS)} K for {len(targets)} classes, against {title}"
        report(label, sum(seconds for _, seconds in results), our_seconds, errors)


def compare_embedding(workspace: Workspace) -> None:
    """Each peer runs the network alone, at its best batch size. We also decode, and make cells."""
    import onnxruntime

    images = workspace.images.scored[: sized(64, 4)]
    classifier, model = workspace.model.classifier(), workspace.model
    inputs = classifier.inputs(workspace.photos.pixels(images), CPU).contiguous()

    def exported(size: int) -> Callable[[torch.Tensor], object]:
        file: Any = io.BytesIO()
        torch.onnx.export(
            classifier.network, (inputs[:size],), file, input_names=["x"], dynamo=False
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        session = onnxruntime.InferenceSession(file.getvalue(), options)
        return lambda batch: session.run(None, {"x": batch.numpy()})

    def each_image(run: Callable[[torch.Tensor], object], size: int) -> float:
        with torch.inference_mode():
            run(inputs[:size])
            return timed(lambda: list(map(run, inputs.split(size))))[1] / len(inputs)

    def ours() -> Array:
        with ThreadPoolExecutor(2) as pool:
            views = pool.map(lambda n: model.pixels(workspace.photos.open(n)), images)
            return model.embed(views)["pooled"]

    peers = {
        "PyTorch": {size: each_image(classifier.network, size) for size in BATCH_SIZES},
        "ONNX Runtime": {size: each_image(exported(size), size) for size in BATCH_SIZES[:3]},
    }
    plain = model.embedder().embed(workspace.photos.pixels(images[:4]))["pooled"]
    model.embed(workspace.photos.pixels(images[:4]))
    pooled, seconds = timed(ours)
    gap = np.abs(workspace.head.logits(pooled[:4]) - workspace.head.logits(plain)).max()
    for name, times in peers.items():
        best = min(times, key=times.__getitem__)
        report(
            f"An image, against {name} in batches of {best} (logits within {gap:.0e})",
            times[best],
            seconds / len(images),
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print_machine()
    comparisons = {"craft": compare_craft, "ice": compare_ice, "embedding": compare_embedding}
    for chosen in sys.argv[2:] or comparisons:
        comparisons[chosen](Workspace(Path(sys.argv[1])))
