"""Our speed beside craft-xai's, overcomplete's, scikit-learn's and a plain timm loop's.

pip install -r benchmarks/requirements.txt
python benchmarks/peers.py WORKSPACE [craft] [ice] [embedding]

Each ratio is taken in one process, on the same data. Errors are ‖A - UV‖ / ‖A‖ on the peer's own
float32 matrix, with the best non-negative U for each side's V. Where the processor has bfloat16,
our crops are embedded in it and the peer's are not.
"""

import sys
import tempfile
import types
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import matplotlib.cm
import numpy as np
import torch
from harness import linked_copy, print_machine, sized, timed
from sklearn.decomposition import NMF

from explorer.arrays import Array
from explorer.cli.shipped_results import FEW_KS
from explorer.concepts.projections import NonNegative
from explorer.data.decoding.framing import VIEW_SIZE
from explorer.methods import craft
from explorer.methods.base import Source
from explorer.methods.ice import ICE
from explorer.methods.spec import BankSpec
from explorer.models.classifier import normalise
from explorer.storage.progress import silently
from explorer.storage.task_runner import run_tasks
from explorer.workspace.banks.stored_group import StoredGroup
from explorer.workspace.workspace import Workspace

CRAFT_CLASSES = ("helicopter", "airplanes")
ICE_CLASSES = sized((*CRAFT_CLASSES, "elephant", "laptop"), ("helicopter",))
ICE_KS = sized(FEW_KS, (2,))
CPU = torch.device("cpu")


def error(data: Array, concepts: Array) -> float:
    codes = NonNegative().scores(data, concepts[None])[:, 0]
    return float(np.linalg.norm(data - codes @ concepts) / np.linalg.norm(data))


def report(label: str, theirs: float, ours: float, errors: Any = ()) -> None:
    line = f"{label}: theirs {theirs:.3g} s, ours {ours:.3g} s, {theirs / ours:.1f}x"
    if len(errors):
        line += "; error {:.5f} against our {:.5f}".format(*np.mean(errors, axis=0))
    print(line, flush=True)


def plain_network(workspace: Workspace) -> Any:
    return workspace.model.classifier().network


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
    network, embedder = plain_network(workspace), workspace.model.embedder()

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
        cells = embedder.embed(workspace.photos.pixels(group.images))["cells"].astype(np.float32)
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
    embedder.crops(view, craft.CROP_BOXES[:4]), embedder.embed([view] * 4)
    craft.svd_start(view[0].astype(np.float32))
    network(normalise(view[None], CPU))

    seconds, errors = np.zeros((2, 2)), [list[Any](), list[Any]()]
    for name in CRAFT_CLASSES:
        group = FromPhotos(workspace, workspace.images.classes.index(name))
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
    images = workspace.images.scored[: sized(96, 4)]
    network, embedder = plain_network(workspace), workspace.model.embedder()
    views = workspace.photos.pixels(images)

    @torch.inference_mode()
    def plain() -> Array:
        batches = normalise(views, CPU).contiguous().split(32)
        return torch.cat([network.forward_features(b).mean(dim=(2, 3)) for b in batches]).numpy()

    def bfloat16() -> Array:
        # Crops are embedded this way; a whole view is the one crop that needs no resizing.
        mosaic = np.concatenate(views)
        return embedder.crops(
            mosaic, [(0, top, VIEW_SIZE) for top in range(0, len(mosaic), VIEW_SIZE)]
        )

    loops = {"plain": plain, "float32": lambda: embedder.embed(views)["pooled"], "bf16": bfloat16}
    runs = [{name: timed(loop) for name, loop in loops.items()} for _ in range(3)]
    seconds = {name: float(np.median([run[name][1] for run in runs])) for name in loops}
    expected = runs[0]["plain"][0]
    for name in ("float32", "bf16"):
        gap = np.linalg.norm(runs[0][name][0] - expected) / np.linalg.norm(expected)
        label = f"Embedding {len(images)} images in {name} (relative difference {gap:.0e})"
        report(label, seconds["plain"], seconds[name])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print_machine()
    comparisons = {"craft": compare_craft, "ice": compare_ice, "embedding": compare_embedding}
    for chosen in sys.argv[2:] or comparisons:
        comparisons[chosen](Workspace(Path(sys.argv[1])))
