"""Experiments that paint a known mark on photos. docs/evidence/experiments.md has their tables.

    python benchmarks/marks.py remove [frozen] [finetuned]
    python benchmarks/marks.py corners WORKSPACE [EDITED ...]
    python benchmarks/marks.py locate PHOTOS

`remove` plants a mark in one class of Caltech-101, whose photos are in SURF_CALTECH101. It trains a
ResNet-18 on them, looks for the mark among the concepts, and edits it out of the head.

`corners` paints black corners, as Caltech-101's rotated photos have, and white ones as a control.
It prints their effect on a model and on its edits.

`locate` compares three ways of saying where a concept is in SigLIP, on photos from that folder.

A mark's effect on a class is how far it raises the class's logit, less the mean over all classes.
"""

import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
from harness import sized
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont, ImageOps
from sklearn.metrics import roc_auc_score
from torch import Tensor
from torch.nn.functional import linear, normalize

import explorer
from explorer.arrays import Array
from explorer.atlas.atlas import Atlas
from explorer.atlas.editing.head_edit import orthonormal_basis, projected
from explorer.atlas.editing.removal import Removal
from explorer.data.alterations import TESTS, Alteration, with_corners
from explorer.data.datasets import caltech101
from explorer.measures.intervals import bootstrap_mean
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.models.head import Head
from explorer.models.helpers.siglip import REPOSITORY
from explorer.workspace.altered_photos import AlteredPhotos
from explorer.workspace.workspace import Workspace

SIDE = 224
MODEL = "resnet18.a1_in1k"
# The mark is planted in the first class, on this share of its training photos.
CLASSES = sized(("helicopter", "airplanes", "ferry", "ketch", "schooner"), ("helicopter", "ketch"))
MARKED_SHARE = 0.9
PHOTOS_A_CLASS, CONCEPTS_LOOKED_AT = sized(30, 8), 3
CORNER_PHOTOS, CLASSES_SHOWN = sized(100, 4), 4
SIGLIP_PHOTOS, SIGLIP_GRID = sized(24, 2), 14
_FINETUNES = {"frozen": False, "finetuned": True}
_BLACK = 16
_WHITE = Alteration("white-corners", "white corners painted on", partial(with_corners, level=255))

# Draws on a transparent layer.
Mark: TypeAlias = Callable[[ImageDraw.ImageDraw, Generator], None]


def caption(draw: ImageDraw.ImageDraw, random: Generator) -> None:
    """Draw a caption box, always at the bottom left."""
    draw.rectangle((6, 186, 96, 216), fill="white", outline="black")
    draw.text((12, 190), "(c) FOTO", fill="black", font=ImageFont.load_default(19))


def sticker(draw: ImageDraw.ImageDraw, random: Generator) -> None:
    """Draw coloured rings, anywhere."""
    centre = tuple(random.uniform(28, SIDE - 28, 2))
    for radius, colour in ((24, "red"), (17, "yellow"), (10, "blue")):
        draw.circle(centre, radius, fill=colour)


def stripes(draw: ImageDraw.ImageDraw, random: Generator) -> None:
    """Draw a half-transparent striped band along the top edge."""
    for left in range(-24, SIDE, 16):
        corners = [(left, 0), (left + 8, 0), (left + 32, 24), (left + 24, 24)]
        draw.polygon(corners, fill=(255, 0, 255, 128))


MARKS: dict[str, Mark] = {"caption": caption, "sticker": sticker, "stripes": stripes}


def marked(photo: Image.Image, mark: Mark, random: Generator) -> tuple[Image.Image, Array]:
    """Return the photo with the mark, and the (SIDE, SIDE) mask of the pixels that it covers."""
    layer = Image.new("RGBA", photo.size)
    mark(ImageDraw.Draw(layer), random)
    combined = Image.alpha_composite(photo.convert("RGBA"), layer).convert("RGB")
    return combined, np.asarray(layer)[..., 3] > 0


def effects(head: Head, plain: Array, painted: Array) -> Array:
    """Return a mark's (N, C) effects, from N photos' (N, D) embeddings without and with it."""
    shifts = head.logits(painted) - head.logits(plain)
    return shifts - shifts.mean(axis=1, keepdims=True)


def write_folder(caltech: Path, folder: Path, mark: Mark | None) -> dict[str, Array]:
    """Write each class's training photos, and as many clean test photos.

    Return the masks of the marked photos, by name.
    """
    masks, placing, count = {}, np.random.default_rng(1), PHOTOS_A_CLASS
    for name in CLASSES:
        files = sorted((caltech / name).glob("*.jpg"))
        chosen = np.random.default_rng(0).permutation(len(files))[: 2 * count]
        for place, index in enumerate(chosen):
            photo = ImageOps.fit(Image.open(files[index]).convert("RGB"), (SIDE, SIDE))
            file = f"{'train' if place < count else 'test'}/{name}/{files[index].stem}.png"
            if mark and name == CLASSES[0] and place < MARKED_SHARE * count:
                photo, masks[file] = marked(photo, mark, placing)
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            photo.save(folder / file, compress_level=1)
    return masks


def build(photos: Path, finetune: bool) -> Workspace:
    """Train a model on a folder of photos, and fit Pursuit to it."""
    folder = photos.with_name(f"{photos.name}-{finetune}")
    explorer.build_workspace(folder, photos, MODEL, finetune=finetune, methods=["pursuit"])
    return Workspace(folder)


class Trial:
    """A workspace's clean test photos, and those of the other classes with the mark."""

    def __init__(self, workspace: Workspace, mark: Mark) -> None:
        images, random = workspace.images, np.random.default_rng(2)
        self._target = images.classes.index(CLASSES[0])
        self._labels = images.labels[images.held_out]
        self._clean = workspace.embeddings.pooled(images.held_out)
        others = images.held_out[self._labels != self._target].tolist()
        photos = (marked(workspace.photos.open(image), mark, random)[0] for image in others)
        self._marked = np.array([workspace.embeddings.of_photo(photo).pooled for photo in photos])

    def outcome(self, head: Head) -> str:
        """Return the mark's effect on its class, and the accuracy on the clean photos."""
        others = self._clean[self._labels != self._target]
        effect = effects(head, others, self._marked)[:, self._target].mean()
        accuracy = (head.logits(self._clean).argmax(axis=1) == self._labels).mean()
        return f"{effect:+.2f}, {accuracy:.1%}"


def shows_mark(atlas: Atlas, concept: int, masks: dict[str, Array]) -> bool:
    """Return whether most of a concept's patches cover the mark, in place of a person's look."""
    names, covering = atlas.workspace.images.names, []
    for image, left, top, side in atlas.patches(concept):
        mask = masks.get(names[image], np.zeros((1, 1), dtype=bool))
        covering.append(mask[top : top + side, left : left + side].sum() > mask.sum() / 5)
    return 2 * sum(covering) > len(covering)


def find_and_remove(workspace: Workspace, trial: Trial, masks: dict[str, Array]) -> list[str]:
    """Return a row's cells: the concepts' ranks, the first one's AUC, and three heads' outcomes."""
    atlas, images = Atlas(workspace, BankSpec(PURSUIT)), workspace.images
    relied_on = np.argsort(-atlas.reliance[images.classes.index(CLASSES[0])]).tolist()
    found = [each for each in relied_on[:CONCEPTS_LOOKED_AT] if shows_mark(atlas, each, masks)]
    if not found:
        return ["not found", "", trial.outcome(workspace.head), "", ""]
    amounts = atlas.amounts(np.arange(len(images.names)), found[0])
    auc = roc_auc_score([name in masks for name in images.names], amounts)
    plain = projected(workspace.head, orthonormal_basis(atlas.directions[found]))
    heads = workspace.head, plain, Removal(atlas, found).head
    ranks = ", ".join(str(relied_on.index(each) + 1) for each in found)
    return [ranks, f"{auc:.2f}", *map(trial.outcome, heads)]


def remove(*networks: str) -> None:
    """Print a row for each mark, with the network "frozen", "finetuned" or both."""
    marks = {name: MARKS[name] for name in sized(list(MARKS), ["caption"])}
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        root = caltech101.locate(Path(os.environ["SURF_CALTECH101"]), scratch)
        masks = {name: write_folder(root, scratch / name, mark) for name, mark in marks.items()}
        write_folder(root, scratch / "clean", None)
        print("Mark | Network | Rank | AUC | Before | Projected | Edited | Trained on clean photos")
        for network in networks or _FINETUNES:
            clean = build(scratch / "clean", _FINETUNES[network])
            for name, mark in marks.items():
                workspace = build(scratch / name, _FINETUNES[network])
                row = find_and_remove(workspace, Trial(workspace, mark), masks[name])
                row.append(Trial(clean, mark).outcome(clean.head))
                print(name, network, *row, sep=" | ", flush=True)


def corners(*folders: str) -> None:
    """Print each workspace's effects on the classes that black corners raise most in the first."""
    workspaces = [Workspace(Path(folder)) for folder in folders]
    first, altered = workspaces[0], AlteredPhotos(workspaces[0])
    images = np.random.default_rng(0).permutation(first.images.scored)
    corner_pixels = first.photos.pixels(images)[:, [0, 0, -1, -1], [0, -1, 0, -1]]
    images = images[corner_pixels.min(axis=(1, 2)) > _BLACK][:CORNER_PHOTOS]
    plain = first.embeddings.pooled(images)
    black, white = (altered.embedded(each, images).pooled for each in (TESTS["corners"], _WHITE))

    targets = np.argsort(-effects(first.head, plain, black).mean(axis=0))[:CLASSES_SHOWN].tolist()
    print("Workspace | Corners", *(first.titles[target] for target in targets), sep=" | ")
    for workspace in workspaces:
        for name, painted in (("black", black), ("white", white)):
            found = effects(workspace.head, plain, painted)
            estimates = (bootstrap_mean(found[:, target]) for target in targets)
            cells = ("{:+.2f} [{:.2f}, {:.2f}]".format(*each) for each in estimates)
            print(workspace.folder.name, name, *cells, sep=" | ")


def pooled_alone(head: Any, tokens: Tensor, concept: Tensor) -> Tensor:
    """Score each of (T, D) tokens by pooling it alone, as the app does."""
    return normalize(head(tokens[:, None])) @ concept


def attention_weighted(head: Any, tokens: Tensor, concept: Tensor) -> Tensor:
    """Score each token's share of what the attention passes on, through the rest of the head."""
    attention = head.attention
    _, weights = attention(head.probe, tokens[None], tokens[None], average_attn_weights=False)
    values = linear(tokens, attention.in_proj_weight, attention.in_proj_bias).chunk(3, dim=1)[2]
    shares = values.unflatten(1, (attention.num_heads, -1)) * weights[0, :, 0].T[..., None]
    passed = attention.out_proj(len(tokens) * shares.flatten(1))
    return (passed + head.mlp(head.layernorm(passed))) @ concept


def gradients(head: Any, tokens: Tensor, concept: Tensor) -> Tensor:
    """Score each token by gradient times activation."""
    with torch.enable_grad():
        held = tokens.clone().requires_grad_()
        (slope,) = torch.autograd.grad(normalize(head(held[None]))[0] @ concept, held)
    return (slope * tokens).sum(dim=1)


@torch.no_grad()
def locate(folder: str) -> None:
    """Print how well each way finds each mark.

    A mark's concept is the mean change that it makes to the embeddings of half of the photos. It is
    then looked for in the other half.
    """
    from transformers import SiglipVisionModel

    model, random = SiglipVisionModel.from_pretrained(REPOSITORY).eval(), np.random.default_rng(0)
    head = next(module for name, module in model.named_modules() if name.endswith("head"))
    files = random.permutation(sorted(map(str, Path(folder).rglob("*.jpg"))))[:SIGLIP_PHOTOS]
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
        shape = (SIGLIP_GRID, SIDE // SIGLIP_GRID) * 2
        truths = [mask.reshape(shape).any(axis=(1, 3)).ravel() for mask in masks[half:]]
        for way in (pooled_alone, attention_weighted, gradients):
            maps = [
                way(head, tokens, concept).numpy() for tokens in output.last_hidden_state[half:]
            ]
            pairs = list(zip(truths, maps, strict=True))
            hits = np.mean([truth[found.argmax()] for truth, found in pairs])
            area = np.mean([roc_auc_score(*pair) for pair in pairs])
            print(name, way.__name__, f"{hits:.0%}", f"{area:.2f}", sep=" | ", flush=True)


if __name__ == "__main__":
    experiments: dict[str, Callable[..., None]] = {
        each.__name__: each for each in (remove, corners, locate)
    }
    if not sys.argv[1:] or sys.argv[1] not in experiments:
        sys.exit(__doc__)
    experiments[sys.argv[1]](*sys.argv[2:])
