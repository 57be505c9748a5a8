"""What people stored with a release opens whole."""

import json

import numpy as np
import pytest
from released.comparing import assert_holds, held_out, trained_on
from released.replaying import BUILD_OWN, LATEST, SECOND, arrays, command, key_paths, only, output
from safetensors.numpy import load_file

import explorer
from explorer.storage.store import Store
from explorer.workspace.names.notices import carry_names
from explorer.workspace.names.vocabulary import own_phrases
from explorer.workspace.workspace import Workspace

WITH_AN_UPGRADE_STEP = ("/provenance/preprocessing/", "/rows/distinctness", "/distinctness")


def test_commands_give_every_released_key(stored, expected):
    for line, keys in expected["keys"].items():
        documented = {key for key in keys if not key.startswith(WITH_AN_UPGRADE_STEP)}
        assert not documented - set(key_paths(output(stored, line))), line


def named_vectors(stored):
    """Returns the vector of the concept that each name was given to, and all those of its set."""
    vectors = {}
    for path in stored.glob("*/names/*.json"):
        workspace = path.parents[1]
        classes = json.loads((workspace / "images.json").read_bytes())["classes"]
        bank = load_file(workspace / "banks" / f"{path.stem}.safetensors")["vectors"]
        for owner, names in json.loads(path.read_bytes())["names"].items():
            concepts = bank[0 if owner == "*" else classes.index(owner)].astype(float)
            vectors |= {name: (concepts[int(n) - 1], concepts) for n, name in names.items()}
    return vectors


def test_each_name_is_on_the_concept_that_it_was_given_to(stored, expected):
    given = named_vectors(stored)
    for workspace, _, owner, method, k, name in expected["names"]:
        if method == "face":
            continue
        concepts = explorer.open_workspace(stored / workspace).concepts(method, k)
        concepts = concepts[concepts["class"].isna() | (concepts["class"] == owner)]
        vectors = np.stack(concepts.vector)
        own, earlier = given[name]
        nearest = (vectors @ own / np.linalg.norm(vectors, axis=1)).argmax()
        if method == "pursuit" and (earlier[(earlier @ vectors[nearest]).argmax()] != own).any():
            # The new dictionary's nearest concept continues another, so the name must not slide.
            assert name not in concepts.name.tolist()
            assert any(repr(name) in line for line in carry_names(Workspace(stored / workspace)))
        else:
            assert concepts.name.iloc[nearest] == name


@only(LATEST)
def test_a_name_on_a_removed_methods_concept_is_kept_and_returns_with_an_import(stored):
    folder, given = stored / "sample", named_vectors(stored)["bow"][0]
    (bank,) = folder.glob("banks/face-5-*.safetensors")
    vectors = load_file(bank)["vectors"].astype(np.float32)
    command(stored, "build -w sample --methods ice")
    assert any("method that is gone" in x and "'bow'" in x for x in carry_names(Workspace(folder)))
    opened = explorer.open_workspace(folder)
    opened.import_concepts("face", {"concept_vectors": vectors[:, ::-1]}, "linear")
    concepts = opened.concepts("face")
    (named,) = concepts[concepts.name == "bow"].vector
    np.testing.assert_allclose(named, given, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "file"), [("mine", "exported"), ("mine-shared", "exported-shared")]
)
def test_imports_keep_their_arrays_and_released_exports_import(stored, name, file):
    given = arrays(stored / f"{file}.npz")
    given = {key: given[key] for key in ("concept_vectors", "importances", "surrogate_logits")}
    command(stored, f"import {file}.npz -w sample --name again")
    for each in (name, "again"):
        line = f"export -w sample --method {each} --split evaluation --out {each}.npz"
        today = output(stored, line)
        for key, array in given.items():
            np.testing.assert_allclose(today[key], array, atol=1e-4, err_msg=key)


def test_a_given_split_is_kept(stored):
    opened = explorer.open_workspace(stored / "split")
    assert opened.classes == ["heavy", "light"]
    assert held_out(opened) == {f"test/{c}/{n}.jpg" for c in opened.classes for n in (8, 9, 10)}


@pytest.mark.parametrize("name", ["sample", "attributes", "regression", "signs", "deep", "split"])
def test_nothing_that_a_head_was_trained_on_is_held_out(stored, name):
    learnt = trained_on(stored / name)
    today = held_out(explorer.open_workspace(stored / name))
    assert today
    assert not today & learnt


def test_the_command_that_built_a_workspace_still_completes_it(stored):
    before = explorer.open_workspace(stored / "own").head_weight
    command(stored, f"{BUILD_OWN} --preprocessing architecture --methods ice")
    np.testing.assert_array_equal(explorer.open_workspace(stored / "own").head_weight, before)


@only(SECOND, LATEST)
def test_an_edit_a_finetuned_model_and_a_vocabulary_are_kept(stored, expected):
    edited = explorer.open_workspace(stored / "edited")
    head = {"head_weight": edited.head_weight.tolist(), "head_bias": edited.head_bias.tolist()}
    assert_holds(head, expected["edited"])
    assert "ice boat:1" in edited.note

    weights = {path: path.read_bytes() for path in stored.glob("finetuned/model/weights-*")}
    assert "finetuned" in explorer.open_workspace(stored / "finetuned").note
    assert {path: path.read_bytes() for path in stored.glob("finetuned/model/weights-*")} == weights

    explorer.open_workspace(stored / "sample")
    assert [phrase.text for phrase in own_phrases(Store(stored / "sample"))] == ["a bilge pump"]


@only(LATEST)
def test_label_decisions_titles_and_a_split_by_patient_are_kept(stored, expected):
    opened = explorer.open_workspace(stored / "patients")
    assert held_out(opened) == set(expected["held_out_patients"])
    decided = opened.doubtful_labels().set_index("image").decided
    assert dict(decided[decided.isin(opened.classes)]) == {
        "pictures/boat/1.jpg": "bus",
        "pictures/bus/2.jpg": "bus",
    }
    line = "explain pictures/bus/2.jpg -w patients --method ice --classes Coach --json"
    assert output(stored, line)["explanations"][0]["class"] == "bus"


@only(LATEST)
def test_a_data_frames_labels_are_kept(stored):
    command(stored, "build -w frame --methods ice")
    images = explorer.open_workspace(stored / "frame").images()
    assert dict(images["class"].value_counts()) == {"boat": 8, "bus": 8, "helicopter": 8}


@only(LATEST)
def test_an_import_at_an_inner_layer_is_kept(stored, expected):
    line = f"benchmark -w own --methods inner --layer {expected['inner_layer']} --json"
    errors = {row["method"]: row["mae"] for row in output(stored, line)["rows"]}
    # It rebuilds every cell, so the rest of the model answers as before.
    assert errors["inner-through-model"] < 0.01
