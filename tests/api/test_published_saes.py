"""Published SAE files, and our two newer SAEs, against Overcomplete and plain forward passes."""

import io
import json
import re
import sys
from pathlib import Path
from types import ModuleType

import matplotlib.cm
import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file
from timm.models import VisionTransformer

import explorer
from explorer.arrays import unit_rows
from explorer.concepts.projections import Greedy
from explorer.concepts.solvers.validated_autoencoders import BatchTopK, MatchingPursuit, train
from explorer.methods.spec import BankSpec
from explorer.workspace.workspace import Workspace

LATENTS = 24
SIZE, WIDTH = 32, 12
SAEV_0 = {"d_vit": WIDTH, "exp_factor": 2, "sparsity_coeff": 4e-4, "seed": 0}
PRISMA = {
    "model_name": "open-clip:laion/CLIP",
    "hook_point_layer": 1,
    "layer_subtype": "hook_resid_post",
    "activation_fn_str": "topk",
    "activation_fn_kwargs": {"k": 5},
    "normalize_activations": "layer_norm",
    "cls_token_only": False,
    "use_patches_only": False,
}


@pytest.fixture
def overcomplete(monkeypatch):
    # Its plotting module calls this on import, and matplotlib no longer has it.
    monkeypatch.setattr(matplotlib.cm, "get_cmap", matplotlib.colormaps.get_cmap, raising=False)
    return pytest.importorskip("overcomplete.sae")


def principal(rows):
    """An SAE of the leading components and their opposites, in saev's and Prisma's keys."""
    rows = torch.as_tensor(rows).float()
    axes = torch.linalg.svd(rows - rows.mean(0), full_matrices=False)[2][: LATENTS // 2]
    decoder = torch.cat([axes, -axes])
    return {
        "W_enc": decoder.T.contiguous(),
        "b_enc": torch.linspace(-0.02, 0.02, LATENTS),
        "W_dec": decoder,
        "b_dec": rows.mean(0),
    }


def saev_file(path, state, header):
    torch.save(state, data := io.BytesIO())
    path.write_bytes(json.dumps(header).encode() + b"\n" + data.getvalue())
    return path


def saev_header(schema, activation, **params):
    width = "d_vit" if schema < 3 else "d_model"
    return {
        "schema": schema,
        "cfg": {width: 1, "activation": {"cls": activation, "params": params}},
    }


def prisma_file(path, state, **changes):
    """As its `save_model` writes, with the settings as an object of a class that is then gone."""
    names = ("vit_prisma", "vit_prisma.sae", "vit_prisma.sae.config")
    with pytest.MonkeyPatch.context() as patch:
        for name in names:
            patch.setitem(sys.modules, name, module := ModuleType(name))
        module.VisionModelSAERunnerConfig = type(
            "VisionModelSAERunnerConfig", (), {"__module__": names[-1]}
        )
        config = module.VisionModelSAERunnerConfig()
        vars(config).update(PRISMA | changes, device=torch.device("cpu"), dtype=torch.float32)
        torch.save({"cfg": config, "state_dict": state}, path)
    return path


def top(codes, k):
    return codes * (codes >= codes.topk(k).values[..., -1:])


def assert_rebuilds(tiny, rebuild, name="my-sae"):
    rows = tiny.embeddings.pooled(tiny.images.held_out)
    bank = tiny.banks.get(BankSpec(tiny.method(name)))
    with torch.no_grad():
        expected = tiny.head.logits(rebuild(torch.tensor(rows)).numpy())
    np.testing.assert_allclose(bank.surrogate_logits(rows, tiny.head.bias), expected, atol=2e-3)
    return bank


@pytest.fixture
def rows(tiny):
    return torch.tensor(tiny.embeddings.pooled(tiny.images.having("train")))


@pytest.fixture
def state(rows):
    return principal(rows)


def test_saevs_first_files_are_asked_for_their_normalisation(tiny, run, tmp_path, rows):
    mean, scale = rows.mean(0) / 2, 2.5
    state = principal((rows - mean) / scale)
    file = saev_file(tmp_path / "sae.pt", state, SAEV_0)
    torch.save(mean, tmp_path / "mean.pt")
    flags = ("--layer", "last", "--input-mean", tmp_path / "mean.pt", "--input-scale", scale)
    for count in (0, 2, 4):
        asked = re.findall(r"--[a-z-]+", run("import", tiny, file, *flags[:count], status=2).err)
        assert set(asked) == set(flags[count::2])
    assert re.search(r"rebuilds \d\d\.\d% of the variance", run("import", tiny, file, *flags).err)

    def rebuild(h):
        codes = (((h - mean) / scale - state["b_dec"]) @ state["W_enc"] + state["b_enc"]).relu()
        return (codes @ state["W_dec"] + state["b_dec"]) * scale + mean

    bank = assert_rebuilds(tiny, rebuild)
    assert len(set(tiny.images.labels[bank.patches[0, :, 0, 0]])) > 3
    opened = explorer.open_workspace(tiny.folder)
    with pytest.raises(explorer.UserError, match=r"state what its input .*\(input_scale=, 1"):
        opened.import_concepts("again", file, layer="last", input_mean=mean)
    opened.import_concepts("again", file, layer="last", input_mean=mean, input_scale=scale)
    assert_rebuilds(tiny, rebuild, "again")


def test_saevs_later_files_are_read_as_their_schema_or_the_user_says(tiny, run, tmp_path, state):
    file, opened = tmp_path / "sae.pt", explorer.open_workspace(tiny.folder)
    folded = state | {"b_enc": state["b_enc"] - state["b_dec"] @ state["W_enc"]}

    def rebuilding(activation):
        return lambda h: (
            activation(h @ state["W_enc"] + folded["b_enc"]) @ state["W_dec"] + state["b_dec"]
        )

    # Its Top-K has no ReLU, and at most 12 of these latents are above zero.
    saev_file(file, folded, saev_header(5, "TopK", key="top-k", top_k=14))
    opened.import_concepts("signed", file, layer="last")
    assert_rebuilds(tiny, rebuilding(lambda x: top(x, 14)), "signed")
    jumping = folded | {"activation.threshold": torch.tensor(0.3)}
    saev_file(file, jumping, saev_header(4, "BatchTopK", top_k=2))
    opened.import_concepts("batch", file, layer="last")
    assert_rebuilds(tiny, rebuilding(lambda x: x * (x > 0.3)), "batch")

    plain = ("--layer", "last", "--input-mean", 0, "--input-scale", 1, "--replace")
    for answer, saved in (("yes", state), ("no", folded)):
        saev_file(file, saved, {"schema": 1, "cls": "TopK", "cfg": {"d_vit": 1, "top_k": 4}})
        assert "--subtract-bias yes or no" in run("import", tiny, file, *plain, status=2).err
        run("import", tiny, file, *plain, "--subtract-bias", answer)
        assert_rebuilds(tiny, rebuilding(lambda x: top(x, 4)))


@pytest.mark.parametrize(
    ("kind", "arguments", "asked"),
    [
        ("TopKSAE", {"top_k": 6}, "active="),
        ("BatchTopKSAE", {"top_k": 300}, "threshold="),
        ("SAE", {}, "threshold="),
        ("JumpSAE", {}, None),
        ("MpSAE", {"k": 3}, "projection='greedy'"),
        ("OMPSAE", {"k": 3, "max_iter": 2000}, "projection='pursuit'"),
    ],
)
def test_overcompletes_own_file_gives_its_own_reconstruction(
    tiny, tmp_path, rows, overcomplete, kind, arguments, asked
):
    torch.manual_seed(0)
    sae = getattr(overcomplete, kind)(rows.shape[1], LATENTS, **arguments)
    axes = torch.linalg.svd(rows, full_matrices=False)[2][: LATENTS // 2]
    sae.dictionary._weights.data = units = torch.cat([axes, -axes])
    if "k" not in arguments:
        sae.encoder.final_block[0].weight.data = units.clone()
        sae(rows)
    torch.save(sae.eval().state_dict(), file := tmp_path / "sae.pt")
    opened = explorer.open_workspace(tiny.folder)
    if asked:
        with pytest.raises(explorer.UserError, match=asked):
            opened.import_concepts("my-sae", file)
    options = {
        "TopKSAE": {"active": 6},
        "BatchTopKSAE": {"threshold": getattr(sae, "running_threshold", None)},
        "SAE": {"threshold": 0},
        "MpSAE": {"projection": "greedy", "active": 3},
        "OMPSAE": {"projection": "pursuit", "active": 3},
    }
    opened.import_concepts("my-sae", file, **options.get(kind, {}))
    assert_rebuilds(tiny, lambda h: sae(h)[2])


def test_what_cannot_be_right_is_refused_and_nothing_is_kept(tiny, run, tmp_path, state):
    file, known = tmp_path / "sae.pt", ("--threshold", 0, "--subtract-bias", "yes")

    def refusal(*flags):
        return run("import", tiny, file, *flags, status=2).err

    for cause, content in {
        "less than the mean": state | {"W_dec": 5 * state["W_dec"]},
        "a gated SAE": state | {"b_gate": state["b_enc"]},
        "never loaded": state | {"cfg": Path("pickled")},
        "reads 20 numbers": principal(np.random.default_rng(0).normal(size=(40, 20))),
    }.items():
        torch.save(content, file)
        said = refusal(*known, "--layer", "last")
        assert cause in said
        assert "--" not in said
    assert re.search("--active.*--threshold.*--subtract-bias.*--layer.*config.json", refusal())

    for cause, changes in {
        "block 1, and no layer of this model": {},
        "blocks.1.hook_mlp_out": {"layer_subtype": "hook_mlp_out"},
        "its K (--active)": {"activation_fn_kwargs": {}},
        "tanhrelu": {"activation_fn_str": "tanh-relu"},
        "constant_norm_rescale": {"normalize_activations": "constant_norm_rescale"},
        "transcoder": {"is_transcoder": True},
    }.items():
        prisma_file(file, state, **changes)
        assert cause in refusal()
    prisma_file(file, state)
    assert "its K is 5; leave out --active" in refusal("--active", 4)
    assert "its own normalisation" in refusal("--input-scale", 2)
    assert "not the head's input" in refusal("--layer", "last")
    assert tiny.methods.stored_names() == []


def test_a_pickled_call_is_never_made_even_under_a_configs_name(tiny, run, tmp_path, state):
    class Touching:
        def __reduce__(self):
            return TouchingConfig, (str(tmp_path / "touched"),)

    torch.save({"cfg": Touching(), "state_dict": state}, tmp_path / "sae.pt")
    assert "does not state" in run("import", tiny, tmp_path / "sae.pt", status=2).err
    assert not (tmp_path / "touched").exists()


class TouchingConfig:
    def __init__(self, path):
        Path(path).touch()


def test_a_vits_sae_is_scored_at_its_own_block_and_tokens(pictures, run, tmp_path):
    torch.manual_seed(0)
    shape = {"img_size": SIZE, "patch_size": 8, "embed_dim": WIDTH, "depth": 3, "num_heads": 2}
    vit = VisionTransformer(num_classes=3, **shape).eval().requires_grad_(False)
    for weight in vit.parameters():
        weight.normal_(std=0.3)
    for path in pictures.rglob("*.png"):
        Image.open(path).resize((SIZE, SIZE)).save(path)
    framing = {"mean": 0, "std": 1, "resize": SIZE, "size": SIZE}
    classes = ["boat", "bus", "helicopter"]
    opened = explorer.build_workspace(
        tmp_path / "w", pictures, vit, class_names=classes, methods=[], **framing
    )
    workspace = Workspace(opened.folder)
    names = [workspace.images.names[image] for image in workspace.images.scored]
    pixels = np.stack([np.asarray(Image.open(pictures / name)) for name in names]) / 255
    cells = vit.blocks[:2](
        vit._pos_embed(vit.patch_embed(torch.tensor(pixels).float().permute(0, 3, 1, 2)))
    )

    def finish(cells):
        return vit.forward_head(vit.norm(vit.blocks[2](cells)))

    def prisma(x, state):
        mean, spread = x.mean(-1, keepdim=True), x.std(-1, keepdim=True)
        inner = ((x - mean) / (spread + 1e-5) - state["b_dec"]) @ state["W_enc"] + state["b_enc"]
        return (top(inner, 5).relu() @ state["W_dec"] + state["b_dec"]) * spread + mean

    def saev(x, state):
        return top(x @ state["W_enc"] + state["b_enc"], 5) @ state["W_dec"] + state["b_dec"]

    def lossy(rows):
        """It misses far more than storing the cells in float16 does."""
        state = principal(rows)
        return state | {"W_dec": state["W_dec"] / 2}

    def check(file, forward, state, places, *flags):
        printed = run("import", opened, file, *flags, "--name", "theirs", "--replace", "--json")
        report, rebuilt = json.loads(printed.out), cells.clone()
        rebuilt[:, places] = forward(cells[:, places], state)
        errors = {row["method"]: row["mae"] for row in report["rows"]}
        assert report["layer"] == "blocks.1"
        expected = (finish(rebuilt) - finish(cells)).abs().mean()
        assert errors["theirs-through-model"] == pytest.approx(float(expected), abs=2e-4)
        # The sum of concepts is y(0), and the logit's slope in these tokens times their mean.
        zero = torch.zeros_like(cells[:1])
        steps = (torch.arange(10) + 0.5) / 10
        path = (own[torch.arange(10) % len(own)] * steps[:, None, None]).requires_grad_()
        (gradients,) = torch.autograd.grad(finish(path)[:, target].sum(), path)
        slope = gradients[:, places].sum(1).mean(0)
        surrogate = finish(zero)[0, target] + rebuilt[0, places].mean(0) @ slope
        found = opened.explain(names[0], "theirs").surrogate_logits[target]
        assert found == pytest.approx(float(surrogate), abs=2e-3)

    features, target = workspace.banks.features("blocks.1"), int(finish(cells)[0].argmax())
    own = torch.tensor(features.cells(target, features.fitting_images(target)))
    file, tokens = tmp_path / "weights.pt", cells.flatten(0, 1)
    state = lossy(torch.nn.functional.layer_norm(tokens, [WIDTH]))
    check(prisma_file(file, state), prisma, state, slice(None))
    assert (
        "is blocks.1, not blocks.0"
        in run("import", opened, file, "--layer", "blocks.0", status=2).err
    )
    entering = {"hook_point_layer": 2, "layer_subtype": "hook_resid_pre"}
    check(
        prisma_file(file, state, use_patches_only=True, **entering), prisma, state, slice(1, None)
    )
    state = lossy(torch.nn.functional.layer_norm(cells[:, 0].repeat(3, 1), [WIDTH]))
    save_file(state, tmp_path / "sae.safetensors")
    (tmp_path / "config.json").write_text(json.dumps(PRISMA | {"cls_token_only": True}))
    check(tmp_path / "sae.safetensors", prisma, state, slice(1))

    state = lossy(tokens)
    state["b_enc"] -= state["b_dec"] @ state["W_enc"]
    saev_file(file, state, saev_header(5, "TopK", top_k=5))
    check(file, saev, state, slice(1, None), "--layer", "blocks.1")
    check(file, saev, state, slice(None), "--layer", "blocks.1", "--tokens", "all")
    assert "theirs" not in [method.name for method in workspace.methods.all()]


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
