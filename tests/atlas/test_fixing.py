"""Finding a concept, listing its images, and removing it."""

import json

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import explorer
from explorer.atlas.atlas import Atlas
from explorer.data.datasets.sample.pictures import is_stamped
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.models.built_in import built_in
from explorer.models.training.recipe import TINY
from explorer.workspace.names.concept_labels import ConceptLabels
from explorer.workspace.workspace import Workspace


def listed(run, workspace, *arguments):
    (rows,) = json.loads(run("concepts", workspace, *arguments, "--json").out).values()
    return rows


def stamped(image):
    name, file = image.split("/")
    return is_stamped(name, int(file[6:10]))


def test_reliance_is_measured_against_other_photos_and_other_outputs(run, tiny):
    atlas, bus = Atlas(tiny, BankSpec(PURSUIT)), tiny.images.classes.index("bus")
    rows = listed(run, tiny, "--class", "bus")
    concept = atlas.find(rows[0]["id"])
    effects = tiny.head.weight @ atlas.bank.vectors[0, concept]
    means = [atlas.amounts(group.images, concept).mean() for group in tiny.banks.groups]
    amount = means[bus] - np.delete(means, bus).mean()
    assert rows[0]["reliance"] == pytest.approx(amount * (effects[bus] - effects.mean()), rel=0.01)
    assert [row["reliance"] for row in rows] == sorted((r["reliance"] for r in rows), reverse=True)
    assert set(rows[0]["patches"][0]) >= {"image", "box"}


def test_the_planted_stamp_is_found_by_a_region_and_ranks_the_stamped_images_first(run, tiny):
    example = next(name for name in tiny.images.names if name.startswith("truck") and stamped(name))
    # Several concepts show the stamp, and their order varies with the training of the network.
    alike = listed(run, tiny, "--like", example, "--region", "20,0,50")[:3]
    found = max(alike, key=lambda row: row["reliance"])["id"]
    images = listed(run, tiny, "--images", found)
    assert len(images) == len(tiny.images.names)
    marks = np.array([stamped(row["image"]) for row in images])
    assert marks[: marks.sum()].mean() > 0.8


def test_a_name_is_found_without_any_extra(run, tiny, monkeypatch):
    monkeypatch.setattr("explorer.atlas.commands.find_spec", lambda name: None)
    ConceptLabels(tiny, BankSpec(PURSUIT), 0).rename(3, "Red hull")
    (row,) = listed(run, tiny, "--search", "HULL")
    assert (row["id"], row["name"], row["name_origin"]) == ("4", "Red hull", "person")


def test_an_edit_is_a_new_workspace_that_is_blind_to_the_concept(run, tiny, tmp_path):
    before = {name: (tiny.folder / name).read_bytes() for name in ("workspace.json", "images.json")}
    weight, out, weights = tiny.head.weight, tmp_path / "edited", tmp_path / "edited.safetensors"
    run("edit", tiny, "--remove", "2,7", "--out", out, "--weights", weights)
    edited, vectors = Workspace(out), tiny.banks.get(BankSpec(PURSUIT)).vectors[0, [1, 6]]
    assert np.abs(edited.head.weight @ vectors.T).max() < 1e-4 < np.abs(weight @ vectors.T).min()
    assert before == {name: (tiny.folder / name).read_bytes() for name in before}
    np.testing.assert_array_equal(Workspace(tiny.folder).head.weight, weight)
    assert all(task.done for task in edited.embeddings.tasks(edited.images.held_out))
    assert json.loads(run("benchmark", out, "--methods", "ice", "--json").out)["rows"]

    network = built_in(TINY, 6, 0).network.eval()
    network.load_state_dict(load_file(weights))
    preprocessing = edited.photos.preprocessing
    pixels = (edited.photos.pixels([0, 40]) / 255 - preprocessing.mean) / preprocessing.std
    with torch.no_grad():
        logits = network(torch.tensor(pixels, dtype=torch.float32).permute(0, 3, 1, 2))
    np.testing.assert_allclose(
        logits, edited.head.logits(edited.embeddings.pooled(np.array([0, 40]))), atol=0.01
    )


def test_a_second_edit_keeps_the_first(tiny, tmp_path):
    first = explorer.open_workspace(tiny.folder)
    vector = first.concepts("pursuit").vector[0]
    twice = first.remove_concepts([1], tmp_path / "once").remove_concepts("5", tmp_path / "twice")
    assert np.abs(twice.head_weight @ vector).max() < 1e-4


def test_an_unknown_concept_or_an_edit_that_leaves_nothing_is_one_sentence(run, tiny, tmp_path):
    everything = ",".join(Atlas(tiny, BankSpec(PURSUIT)).ids)
    for ids, words in (("9999", "has no concept '9999'"), (everything, "leave the model nothing")):
        said = run("edit", tiny, "--remove", ids, "--out", tmp_path / "new", status=2).err
        assert words in said.splitlines()[-1]
    assert not (tmp_path / "new").exists()
