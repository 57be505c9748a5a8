"""No refusal, kill, damage or change of the images swaps a workspace or loses what people gave."""

import io
import json
import shutil
from functools import partial

import numpy as np
import pytest
from PIL import Image
from support import zero_the_end

import explorer
from explorer.arrays import unit_rows
from explorer.errors import Interrupted, UserError
from explorer.methods.ice import ICE
from explorer.methods.spec import BankSpec
from explorer.storage.store import Damaged
from explorer.workspace.banks.concepts_file import ImportOptions, read_concepts
from explorer.workspace.building import builder
from explorer.workspace.building.recent_workspaces import known_workspaces
from explorer.workspace.deletion import delete_workspace, peoples_work
from explorer.workspace.manifest import Manifest
from explorer.workspace.names.concept_labels import ConceptLabels
from explorer.workspace.names.earlier_banks import same_concepts
from explorer.workspace.trained_weights import weights_name
from explorer.workspace.workspace import Workspace

ONLY_ICE = ("--methods", "ice")
SPEC = BankSpec(ICE, 5)


@pytest.fixture
def mine(run, pictures, tmp_path):
    run("build", tmp_path / "mine", "--data", pictures, "--model", "tiny", *ONLY_ICE)
    return Workspace(tmp_path / "mine")


def import_head(workspace, name):
    weight = workspace.model.head.weight
    concepts = {"concept_vectors": weight[:, None], "importances": np.ones((len(weight), 1))}
    explorer.open_workspace(workspace.folder).import_concepts(name, concepts, "linear")
    return concepts


def add_photo(pictures):
    first = min((pictures / "bus").iterdir())
    Image.open(first).rotate(25).save(pictures / "bus" / "added.png")


def test_a_refused_build_leaves_nothing_behind(run, pictures, tmp_path):
    refused = ("--data", pictures, "--model", "tiny", "--head", "own")
    run("build", tmp_path / "new" / "birds", *refused, status=2)
    assert not (tmp_path / "new").exists()
    assert "There is no workspace" in run("benchmark", tmp_path / "new" / "birds", status=2).err
    (tmp_path / "empty" / ".git").mkdir(parents=True)
    run("build", tmp_path / "empty", *refused, status=2)
    assert [path.name for path in (tmp_path / "empty").iterdir()] == [".git"]


def test_an_interrupted_build_is_kept_for_its_own_data_alone(run, pictures, tmp_path, monkeypatch):
    def full_disk(*arguments):
        raise Interrupted("The disk is full.")

    folder, source = tmp_path / "birds", ("--data", pictures, "--model", "tiny", *ONLY_ICE)
    with monkeypatch.context() as patch:
        patch.setattr(builder, "write_images", full_disk)
        run("build", folder, *source, status=2)
    assert list(folder.glob("embeddings/*"))
    for command in ("benchmark", "build", "serve"):
        assert f"workspace of the images in {pictures}" in run(command, folder, status=2).err
    told = run("build", folder, *source).err
    assert f"Made a new workspace of the images in {pictures} with tiny" in told


def test_a_kill_between_the_two_json_files_leaves_no_stale_labels(run, mine, pictures, monkeypatch):
    def killed(*arguments):
        raise RuntimeError("killed")

    photo = min((pictures / "bus").iterdir())
    moved = photo.rename(pictures / "boat" / "moved.png")
    with monkeypatch.context() as patch:
        patch.setattr(Manifest, "write", killed)
        with pytest.raises(RuntimeError, match="killed"):
            explorer.build_workspace(mine.folder, methods=[])
    moved.rename(photo)
    with pytest.raises(Damaged, match="does not go with"):
        Workspace(mine.folder)
    assert "is made again" in run("benchmark", mine, *ONLY_ICE).err
    assert Workspace(mine.folder).images == mine.images


def test_a_lost_list_of_images_or_a_zeroed_result_is_made_again(run, tiny, mine, caplog):
    for workspace in (tiny, mine):
        command = ("explain", workspace, workspace.images.names[0], "--method", "ice", "--json")
        expected, listed = json.loads(run(*command).out), workspace.folder / "images.json"
        for damage in (listed.unlink, *(partial(listed.write_text, text) for text in ("", "{}"))):
            damage()
            assert json.loads(run(*command).out) == expected
    names = [
        weights_name(mine.manifest.model.key),
        mine.banks.task(SPEC).name,
        mine.embeddings.tasks([0])[0].name,
    ]
    for name in names:
        zero_the_end(mine.folder / name, 512)
        assert json.loads(run(*command).out) == expected
        assert f"{name} is damaged" in caplog.text


def test_a_finished_workspace_opens_read_only(run, tiny, mine, pictures, tmp_path, read_only_mount):
    Image.new("RGB", (300, 200), "teal").save(photo := tmp_path / "new.png")
    for path in pictures.rglob("*.png"):
        path.touch()
    for workspace in (tiny, mine):
        expected = run("benchmark", workspace, *ONLY_ICE, "--json").out
        (workspace.folder / ".surf-workspace").unlink()
        workspace.store.remove("locks")
        read_only_mount(workspace.folder)
        assert run("benchmark", workspace, *ONLY_ICE, "--json").out == expected
        run("explain", workspace, photo, "--method", "ice", "--k", 2, "--out", tmp_path / "a.png")
        run("export", workspace, "--method", "ice", "--out", tmp_path / "ice.npz")
        assert "is read-only" in run("import", workspace, tmp_path / "ice.npz", status=2).err
    add_photo(pictures)
    assert "not what it was built from" in run("build", mine, status=2).err


def test_stale_and_damaged_imports_and_names_are_named_and_passed_over(run, mine, pictures):
    import_head(mine, "stale"), import_head(mine, "cut")
    (mine.folder / "methods/cut.safetensors").write_bytes(b"cut")
    shutil.move(pictures / "bus", pictures / "coach")
    run("build", mine, *ONLY_ICE)
    workspace = Workspace(mine.folder)
    labels = ConceptLabels(workspace, SPEC, 0)
    labels.rename(0, "hull")
    (names,) = workspace.folder.glob("names/*")
    names.write_text('{"names": {"boat": {"1": "hu')
    told = run("build", mine, *ONLY_ICE).err
    assert "'stale' are left out: they do not fit" in told
    assert "cut.safetensors is damaged" in told
    assert f"{names.name} is damaged" in told
    assert not {"stale", "cut"} & {method.name for method in workspace.methods.all()}
    assert "left out" in run("benchmark", mine, "--methods", "stale", status=2).err
    labels.rename(1, "mast")
    assert labels.names() == {1: "mast"}
    assert next(workspace.folder.glob("names/*.damaged-*")).read_text().endswith('"hu')


def test_every_corruption_of_an_npz_is_one_sentence_or_harmless():
    vectors, refused = np.arange(40.0), 0
    np.savez_compressed(sound := io.BytesIO(), concept_vectors=vectors)
    data = sound.getvalue()
    for place in range(len(data)):
        try:
            found = read_concepts(
                io.BytesIO(data[:place] + b"\x63" + data[place + 1 :]), ImportOptions(), print
            )
        except UserError:
            refused += 1
        else:
            found = found.arrays.get("concept_vectors", vectors)
            np.testing.assert_array_equal(found, vectors)
    assert refused > len(data) / 2


def test_only_concepts_that_are_close_and_each_others_nearest_are_the_same():
    before = np.array([[1, 0, 0], [1, 0.5, 0], [0, 0, 1], [0, 0, 0]])
    after = np.array([[0, 1, 0.5], [2, 0.1, 0]])
    assert same_concepts(before, after) == {0: 1}


def test_names_follow_their_concepts_when_photos_and_classes_are_added(
    run, mine, pictures, built_tiny
):
    given = {concept: f"part {concept}" for concept in range(5)}
    for concept, name in given.items():
        ConceptLabels(mine, SPEC, 1).rename(concept, name)
    before = unit_rows(mine.banks.get(SPEC).vectors[1])
    add_photo(pictures)
    shutil.copytree(built_tiny / "photos" / "airplane", pictures / "airplane")

    run("benchmark", mine, *ONLY_ICE)
    workspace = Workspace(mine.folder)
    labels = ConceptLabels(workspace, SPEC, workspace.images.classes.index("bus"))
    carried, lost = labels.names(), labels.unmatched_names()
    assert len(carried) >= 3
    assert sorted([*carried.values(), *lost]) == list(given.values())
    after = unit_rows(workspace.banks.get(SPEC).vectors[labels.target])
    for concept, name in carried.items():
        assert name == given[(before @ after[concept]).argmax()]

    told = run("build", mine, *ONLY_ICE).err
    assert f"matching new concepts: {len(carried)}." in told
    labels.rename(removed := next(iter(carried)), "")
    del carried[removed]
    assert (labels.names(), labels.unmatched_names()) == (carried, lost)


def test_names_without_a_match_are_listed_and_kept(run, mine, pictures, tmp_path):
    ConceptLabels(mine, SPEC, 0).rename(0, "hull")
    ConceptLabels(mine, SPEC, 1).rename(0, "wheel")
    mine.store.remove("banks"), mine.store.remove("parts")
    away = (pictures / "boat").rename(tmp_path / "away")
    told = run("build", mine, *ONLY_ICE).err
    assert "a class that is gone (ICE at K = 5, boat): 'hull'" in told
    assert "match no new concept (ICE at K = 5, bus): 'wheel'" in told
    away.rename(pictures / "boat")
    run("build", mine, *ONLY_ICE)
    assert ConceptLabels(Workspace(mine.folder), SPEC, 0).names() == {0: "hull"}


def test_the_warning_before_deleting_lists_what_people_made(tiny):
    assert peoples_work(tiny.folder) == []
    tiny.store.write_json("labels/decisions.json", {"decisions": {}})
    ConceptLabels(tiny, SPEC, 0).rename(0, "hull")
    assert peoples_work(tiny.folder) == ["label decisions", "concept names"]


def test_deleting_a_workspace_spares_whatever_else_is_in_its_folder(tiny, mine):
    (tiny.folder / "study").mkdir()
    (tiny.folder / "study" / "answers.sqlite").touch()
    (tiny.folder / "model" / "notes.txt").touch()
    for workspace in (tiny, mine):
        delete_workspace(workspace.folder)
    left = {path.relative_to(tiny.folder).as_posix() for path in tiny.folder.rglob("*")}
    assert left == {"study", "study/answers.sqlite", "model", "model/notes.txt"}
    assert not mine.folder.exists()
    assert mine.photos.open(0)
    assert mine.folder not in known_workspaces().values()
