"""The one migration: what it mends, what it says, and that it can be killed at any step."""

import json
import shutil
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from released.comparing import held_out, trained_on
from released.replaying import BOAT, FIRST, LATEST, SECOND, command, only, output
from safetensors.torch import load_file
from torchvision import transforms

import explorer
from explorer.methods.spec import BankSpec
from explorer.models.built_in import create_network
from explorer.models.training.recipe import RESNET50, TINY
from explorer.storage.store import Store
from explorer.workspace.building.opening import open_workspace
from explorer.workspace.building.options import BuildOptions
from explorer.workspace.manifest import MAYBE_TRAINED_ON
from explorer.workspace.migration.old_manifest import EARLIER_MODEL_NOTE, OldWorkspace
from explorer.workspace.migration.steps import migration_report


def migrated(folder, **options):
    """Returns the workspace, and what was said while it was opened."""
    told = []
    workspace = open_workspace(BuildOptions(folder=folder, tell=told.append, **options)).workspace
    return workspace, "\n".join(told)


@only(FIRST, SECOND)
def test_a_sound_workspace_is_not_called_damaged(stored, caplog):
    migrated(stored / "own")
    assert "damaged" not in caplog.text


@only(FIRST, SECOND)
def test_it_runs_once_and_keeps_what_it_said(stored):
    workspace, told = migrated(stored / "sample")
    assert "was updated to this release" in told
    assert "\n".join(migration_report(workspace.store)) == told
    assert migrated(stored / "sample")[1] == ""


@only(FIRST, SECOND)
def test_concepts_and_segments_that_are_still_right_are_not_made_again(stored):
    workspace, _ = migrated(stored / "sample")
    for method in ("craft", "humcd", "sae", "svd"):
        assert workspace.banks.has(BankSpec(workspace.method(method)))
    assert all(task.done for task in workspace.segments.tasks())
    assert workspace.predictions_task().done


@only(FIRST)
def test_labels_that_were_merged_come_apart_with_their_import(stored):
    workspace, told = migrated(stored / "signs")
    assert workspace.images.classes == ["-1", "0", "1"]
    assert "Classes added: 1." in told
    assert "The head was made again" in told
    assert "The import 'mine' gives '1' the concepts" in told
    vectors = output(stored, "export -w signs --method mine --out mine.npz")["concept_vectors"]
    assert vectors[0] == vectors[2] != vectors[1]


@only(FIRST)
def test_twelve_bit_images_are_no_longer_nearly_black(stored):
    workspace, told = migrated(stored / "deep")
    levels = np.asarray(Image.open(stored / "scans" / workspace.images.names[0]))
    assert np.abs(np.asarray(workspace.photos.open(0))[..., 0] - levels / 16).max() <= 1
    assert "Images with other pixels" in told
    pooled = workspace.model.embedder().embed(workspace.photos.pixels([0]))["pooled"]
    np.testing.assert_allclose(workspace.embeddings.pooled(np.array([0])), pooled, atol=1e-4)


@only(FIRST)
def test_a_class_that_is_only_in_the_test_folder_is_no_longer_trained_on(stored):
    assert any("unseen" in name for name in trained_on(stored / "split"))
    workspace, told = migrated(stored / "split")
    assert "Classes gone: unseen." in told
    assert not any("unseen" in name for name in workspace.images.names)


@only(FIRST)
def test_another_folder_is_read_by_the_present_rules(stored):
    for grade, name in (("A", "boat"), ("A-", "bus"), ("B", "helicopter")):
        shutil.copytree(stored / "pictures" / name, stored / "grades" / grade)
    command(stored, "build -w deep --data grades --retrain --methods ice")
    assert explorer.open_workspace(stored / "deep").classes == ["A", "A-", "B"]


@only(FIRST)
def test_a_photo_reaches_the_network_in_one_resize(stored):
    network = create_network(TINY, 6)
    network.load_state_dict(load_file(stored / "mine.safetensors"))
    prepare = transforms.Compose(
        [
            transforms.Resize(101, transforms.InterpolationMode.BICUBIC),
            transforms.CenterCrop(96),
            transforms.ToTensor(),
            transforms.Normalize((0.5, 0.4, 0.3), (0.2, 0.25, 0.3)),
        ]
    )
    opened = explorer.open_workspace(stored / "own")
    for photo in (stored / "wide.jpg", stored / "pictures/bus/1.jpg"):
        with torch.no_grad():
            logits = network(prepare(Image.open(photo))[None])[0, [1, 2, 4]]
        np.testing.assert_allclose(opened.explain(photo, "ice").model_logits, logits, atol=1e-3)


@only(FIRST)
def test_a_head_with_the_right_labels_is_kept_with_its_training_images(stored):
    """The release is made to have trained on a photo that the present split would hold out."""
    path = stored / "attributes/images.json"
    images = json.loads(path.read_bytes())
    images["roles"][0], images["roles"][-1] = images["roles"][-1], images["roles"][0]
    path.write_text(json.dumps(images))
    learnt, (weights,) = trained_on(path.parent), path.parent.glob("model/weights-*")
    assert images["names"][0] in learnt

    workspace, told = migrated(path.parent)
    assert "The head is kept" in told
    assert workspace.manifest.model.key in weights.name
    command(stored, "build -w attributes --methods ice")
    again = explorer.open_workspace(path.parent)
    np.testing.assert_array_equal(again.head_weight, workspace.head.weight)
    assert not held_out(again) & learnt


@only(FIRST)
def test_a_name_without_a_concept_is_listed_and_kept(stored):
    (path,) = stored.glob("signs/names/*.json")
    content = json.loads(path.read_bytes())
    content["names"]["gone"] = {"1": "a lost name"}
    path.write_text(json.dumps(content))
    assert "'a lost name'" in migrated(stored / "signs")[1]
    assert "a lost name" in path.read_text("utf-8")


class Killed(BaseException):
    pass


@only(FIRST)
def test_a_kill_at_any_step_loses_nothing(stored, monkeypatch):
    def summary(folder):
        opened = explorer.open_workspace(folder)
        concepts = opened.concepts("ice")
        names = dict(concepts[concepts.name == "windscreen"][["name", "id"]].to_numpy())
        return opened.classes, held_out(opened), names, opened.score("mine")["mae"].mean

    # The first migration of a model also writes its graph to the cache.
    migrated(shutil.copytree(stored / "signs", stored / "first"))
    changes_left = [np.inf]

    def counting(change):
        def counted(*arguments):
            changes_left[0] -= 1
            if changes_left[0] < 0:
                raise Killed
            change(*arguments)

        return counted

    for name in ("write_bytes", "rename", "remove"):
        monkeypatch.setattr(Store, name, counting(getattr(Store, name)))
    changes_left[0] = 10**6
    migrated(whole := shutil.copytree(stored / "signs", stored / "whole"))
    changes, wanted = 10**6 - changes_left[0], summary(whole)
    assert wanted[2]
    for allowed in {*range(0, changes, 7), changes - 2, changes - 1}:
        folder = shutil.copytree(stored / "signs", stored / f"killed-{allowed}")
        changes_left[0] = allowed
        with pytest.raises(Killed):
            migrated(folder)
        changes_left[0] = np.inf
        assert "Classes added: 1." in migrated(folder)[1], allowed
        assert summary(folder) == wanted, allowed


@only(FIRST, SECOND)
def test_a_note_comes_apart_into_data_and_reads_as_it_did(stored):
    origins = {"own": "own", "signs": "new", "finetuned": "finetuned", "sample": "built-in"}
    for path in stored.glob("*/workspace.json"):
        manifest = json.loads(path.read_bytes())
        note = manifest["model"]["note"]
        model = OldWorkspace.from_json(manifest, None, manifest["format"]).manifest.model
        assert model.note == note
        assert model.head_origin == origins.get(path.parent.name, model.head_origin)
        assert (MAYBE_TRAINED_ON in model.caveats) == ("may have been trained" in note)
        assert "may have been trained" not in model.description


def test_a_read_only_workspace_asks_for_a_copy(stored, read_only_mount):
    read_only_mount(stored / "sample")
    with pytest.raises(explorer.UserError, match="open a copy"):
        explorer.open_workspace(stored / "sample")


def test_a_lost_list_of_images_is_made_again(stored):
    (stored / "sample/images.json").unlink()
    assert "hull" in command(stored, f"explain {BOAT} -w sample --method ice --classes boat")


@only(SECOND)
def test_the_earlier_caltech101_model_keeps_its_weights_and_names_the_new_one(stored):
    manifest = json.loads((stored / "sample/workspace.json").read_bytes())
    manifest["model"] |= {"base": RESNET50, "shipped": True}
    old = OldWorkspace.from_json(manifest | {"source": "caltech101"}, None)
    wanted = replace(old.manifest.model, shipped=False, description=EARLIER_MODEL_NOTE)
    assert asdict(old.present_model()) == asdict(wanted)


@only(LATEST)
def test_a_held_out_photo_of_a_training_patient_is_no_longer_scored(stored, expected):
    """The table is made to give the release's split, but with one patient on both sides of it."""
    table, held = pd.read_csv(stored / "patients.csv"), expected["held_out_patients"]
    table["split"] = np.where(table.image.isin(held), "test", "train")
    table.loc[table.image == held[0], "patient"] = table[table.split == "train"].patient.iloc[0]
    table.to_csv(stored / "patients.csv", index=False)
    opened = explorer.open_workspace(stored / "patients")
    assert set(opened.errors("ice").image) == set(held[1:])
    assert any(held[0] in caveat["text"] for caveat in opened.caveats)
