"""After any option of `build` is changed, every result is what a fresh workspace would give."""

import shutil
import zlib
from types import SimpleNamespace

import numpy as np
import pytest
from pandas import DataFrame
from PIL import Image
from safetensors.numpy import load_file, save_file

import explorer
from explorer.atlas.atlas import Atlas
from explorer.atlas.suspects import ObjectEvidence
from explorer.audit.columns import OwnColumns
from explorer.audit.confusions import MistakeConcepts
from explorer.audit.doubts import LabelDoubts
from explorer.audit.photo_tests import PhotoTest
from explorer.benchmark.checks import picture_match, sanity
from explorer.benchmark.checks.sanity import SanityRow
from explorer.benchmark.checks.stability import stability_of
from explorer.data.alterations import TESTS
from explorer.data.datasets.sample import CLASSES
from explorer.methods.exact import EXACT
from explorer.methods.ice import ICE
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.models.running.embedder import Embedder
from explorer.storage.kinds import all_kinds
from explorer.workspace.altered_photos import AlteredPhotos
from explorer.workspace.banks.examples import examples_of
from explorer.workspace.names import proposals
from explorer.workspace.workspace import Workspace

NEW_MODEL = {"retrain": True}
# Each option's new value, with any other options that it takes. A function is given the folder
# of the inputs.
CHANGES = {
    "only_classes": {"only_classes": True},
    "head": {"head": "new"},
    "titles": {"titles": {"boat": "Dinghy"}},
    "group": {"group": "owner"},
    "upright": {"upright": True},
    "columns": {"columns": ["corrected"]},
    "task": {"task": "regression", "columns": ["length", "width"], "head": "new"},
    "data": {"data": lambda inputs: inputs / "photos" / "fewer.csv"},
    "class_names": {"class_names": list(CLASSES)[::-1]},
    "model": {"model": lambda inputs: inputs / "other.safetensors", **NEW_MODEL},
    "size": {"size": 96, **NEW_MODEL},
    "resize": {"resize": 100, **NEW_MODEL},
    "interpolation": {"interpolation": "nearest", **NEW_MODEL},
    "mean": {"mean": 0.3, **NEW_MODEL},
    "std": {"std": 0.4, **NEW_MODEL},
    "pixel_range": {"pixel_range": (0, 30_000)},
    "finetune": {"finetune": True, **NEW_MODEL},
}
# Segments need SAM, training files are deleted at once, and the others are of Caltech-101 alone.
NOT_COMPARED = {"segments", "sizes", "training", "paper-checks"}


@pytest.fixture(scope="module", autouse=True)
def stand_ins():
    """Fixed projections of the pixels or the text stand in for DINOv2 and SigLIP, and sums of its
    inputs for the sanity check's training."""
    projection = np.random.default_rng(0).normal(size=(48, 768)).astype(np.float32)

    def of_pictures(pixels):
        step = pixels.shape[1] // 4
        return (pixels[:, ::step, ::step][:, :4, :4].reshape(-1, 48) + 1.0) @ projection

    def of_texts(texts):
        return projection[[zlib.crc32(text.encode()) % 48 for text in texts]]

    def quick_check(banks, head, *arrays):
        sums = {str(n): {"sum": float(each.sum())} for n, each in enumerate([head.weight, *arrays])}
        return [SanityRow("", 1, 0, 0, sums)]

    helper = SimpleNamespace(embed=of_pictures, embed_pictures=of_pictures, embed_texts=of_texts)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(picture_match, "dinov2", lambda: helper)
        patch.setattr(proposals, "siglip", lambda: helper)
        patch.setattr(sanity, "sanity_check", quick_check)
        patch.setattr(picture_match, "_FEWEST_IMAGES", 2)
        # A rebuild reuses embeddings, whose last digit would depend on the rest of their batch.
        patch.setattr(Embedder, "_batch_size", property(lambda _: 1, lambda *_: None), False)
        yield


@pytest.fixture(scope="module")
def inputs(built_tiny, tiny_weights, tmp_path_factory):
    """Two classes of small photos, among them one that lies on its side and one of 16 bits."""
    folder, rows = tmp_path_factory.mktemp("inputs"), []
    (folder / "photos").mkdir()
    for name in ("boat", "bus"):
        for number, path in enumerate(sorted((built_tiny / "photos" / name).iterdir())):
            photo, exif = Image.open(path).convert("RGB").resize((80, 80)), Image.Exif()
            if number == 0:
                exif[0x0112] = 6
            elif number == 1:
                photo = Image.fromarray(np.asarray(photo.convert("L")).astype(np.uint16) * 200)
            photo.save(folder / "photos" / f"{name}{number}.png", exif=exif)
            corrected = "bus" if number == 2 else name
            row = (f"{name}{number}.png", name, corrected, f"p{number // 3}", number, len(name))
            rows.append(row)
    table = DataFrame(rows, columns=["image", "class", "corrected", "owner", "length", "width"])
    table.to_csv(folder / "photos" / "all.csv", index=False)
    table[:-2].to_csv(folder / "photos" / "fewer.csv", index=False)
    weights = load_file(tiny_weights)
    save_file(weights, folder / "mine.safetensors")
    save_file(
        weights | {"fc.weight": weights["fc.weight"][::-1].copy()}, folder / "other.safetensors"
    )
    return folder


def built(folder, inputs, **changes):
    options = {
        "data": inputs / "photos" / "all.csv",
        "columns": ["class"],
        "group": "none",
        "model": inputs / "mine.safetensors",
        "architecture": "tiny",
        "class_names": list(CLASSES),
        "preprocessing": "architecture",
        "size": 64,
        "methods": [],
    }
    options |= {name: each(inputs) if callable(each) else each for name, each in changes.items()}
    return Workspace(explorer.build_workspace(folder, **options).folder)


def every_task(workspace):
    """A task of each kind."""
    ice, atlas = BankSpec(ICE, 2), Atlas(workspace, BankSpec(PURSUIT))
    tasks = [
        workspace.predictions_task(),
        *workspace.embeddings.tasks([0]),
        workspace.embeddings.view_task(0, "mirrored"),
        workspace.banks.prepared(ice, 0),
        workspace.banks.part(ice, 0),
        workspace.banks.task(atlas.spec),
        workspace.scores.task(ice),
        stability_of(workspace).task(ice),
        picture_match.picture_match_of(workspace).task(ice),
        workspace.proposals.task(ice),
        atlas.measured.summary_task(),
        atlas.measured.table_task(whole=False),
        atlas.map_task(),
        ObjectEvidence(atlas).task,
        *AlteredPhotos(workspace).tasks(TESTS["mirror"], workspace.images.scored),
        PhotoTest(workspace, TESTS["mirror"]).task,
        OwnColumns(workspace).task,
        examples_of(workspace).task(atlas.spec),
        workspace.scores.task(BankSpec(ICE, 2, layer="layer3")),
    ]
    if workspace.images.has_true_classes:
        tasks += [MistakeConcepts(workspace).task, LabelDoubts(workspace).task]
        tasks += [workspace.pictured.task(BankSpec(EXACT, 2)), sanity.sanity_task(workspace)]
    return tasks


@pytest.fixture(scope="module")
def first(inputs, tmp_path_factory):
    workspace = built(tmp_path_factory.mktemp("first"), inputs)
    for task in every_task(workspace):
        task.run()
    return workspace


@pytest.mark.parametrize("option", CHANGES)
def test_a_changed_option_leaves_nothing_stale(first, inputs, tmp_path, monkeypatch, option):
    changes = CHANGES[option]
    changed = built(shutil.copytree(first.folder, tmp_path / "changed"), inputs, **changes)
    tasks = every_task(changed)
    assert not all(task.done for task in tasks), "the option changed nothing"
    # After a new network, it is enough to compare the predictions and whatever was kept.
    found = {t.name: t.result() for t in tasks if t.done or "retrain" not in changes}
    assert changed.predictions_task().name in found
    monkeypatch.setenv("SURF_CACHE_DIR", str(tmp_path / "empty-cache"))
    fresh = built(tmp_path / "fresh", inputs, **changes)
    assert (changed.images, changed.titles) == (fresh.images, fresh.titles)
    assert changed.manifest.model.note == fresh.manifest.model.note
    expected = {task.name: task for task in every_task(fresh)}
    assert list(expected) == [task.name for task in tasks]
    for name, result in found.items():
        np.testing.assert_equal(result, expected[name].result(), err_msg=name)


def test_every_kind_is_among_those_compared(first):
    made = {kind.name for kind in all_kinds() if first.store.names(kind.pattern)}
    assert {kind.name for kind in all_kinds() if kind.remade} - made == NOT_COMPARED
