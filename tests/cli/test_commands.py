import csv
import io
import json
import os
import socket
import subprocess

import numpy as np
import pytest
from PIL import Image
from scipy.optimize import nnls
from support import COMMAND

IMAGE = "helicopter/image_0001.png"


def test_benchmark_lists_what_is_scored_and_the_controls(run, tiny):
    report = json.loads(run("benchmark", tiny, "--json").out)
    rows = {row["method"]: row for row in report["rows"]}
    controls = ["perfect", "random-importance", "random", "bias-only"]
    assert list(rows) == ["ice", "craft", "pursuit", *controls]
    assert (report["accuracy"], report["source"]) == (tiny.predictions.accuracy, "sample")
    assert [rows["perfect"][name] for name in ("mae", "emd", "top1", "rank_corr")] == pytest.approx(
        [0, 0, 100, 1], abs=1e-5
    )
    assert rows["ice"]["emd_low"] < rows["ice"]["emd"] < rows["ice"]["emd_high"]
    assert "Bias only" in run("benchmark", tiny).out


def test_benchmark_lists_every_shipped_method_on_caltech(run, caltech):
    report = json.loads(run("benchmark", caltech, "--json").out)
    assert [row["method"] for row in report["rows"][:13]] == [
        *("cdisco", "cdisco-released", "ice", "craft", "cshap", "mcd", "humcd", "sae"),
        *("ace", "batch-topk", "mp-sae", "pursuit", "exact"),
    ]
    assert report["evaluation_images"] == 606


def test_benchmark_fits_what_is_missing(run, tiny):
    out = run("benchmark", tiny, "--methods", "CDISCO, perfect", "--k", "2,1", "--csv").out
    rows = [(row["method"], row["k"]) for row in csv.DictReader(io.StringIO(out))]
    assert rows == [("cdisco", "1"), ("cdisco", "2"), ("perfect", "1")]


@pytest.mark.parametrize("method", ["craft", "sae", "bias-only"])
def test_explain_adds_up(run, tiny, method, tmp_path):
    out = tmp_path / "cards.png"
    arguments = ("--method", method, "--k", 2, "--classes", "Airplane,helicopter", "--out", out)
    report = json.loads(run("explain", tiny, tiny.photos.root / IMAGE, "--json", *arguments).out)
    assert [each["class"] for each in report["explanations"]] == ["airplane", "helicopter"]
    assert report["prediction"] == report["classes"][np.argmax(report["model_logits"])]
    for each in report["explanations"]:
        surrogate = report["surrogate_logits"][report["classes"].index(each["class"])]
        assert each["bias"] + sum(each["contributions"]) == pytest.approx(surrogate, abs=1e-6)
    assert Image.open(out).width == 2100


def test_explain_takes_an_image_of_the_workspace_by_name(run, tiny):
    assert "Surrogate logit" in run("explain", tiny, IMAGE).out


def test_an_export_holds_enough_to_recompute_the_score_without_our_code(run, tiny, tmp_path):
    run(
        "export", tiny, "--method", "craft", "--split", "evaluation", "--out", tmp_path / "bank.npz"
    )
    arrays = np.load(tmp_path / "bank.npz", allow_pickle=False)
    assert arrays["projection"] == "nnls"
    ridge = np.sqrt(arrays["ridge"]) * np.eye(5)
    codes = [
        [nnls(np.vstack([v.T, ridge]), np.pad(h, (0, 5)))[0] for v in arrays["concept_vectors"]]
        for h in arrays["embeddings"]
    ]
    np.testing.assert_allclose(codes * arrays["importances"], arrays["contributions"], atol=1e-4)
    surrogate = arrays["contributions"].sum(axis=2) + arrays["head_bias"]
    model = arrays["embeddings"] @ arrays["head_weight"].T + arrays["head_bias"]
    np.testing.assert_allclose(
        [model, surrogate], [arrays["model_logits"], arrays["surrogate_logits"]], atol=1e-4
    )
    (row,) = json.loads(run("benchmark", tiny, "--methods", "craft", "--json").out)["rows"]
    assert np.abs(model - surrogate).mean() == pytest.approx(row["mae"], abs=1e-4)
    assert [name.split("/")[0] for name in arrays["images"]] == list(
        arrays["classes"][arrays["labels"]]
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["benchmark", "--methods", "lime"], "no method 'lime'; choose from cdisco"),
        (["benchmark", "--k", "0"], "from 1 to 50"),
        (["benchmark", "--k", "five"], "from 1 to 50"),
        (["benchmark", "--json", "--csv"], "only one"),
        (["explain", "absent.jpg"], "Cannot read absent.jpg"),
        (["explain", __file__], "not an image"),
        (["explain", IMAGE, "--classes", "helicoptr"], "nearest is 'helicopter'"),
        (["explain", IMAGE, "--k", "9999"], "from 1 to 50"),
        (["explain", IMAGE, "--k", "x"], "--k"),
        (["export", "--method", "ice", "--out", "absent/bank.npz"], "absent does not exist"),
        (["export", "--method", "ice", "--out", "bank.txt"], "ends in .npz"),
        (["export", "--method", "ice"], "--out"),
        (["build", "--model", "vgg"], "add --retrain to replace it"),
        (["build", "--sample", "--caltech101", "."], "only one"),
    ],
)
def test_a_mistake_is_one_sentence_and_status_2(run, tiny, arguments, cause):
    captured = run(arguments[0], tiny, *arguments[1:], status=2)
    assert captured.out == ""
    assert captured.err.splitlines()[-1].startswith("Error: ")
    assert cause in captured.err.splitlines()[-1]


def test_a_mistyped_workspace_is_not_created(run, tiny):
    tiny.folder = tiny.folder.with_name("typo")
    assert "no workspace in" in run("benchmark", tiny, status=2).err
    assert not tiny.folder.exists()


def test_a_busy_port_is_named(run, tiny):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "Cannot listen" in run("serve", tiny, "--port", busy.getsockname()[1], status=2).err


def test_redirected_output_is_utf8_whatever_the_systems_code_page(tiny):
    command = [*COMMAND, "benchmark", "-w", tiny.folder, "--methods", "ice", "--against", "craft"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "Δ" in printed.decode()
