"""Published SAE files, and our two newer SAEs, against Overcomplete and plain forward passes."""

import io
import json
import re
from pathlib import Path

import matplotlib.cm
import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from explorer.arrays import unit_rows
from explorer.concepts.projections import Greedy
from explorer.concepts.solvers.validated_autoencoders import BatchTopK, MatchingPursuit, train
from explorer.layers.features import layers_of
from explorer.methods.spec import BankSpec

LATENTS = 24


@pytest.fixture
def overcomplete(monkeypatch):
    # Its plotting module calls this on import, and matplotlib no longer has it.
    monkeypatch.setattr(matplotlib.cm, "get_cmap", matplotlib.colormaps.get_cmap, raising=False)
    return pytest.importorskip("overcomplete.sae")


def principal(rows):
    """An SAE of the leading components and their opposites, in saev's and Prisma's keys."""
    rows = torch.tensor(rows).float()
    axes = torch.linalg.svd(rows - rows.mean(0), full_matrices=False)[2][: LATENTS // 2]
    decoder = torch.cat([axes, -axes])
    return {
        "W_enc": decoder.T.contiguous(),
        "b_enc": torch.zeros(LATENTS),
        "W_dec": decoder,
        "b_dec": rows.mean(0),
    }


def saev_file(path, state, header):
    torch.save(state, data := io.BytesIO())
    path.write_bytes(json.dumps(header).encode() + b"\n" + data.getvalue())
    return path


def top(codes, k):
    return codes * (codes >= codes.topk(k).values[:, -1:])


def assert_rebuilds(tiny, rebuild, name="my-sae"):
    rows, bank = (
        tiny.embeddings.pooled(tiny.images.held_out),
        tiny.banks.get(BankSpec(tiny.method(name))),
    )
    with torch.no_grad():
        expected = tiny.head.logits(rebuild(torch.tensor(rows)).numpy())
    np.testing.assert_allclose(bank.surrogate_logits(rows, tiny.head.bias), expected, atol=2e-3)
    return bank


@pytest.fixture
def state(tiny):
    return principal(tiny.embeddings.pooled(tiny.images.having("train")))


@pytest.mark.parametrize("subtracts", [True, False])
def test_saevs_file_is_read_in_the_way_that_it_was_trained(tiny, run, tmp_path, state, subtracts):
    centre = state["b_dec"]
    saved = state if subtracts else state | {"b_enc": -centre @ state["W_enc"]}
    header = {"schema": 2, "cfg": {"activation": {"cls": "TopK", "params": {"top_k": 4}}}}
    said = run("import", tiny, saev_file(tmp_path / "sae.pt", saved, header)).err
    assert re.search(r"rebuilds \d\d\.\d% of the variance.* 4.0 of 24 latents", said)
    bank = assert_rebuilds(
        tiny, lambda h: top(((h - centre) @ state["W_enc"]).relu(), 4) @ state["W_dec"] + centre
    )
    assert len(set(tiny.images.labels[bank.patches[0, :, 0, 0]])) > 3


def test_prismas_layer_norm_is_applied_and_undone(tiny, run, tmp_path):
    def normed(h):
        return (h - h.mean(1, keepdim=True)) / (h.std(1, keepdim=True) + 1e-5)

    state = principal(
        normed(torch.tensor(tiny.embeddings.pooled(tiny.images.having("train")))).numpy()
    )
    save_file(state, tmp_path / "sae.safetensors")
    settings = {"activation_fn_str": "relu", "normalize_activations": "layer_norm"}
    (tmp_path / "config.json").write_text(json.dumps(settings))
    run("import", tiny, tmp_path / "sae.safetensors")

    def rebuild(h):
        inner = ((normed(h) - state["b_dec"]) @ state["W_enc"]).relu() @ state["W_dec"] + state[
            "b_dec"
        ]
        return inner * h.std(1, keepdim=True) + h.mean(1, keepdim=True)

    assert_rebuilds(tiny, rebuild)


def test_overcompletes_own_file_gives_its_own_reconstruction(tiny, run, tmp_path, overcomplete):
    rows = torch.tensor(tiny.embeddings.pooled(tiny.images.having("train")))
    sae = overcomplete.TopKSAE(rows.shape[1], LATENTS, top_k=6)
    optimiser = torch.optim.Adam(sae.parameters(), 0.01)
    for _ in range(300):
        optimiser.zero_grad()
        (sae(rows)[2] - rows).square().mean().backward()
        optimiser.step()
    torch.save(sae.eval().state_dict(), tmp_path / "sae.pt")
    run("import", tiny, tmp_path / "sae.pt", "--active", 6)
    assert_rebuilds(tiny, lambda h: sae(h)[2])


def test_what_cannot_be_right_is_refused_and_nothing_is_kept(tiny, run, tmp_path, state):
    files = {
        "less than the mean": state | {"W_dec": 5 * state["W_dec"]},
        "could change its codes": state | {"scaling_factor": torch.ones(1)},
        "never loaded": state | {"cfg": Path("pickled")},
        "--layer": principal(np.random.default_rng(0).normal(size=(40, 20))),
    }
    for cause, content in files.items():
        torch.save(content, tmp_path / "sae.pt")
        assert cause in run("import", tiny, tmp_path / "sae.pt", status=2).err
    assert tiny.methods.stored_names() == []


def test_one_that_reads_an_earlier_layer_is_scored_there(tiny, run, tmp_path):
    layer = layers_of(tiny).listed.usable[-2]
    identity = torch.eye(layer.width)
    decoder = torch.cat([identity, -identity])
    whole = {
        "W_enc": decoder.T,
        "b_enc": torch.zeros(len(decoder)),
        "W_dec": decoder,
        "b_dec": torch.zeros(layer.width),
    }
    torch.save(whole, tmp_path / "sae.pt")
    report = json.loads(
        run("import", tiny, tmp_path / "sae.pt", "--layer", layer.name, "--json").out
    )
    errors = {row["method"]: row["mae"] for row in report["rows"]}
    assert report["layer"] == layer.name
    assert errors["my-sae-through-model"] < 0.01 < errors["my-sae"]
    assert "my-sae" not in [method.name for method in tiny.methods.all()]


def test_our_two_saes_code_as_overcompletes_do(overcomplete):
    torch.manual_seed(0)
    start, rows = torch.randn(LATENTS, 8), torch.randn(50, 8)
    greedy = overcomplete.MpSAE(8, LATENTS, k=3)
    greedy.dictionary._weights.data = start
    residual, codes = greedy.encode(rows)
    ours = MatchingPursuit(start, 3)
    torch.testing.assert_close(ours(rows), rows - residual)
    np.testing.assert_allclose(
        Greedy(3).scores(rows.numpy(), unit_rows(start.numpy())[None])[:, 0],
        codes.detach(),
        atol=1e-5,
    )

    ours, batched = BatchTopK(start, 3), overcomplete.BatchTopKSAE(8, LATENTS, top_k=3 * len(rows))
    batched.dictionary._weights.data = start
    batched.encoder.final_block[0].load_state_dict({"weight": ours.encoder, "bias": ours.bias})
    for batch in (rows, rows.flip(1)):
        torch.testing.assert_close(ours(batch), batched(batch)[2])
    torch.testing.assert_close(ours.eval()(2 * rows), batched.eval()(2 * rows)[2])


def test_training_stops_when_the_validation_error_does():
    random = np.random.default_rng(0)
    rows, unrelated = random.normal(size=(2, 60, 12)).astype(np.float32) + 5
    own, other = (train(MatchingPursuit, rows, each, 20, 2, 0) for each in (rows, unrelated))
    assert other["steps"] < own["steps"]
    assert np.abs(other["offset"] - 5).mean() < 1
