"""A decoder's bias, a normalisation and a PCA's mean all reach the score and the card."""

import json

import numpy as np
import pytest
from sklearn.decomposition import PCA

import explorer
from explorer.figures.wording import signed
from explorer.methods.own.plugins import REGISTERED


@pytest.fixture
def opened(tiny):
    yield explorer.open_workspace(tiny.folder)
    REGISTERED.clear()


def mae_of(opened, rebuilt):
    return np.abs((rebuilt - opened.embeddings("evaluation")) @ opened.head_weight.T).mean()


@pytest.mark.parametrize("projection", ["topk", "linear", "nnls"])
def test_an_import_is_scored_as_its_own_code_would_rebuild(opened, run, tmp_path, projection):
    from scipy.optimize import nnls

    random, h = np.random.default_rng(0), opened.embeddings("evaluation")
    vectors, encoder = random.normal(size=(2, 12, 128)) / 12
    mean, bias = h.mean(axis=0), random.normal(size=128)
    scale = 2.5 if projection == "nnls" else random.uniform(0.5, 2, 128)
    z = (h - mean) / scale
    codes = {
        "topk": (z @ encoder.T + 1).clip(min=0),
        "linear": z @ vectors.T,
        "nnls": np.array([nnls(vectors.T, row - bias)[0] for row in z]),
    }[projection]
    if projection == "topk":
        codes *= codes >= np.sort(codes, axis=1)[:, [-3]]
    arrays = {"concept_vectors": vectors, "encoder": encoder, "encoder_bias": np.ones(12)}
    arrays |= {"input_mean": mean, "input_scale": scale, "decoder_bias": bias, "b_pre": bias}
    np.savez(tmp_path / "sae.npz", **arrays, active=3, projection=projection)

    printed = run("import", opened, tmp_path / "sae.npz", "--json")
    row, control = json.loads(printed.out)["rows"]
    assert row["mae"] == pytest.approx(
        mae_of(opened, (codes @ vectors + bias) * scale + mean), 1e-3
    )
    assert (row["has_offset"], control["has_offset"]) == (True, False)
    assert "Not used: 'b_pre'" in printed.err
    assert "my-sae‡" in run("benchmark", opened, "--methods", "my-sae").out

    run("export", opened, "--method", "my-sae", "--out", tmp_path / "out.npz")
    out = np.load(tmp_path / "out.npz")
    total = out["contributions"].sum(axis=2) + out["head_weight"] @ out["offset"] + out["head_bias"]
    np.testing.assert_allclose(out["surrogate_logits"], total, atol=1e-3)
    again = run("import", opened, tmp_path / "out.npz", "--json")
    assert json.loads(again.out)["rows"][0]["mae"] == pytest.approx(row["mae"], 1e-4)
    assert "Not used" not in again.err


def test_a_pca_keeps_its_mean_as_one_more_bar(opened, tiny):
    explorer.register_method("pca", PCA(svd_solver="full"))
    result = opened.explain("bus/image_0001.png", "pca", 3, "bus")
    target = opened.classes.index("bus")
    cells = tiny.banks.groups[target].cells().reshape(-1, 128)
    pca = PCA(3, svd_solver="full").fit(cells)
    h = tiny.embeddings.of_image(tiny.images.index["bus/image_0001.png"]).pooled
    expected = tiny.head.logits(pca.inverse_transform(pca.transform(h[None])))[0, target]
    assert result.surrogate_logits[target] == pytest.approx(expected, abs=1e-3)
    assert result.biases["bus"] + result.contributions["bus"].sum() == pytest.approx(
        expected, abs=1e-3
    )
    assert f">{signed(result.biases['bus'])}<" in result._repr_html_()
