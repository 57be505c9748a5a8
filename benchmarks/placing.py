"""Three ways of saying where a concept is in SigLIP, which pools its tokens by attention.

    python benchmarks/placing.py PHOTOS

A mark is planted on photos from that folder. Its concept is the mean change that it makes to the
embeddings of half of them, and each way then has to find it in the other half.
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from harness import sized
from marks import MARKS, SIDE, marked
from PIL import Image, ImageOps
from sklearn.metrics import roc_auc_score
from torch import Tensor
from torch.nn.functional import linear, normalize

from explorer.models.helpers.siglip import REPOSITORY

PHOTOS, GRID = sized(24, 2), 14


def pooled_alone(head: Any, tokens: Tensor, concept: Tensor) -> Tensor:
    return normalize(head(tokens[:, None])) @ concept


def attention_weighted(head: Any, tokens: Tensor, concept: Tensor) -> Tensor:
    """Each token's share of what the attention passes on, through the rest of the head."""
    attention = head.attention
    _, weights = attention(head.probe, tokens[None], tokens[None], average_attn_weights=False)
    values = linear(tokens, attention.in_proj_weight, attention.in_proj_bias).chunk(3, dim=1)[2]
    shares = values.unflatten(1, (attention.num_heads, -1)) * weights[0, :, 0].T[..., None]
    passed = attention.out_proj(len(tokens) * shares.flatten(1))
    return (passed + head.mlp(head.layernorm(passed))) @ concept


def gradients(head: Any, tokens: Tensor, concept: Tensor) -> Tensor:
    with torch.enable_grad():
        held = tokens.clone().requires_grad_()
        (slope,) = torch.autograd.grad(normalize(head(held[None]))[0] @ concept, held)
    return (slope * tokens).sum(dim=1)


@torch.no_grad()
def main(folder: Path) -> None:
    from transformers import SiglipVisionModel

    model, random = SiglipVisionModel.from_pretrained(REPOSITORY).eval(), np.random.default_rng(0)
    head = next(module for name, module in model.named_modules() if name.endswith("head"))
    files = random.permutation(sorted(map(str, folder.rglob("*.jpg"))))[:PHOTOS]
    photos = [ImageOps.fit(Image.open(file).convert("RGB"), (SIDE, SIDE)) for file in files]

    def run(pictures: Sequence[Image.Image]) -> Any:
        return model(torch.tensor(np.array(pictures)).permute(0, 3, 1, 2) / 127.5 - 1)

    half = len(photos) // 2
    clean = normalize(run(photos[:half]).pooler_output)
    print("Mark | Way | Peak on the mark | AUC")
    for name, mark in MARKS.items():
        pictures, masks = zip(*(marked(photo, mark, random) for photo in photos), strict=True)
        output = run(pictures)
        concept = (normalize(output.pooler_output[:half]) - clean).mean(dim=0)
        truths = [
            m.reshape(GRID, -1, GRID, SIDE // GRID).any(axis=(1, 3)).ravel() for m in masks[half:]
        ]
        for way in (pooled_alone, attention_weighted, gradients):
            maps = [
                way(head, tokens, concept).numpy() for tokens in output.last_hidden_state[half:]
            ]
            pairs = list(zip(truths, maps, strict=True))
            hits = np.mean([truth[found.argmax()] for truth, found in pairs])
            area = np.mean([roc_auc_score(*pair) for pair in pairs])
            print(name, way.__name__, f"{hits:.0%}", f"{area:.2f}", sep=" | ", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
