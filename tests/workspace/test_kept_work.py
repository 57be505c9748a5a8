"""What people gave outlasts an edit, a `forget` and a restart."""

import os
import shutil

import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity

import explorer
from explorer.jobs.goals import Job
from explorer.jobs.queue import JobQueue
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.workspace.names.concept_labels import ConceptLabels
from explorer.workspace.names.vocabulary import built_in_phrases
from explorer.workspace.workspace import Workspace


def test_an_edit_keeps_imports_and_follows_its_photos(run, pictures, tmp_path):
    original = explorer.build_workspace(tmp_path / "w", pictures, "tiny", methods=["pursuit"])
    vectors = original.embeddings()[:4]
    given = {"concept_vectors": vectors, "importances": original.head_weight @ vectors.T}
    original.import_concepts("theirs", given, "nnls")
    original.import_concepts("fixed", given | {"importances": np.ones((3, 4))}, "nnls")
    edited = original.remove_concepts(1, tmp_path / "edited")
    found = {
        name: np.stack(edited.concepts(name)["importances"], 1) for name in ("theirs", "fixed")
    }
    np.testing.assert_allclose(found["theirs"], edited.head_weight @ vectors.T, rtol=1e-4)
    assert (found["fixed"] == 1).all()
    with pytest.raises(explorer.UserError, match="at most 50"):
        original.remove_concepts(range(1, 52), tmp_path / "many")

    moved = shutil.move(pictures, tmp_path / "moved")
    assert "point to them with --data" in run("benchmark", edited, status=2).err
    run("build", edited, "--data", moved, "--methods", "bias-only")
    after = Workspace(edited.folder)
    assert after.photos.root == moved
    np.testing.assert_array_equal(after.head.weight, edited.head_weight)


def test_an_edit_keeps_proposed_names(tiny, tmp_path):
    spec, random = BankSpec(PURSUIT), np.random.default_rng(0)
    shape = (*tiny.banks.get(spec).vectors.shape[:2], 2, 768)
    origins = {"patch_classes": np.zeros((*shape[:2], 4), int), "class_words": np.zeros((1, 768))}
    looks = {"looks": random.normal(size=shape), **origins}
    tiny.store.write_arrays(tiny.proposals.task(spec).name, looks)
    words = {"words": random.normal(size=(len(built_in_phrases()), 768))}
    tiny.store.write_arrays(tiny.proposals.words_task(built_in_phrases()).name, words)
    explorer.open_workspace(tiny.folder).remove_concepts(1, tmp_path / "edited").concepts("pursuit")
    both = tiny, Workspace(tmp_path / "edited")
    before, after = (each.proposals.of_set(spec, 0) for each in both)
    cosines = cosine_similarity(*(each.banks.get(spec).vectors[0].astype(float) for each in both))
    expected = {
        new: before[old]
        for old, new in enumerate(cosines.argmax(axis=1))
        if old in before and cosines[old, new] >= 0.7 and cosines[:, new].argmax() == old
    }
    assert len(expected) > 10
    assert after == expected


def test_names_wait_for_a_forgotten_import_that_returns_changed(tiny):
    opened, vectors = explorer.open_workspace(tiny.folder), np.eye(128)[:3]

    def labels():
        workspace = Workspace(tiny.folder)
        workspace.banks.get(spec := BankSpec(workspace.method("mine")))
        return ConceptLabels(workspace, spec, 0)

    opened.import_concepts("mine", {"concept_vectors": vectors}, "nnls")
    labels().rename(0, "hull")
    opened.forget("mine")
    opened.import_concepts("mine", {"concept_vectors": vectors[::-1] + 0.01}, "nnls")
    assert labels().names() == {2: "hull"}


def test_an_agreed_job_outlasts_the_server(tiny, monkeypatch):
    monkeypatch.setattr(JobQueue, "wake_worker", lambda self: None)
    with monkeypatch.context() as earlier:
        earlier.setattr(os, "getpid", lambda: 2**22 + 1)
        JobQueue(tiny).confirm(job := Job("sanity"))
    assert JobQueue(tiny).waiting() == JobQueue(tiny).confirmed() == [job]
