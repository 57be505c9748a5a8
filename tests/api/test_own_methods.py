"""Registered functions, scikit-learn's decompositions, and Overcomplete's dictionaries."""

from importlib.util import find_spec

import numpy as np
import pytest
import torch
from matplotlib import colormaps
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF, PCA, FastICA
from support import require

import explorer
from explorer.benchmark.checks.stability import stability_of
from explorer.methods.own.plugins import REGISTERED
from explorer.methods.spec import BankSpec
from explorer.workspace.kinds import LAYER_OUTPUTS


@pytest.fixture
def overcomplete(monkeypatch):
    require(find_spec("overcomplete"), "install overcomplete")
    # Its plotting module calls this on import, and matplotlib 3.11 no longer has it.
    monkeypatch.setattr("matplotlib.cm.get_cmap", colormaps.get_cmap, raising=False)
    import overcomplete

    return overcomplete


def surrogate(opened, method, k=None):
    """(N, C) on the evaluation images."""
    names = opened.images().query("scored").image
    return np.array([result.surrogate_logits for result in opened.explain(names, method, k)])


def test_a_shared_dictionary_brings_its_own_encoder_and_outlives_its_code(opened, run):
    width, seeds = opened.head_weight.shape[1], []
    threshold = np.median(opened.embeddings("train"), axis=0)

    def channels(data, k):
        seeds.append(data.seed)
        given = {"encoder": np.eye(width), "encoder_bias": np.zeros(width), "threshold": threshold}
        return explorer.Concepts(np.eye(width), projection="jumprelu", **given)

    explorer.register_method("channels", channels, title="Loud channels", shared=True)
    table = opened.benchmark(["channels"], seeds=2)
    embeddings = opened.embeddings("evaluation")
    expected = (embeddings * (embeddings > threshold)) @ opened.head_weight.T + opened.head_bias
    assert seeds == [0, 1]
    REGISTERED.clear()
    np.testing.assert_allclose(surrogate(opened, "channels"), expected, atol=1e-3)
    assert table.active_concepts[0] == pytest.approx(width / 2, rel=0.1)
    assert "Loud channels" in run("benchmark", opened, "--methods", "channels").out


@pytest.mark.parametrize("estimator", [PCA, FastICA(max_iter=50, tol=0.1)])
def test_a_signed_decomposition_is_the_head_on_a_projection(opened, estimator):
    explorer.register_method("theirs", estimator)
    explorer.register_method("ours", lambda data, k: principal(data, k))

    def principal(data, k):
        cells = data.sample_cells(20_000).astype(np.float64)
        vectors = np.linalg.svd(cells - cells.mean(axis=0), full_matrices=False)[2][:k]
        return explorer.Concepts(vectors, input_mean=cells.mean(axis=0))

    np.testing.assert_allclose(
        surrogate(opened, "theirs", 3), surrogate(opened, "ours", 3), atol=0.05
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_nmf_is_scored_without_negative_amounts_and_may_be_shared(opened, tiny):
    explorer.register_method("nmf", NMF(max_iter=30))
    explorer.register_method("pooled", NMF(12, max_iter=30), shared=True)
    assert len(opened.concepts("nmf", 2)) == 2 * 6
    assert len(opened.concepts("pooled", 2)) == 12
    result = opened.explain(tiny.images.names[0], "pooled", 2)
    assert all(1 <= len(concepts) <= 2 for concepts in result.concepts.values())
    assert opened.score("pooled", 2)["mae"].mean < opened.score("bias-only")["mae"].mean


def test_overcompletes_dictionaries_plug_in(opened, overcomplete):
    explorer.register_method("their-pca", overcomplete.optimization.SkPCA(nb_concepts=9))
    explorer.register_method("pca", PCA)
    explorer.register_method("their-nmf", overcomplete.optimization.NMF)
    np.testing.assert_allclose(
        surrogate(opened, "their-pca", 2), surrogate(opened, "pca", 2), atol=0.05
    )
    assert np.stack(opened.concepts("their-nmf", 2).vector).min() >= 0


@pytest.mark.parametrize("kind", ["TopKSAE", "JumpSAE", "SAE"])
def test_overcompletes_autoencoders_give_their_own_reconstruction(opened, overcomplete, kind):
    torch.manual_seed(0)
    embeddings = torch.from_numpy(opened.embeddings("evaluation"))
    autoencoder = getattr(overcomplete.sae, kind)(embeddings.shape[1], 30).eval()
    explorer.register_method("theirs", autoencoder)
    rebuilt = autoencoder(embeddings)[2].detach().numpy()
    expected = rebuilt @ opened.head_weight.T + opened.head_bias
    np.testing.assert_allclose(surrogate(opened, "theirs"), expected, atol=1e-3)
    with pytest.warns(UserWarning, match="exists only at K"):
        opened.score("theirs", 7)


def test_an_encoder_that_cannot_be_stored_is_refused(opened, overcomplete):
    with pytest.raises(explorer.UserError, match="not trained"):
        explorer.register_method("untrained", overcomplete.sae.TopKSAE)
    deep = overcomplete.sae.SAE(opened.head_weight.shape[1], 30, encoder_module="mlp_ln_3")
    explorer.register_method("deep", deep)
    with pytest.raises(explorer.UserError, match="not one linear layer"):
        opened.score("deep")


@pytest.mark.parametrize(
    ("thing", "options", "message"),
    [
        (KMeans(), {}, "no n_components"),
        (3, {}, "cannot find"),
        (PCA, {"title": "craft"}, "Another"),
    ],
)
def test_what_is_no_method_is_refused_at_once(thing, options, message):
    with pytest.raises(explorer.UserError, match=message):
        explorer.register_method("mine", thing, **options)


def test_forgetting_removes_one_experiment_and_nothing_else(opened, tiny, run):
    explorer.register_method("a-5", PCA)
    opened.score("a-5")
    before = tiny.store.names("**/*")
    explorer.register_method("a", PCA)
    opened.score("a")
    run("concepts", opened, "--method", "a")
    stability_of(tiny).task(spec := BankSpec(tiny.method("a"))).run()
    tiny.store.write_arrays(LAYER_OUTPUTS.file(tiny.banks.stem(spec), 0), {})
    run("forget", opened, "a")
    assert tiny.store.names("**/*") == before
    assert "not one of your own" in run("forget", opened, "ice", status=2).err
