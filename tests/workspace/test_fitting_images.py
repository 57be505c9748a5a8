"""Every method is offered the same training images, and each row says how many it used."""

import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest

from explorer.benchmark.comparison import compare
from explorer.benchmark.provenance import methods_paragraph
from explorer.methods.autoencoders.batch_topk import BATCH_TOPK
from explorer.methods.autoencoders.mp_sae import MP_SAE
from explorer.methods.ice import ICE
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.workspace.embeddings import Embeddings
from explorer.workspace.manifest import Settings
from explorer.workspace.workspace import Workspace


@pytest.fixture
def capped(tiny):
    """Its classes have more training images than the 4, or for crops 2, that may be used."""
    settings = replace(tiny.manifest.settings, fit_images=4, crop_images=2)
    replace(tiny.manifest, settings=settings).write(tiny.store)
    return Workspace(tiny.folder)


def first_of_each_class(workspace, count):
    training, predicted = workspace.images.having("train"), workspace.predictions.classes
    chosen = [workspace.predictions.training_images(target)[:count] for target in range(6)]
    assert np.bincount(predicted[training]).max() > count
    return set(np.concatenate(chosen).tolist())


@pytest.mark.parametrize("method", [ICE, PURSUIT, BATCH_TOPK, MP_SAE], ids=lambda m: m.name)
def test_a_fit_reads_the_same_training_images_as_any_other(capped, method, monkeypatch):
    expected, read, gather = first_of_each_class(capped, 4), set(), Embeddings._gather

    def watched(self, images, key):
        read.update(images.tolist())
        return gather(self, images, key)

    monkeypatch.setattr(Embeddings, "_gather", watched)
    capped.banks.get(BankSpec(method, 1))
    assert read - set(capped.images.having("validation").tolist()) == expected


def test_few_classes_get_more_images_each():
    limits = [Settings.for_classes(count).fit_images for count in (1, 10, 20, 101)]
    assert limits == [200, 200, 100, 60]


def test_each_row_gives_its_count(capped, run):
    whole, cropped = (len(first_of_each_class(capped, count)) for count in (4, 2))
    asked = ("--methods", "pursuit,craft,random", "--k", "1")
    rows = json.loads(run("benchmark", capped, *asked, "--json").out)["rows"]
    counts = [(row["fitted_images"], row["fitted_images_per_class"]) for row in rows]
    assert counts == [(whole, 4), (cropped, 2), (None, None)]
    lines = csv.DictReader(io.StringIO(run("benchmark", capped, *asked, "--csv").out))
    assert [line["fitted_images"] for line in lines] == [str(whole), str(cropped), ""]
    assert "Images fitted" in run("benchmark", capped, *asked).out
    specs = [BankSpec(capped.method(name), 1) for name in ("craft", "pursuit")]
    assert (
        f"found in {whole} training images, up to 4 for each class (Pursuit); and in {cropped} "
        "training images, up to 2 for each class (CRAFT)."
    ) in methods_paragraph(capped, compare(capped, specs))
