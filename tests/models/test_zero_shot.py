"""Zero-shot heads against the libraries' own logits, on tiny random models."""

import json
from string import ascii_lowercase

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file

import explorer
from explorer.models.loading.zero_shot import zero_shot_model
from explorer.workspace.model import Model

NAMES = ("boat", "bus", "helicopter")
SIZES = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}


@pytest.fixture
def clip(tmp_path):
    transformers = pytest.importorskip("transformers")
    letters = [*ascii_lowercase, "."]
    words = [*letters, *(f"{each}</w>" for each in letters), "<|startoftext|>", "<|endoftext|>"]
    tokenizer = transformers.CLIPTokenizer({word: n for n, word in enumerate(words)}, [])
    text = SIZES | {
        "vocab_size": len(words),
        "bos_token_id": len(words) - 2,
        "eos_token_id": len(words) - 1,
    }
    config = transformers.CLIPConfig(
        text_config=text,
        vision_config=SIZES | {"image_size": 64, "patch_size": 16},
        projection_dim=16,
    )
    torch.manual_seed(0)
    model = transformers.CLIPModel(config).eval()
    processor = transformers.CLIPImageProcessor(size={"shortest_edge": 64}, crop_size=64)
    for part in (model, tokenizer, processor):
        part.save_pretrained(tmp_path / "clip")

    def logits(photo, prompts):
        with torch.no_grad():
            texts = tokenizer(
                [p.format(name) for name in NAMES for p in prompts],
                padding=True,
                return_tensors="pt",
            )
            output = model(
                **texts, **processor(Image.open(photo).convert("RGB"), return_tensors="pt")
            )
            rows = torch.nn.functional.normalize(output.text_embeds.unflatten(0, (3, -1)).mean(1))
            return (model.logit_scale.exp() * output.image_embeds @ rows.T)[0].numpy()

    return tmp_path / "clip", logits


def test_clips_logits_are_its_own_and_other_prompts_reuse_the_embeddings(
    clip, pictures, tmp_path, run, monkeypatch
):
    folder, logits = clip
    photo, prompts = next((pictures / "bus").iterdir()), ["a drawing of a {}.", "one {}"]
    run(
        "build",
        tmp_path / "w",
        "--data",
        pictures,
        "--model",
        folder,
        "--zero-shot",
        "--methods",
        "pursuit",
    )
    found = explorer.open_workspace(tmp_path / "w").explain(photo, "pursuit").model_logits
    np.testing.assert_allclose(found, logits(photo, ["a photo of a {}."]), atol=0.01)

    monkeypatch.setattr(Model, "embed", lambda *given: pytest.fail("It embedded again."))
    run(
        "build",
        tmp_path / "w",
        "--prompt",
        prompts[0],
        "--prompt",
        prompts[1],
        "--methods",
        "bias-only",
    )
    found = explorer.open_workspace(tmp_path / "w").explain(photo, "bias-only").model_logits
    np.testing.assert_allclose(found, logits(photo, prompts), atol=0.01)


def test_without_the_flag_it_says_that_it_trains_a_probe(clip, pictures, tmp_path, run):
    said = run(
        "build", tmp_path / "w", "--data", pictures, "--model", clip[0], "--methods", "bias-only"
    ).err
    assert "probe" in said
    assert "--zero-shot" in said


def test_open_clips_logits_are_its_own(pictures, tmp_path):
    open_clip = pytest.importorskip("open_clip")
    config = {
        "embed_dim": 16,
        "vision_cfg": {"image_size": 64, "layers": 1, "width": 64, "patch_size": 16},
        "text_cfg": {"width": 32, "heads": 2, "layers": 1},
    }
    (folder := tmp_path / "open").mkdir()
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    save_file(open_clip.CLIP(**config).state_dict(), folder / "open_clip_model.safetensors")
    model, _, transform = open_clip.create_model_and_transforms(f"local-dir:{folder}")
    photo = next((pictures / "bus").iterdir())
    texts = open_clip.tokenize([f"a photo of a {name}." for name in NAMES])
    expected = model.eval().get_logits(transform(Image.open(photo))[None], texts)[0][0].detach()
    built = explorer.build_workspace(
        tmp_path / "w", pictures, folder, zero_shot=True, methods=["bias-only"]
    )
    np.testing.assert_allclose(built.explain(photo, "bias-only").model_logits, expected, atol=0.01)


def test_clip_is_refused_for_attributes(clip, pictures, tmp_path, run):
    names = [path.relative_to(pictures).as_posix() for path in sorted(pictures.glob("*/*"))]
    rows = (f"{name},{int('boat' in name)},{n % 2}" for n, name in enumerate(names))
    (table := pictures / "parts.csv").write_text("\n".join(["file,hull,mast", *rows]))
    said = run(
        "build", tmp_path / "w", "--data", table, "--model", clip[0], "--zero-shot", status=2
    )
    assert "every attribute present" in said.err


def test_weights_that_were_trained_with_quick_gelu_get_it(monkeypatch):
    open_clip, asked = pytest.importorskip("open_clip"), []

    def create(name, weights, **options):
        asked.append(options.get("force_quick_gelu", False))
        raise OSError("no download")

    monkeypatch.setattr(open_clip, "create_model_and_transforms", create)
    for name in ("ViT-B-32/openai", "ViT-B-32/metaclip_400m", "ViT-B-32/laion2b_s34b_b79k"):
        with pytest.raises(explorer.UserError, match="no download"):
            zero_shot_model(f"zero-shot:open_clip:{name}")
    assert asked == [True, True, False]


def test_siglips_prompts_are_lowered_where_its_tokenizer_keeps_their_case(tmp_path):
    transformers = pytest.importorskip("transformers")
    from tokenizers import Tokenizer, models, pre_tokenizers

    words = Tokenizer(models.WordLevel({"<pad>": 0, "a": 1, "A": 2, "bus": 3}, "<pad>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>")
    config = transformers.SiglipConfig(text_config=SIZES | {"vocab_size": 4}, vision_config=SIZES)
    for part in (transformers.SiglipModel(config), tokenizer):
        part.save_pretrained(tmp_path)
    head = zero_shot_model(f"zero-shot:{tmp_path}").head
    assert tokenizer("A bus").input_ids != tokenizer("a bus").input_ids
    np.testing.assert_array_equal(head(["bus"], ["A {}"]).weight, head(["bus"], ["a {}"]).weight)
