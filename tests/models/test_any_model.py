"""Finding the head and the grid of any network, and loading what users saved."""

import numpy as np
import pytest
import timm
import torch
import torchvision
from torch import nn

from explorer.data.output_types import AMOUNTS, ATTRIBUTES, CLASSES
from explorer.errors import UserError
from explorer.models.classifier import normalise
from explorer.models.head import train_head
from explorer.models.inspection.dissection import dissect
from explorer.models.loading.loader import weights_digest
from explorer.models.loading.output_names import imagenet_aliases, match_outputs
from explorer.models.preprocessing import Preprocessing
from explorer.models.running.embedder import Embedder

PIXELS = np.random.default_rng(0).integers(256, size=(2, 224, 224, 3), dtype=np.uint8)
PIXELS[1, :100] //= 4
INPUTS = normalise(PIXELS, torch.device("cpu")).contiguous()
tv = torchvision.models


def pooling(*ending):
    body = nn.Conv2d(3, 8, 4, 4), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()
    return nn.Sequential(*body, nn.Linear(8, 5), *ending)


def small_vit(**options):
    return timm.create_model("vit_tiny_patch16_224", depth=2, num_classes=5, **options)


class FoldsWrongly(nn.Module):
    """Its batch norm is registered after the convolution but runs before it."""

    def __init__(self):
        super().__init__()
        self.conv, self.norm, self.head = (
            nn.Conv2d(3, 3, 32, 32),
            nn.BatchNorm2d(3),
            nn.Linear(3, 5),
        )

    def forward(self, x):
        return {"logits": self.head(self.conv(self.norm(x * 3)).mean(dim=(2, 3)))}


NETWORKS = {
    "timm resnet": (lambda: timm.create_model("resnet18"), "averaged", 7, True),
    "torchvision resnet": (tv.resnet18, "averaged", 7, True),
    "mobilenet v2": (lambda: tv.mobilenet_v2(width_mult=0.25), "averaged", 7, True),
    "mobilenet v3": (lambda: timm.create_model("mobilenetv3_small_050"), "carried", 7, False),
    "convnext": (lambda: timm.create_model("convnext_atto"), "carried", 7, False),
    "vgg": (tv.vgg11, "carried", 7, True),
    "vit": (small_vit, "tokens", 14, False),
    "pooled vit": (lambda: small_vit(global_pool="avg"), "carried", 14, False),
    "torchvision vit": (lambda: tv.VisionTransformer(224, 32, 1, 2, 16, 32), "tokens", 7, False),
    "fine grid": (pooling, "averaged", 14, True),
    "no grid": (
        lambda: nn.Sequential(nn.Flatten(), nn.Linear(3 * 224**2, 6), nn.ReLU(), nn.Linear(6, 5)),
        "crops",
        4,
        True,
    ),
    "folds wrongly": (FoldsWrongly, "averaged", 7, False),
}


@pytest.mark.parametrize("name", NETWORKS)
@torch.no_grad()
def test_the_head_on_the_captured_input_is_the_models_output(name):
    create, cells, grid, nonnegative = NETWORKS[name]
    torch.manual_seed(0)
    network = create().train()
    if name == "torchvision vit":
        nn.init.normal_(network.heads.head.weight)
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1.0
    network(INPUTS)
    before = weights_digest(network)

    classifier, head, _ = dissect(network, Preprocessing(), PIXELS)
    anatomy, embedded = classifier.anatomy, Embedder(classifier).embed(PIXELS)
    assert (anatomy.cells, anatomy.nonnegative) == (cells, nonnegative)
    assert (anatomy.maskable, anatomy.folded) == ("resnet" in name, name != "folds wrongly")
    assert embedded["cells"].shape == (2, grid, grid, head.weight.shape[1])
    assert embedded["cells"].astype(float).std(axis=(1, 2)).max() > 0
    if cells == "averaged":
        means = embedded["cells"].mean(axis=(1, 2), dtype=float)
        np.testing.assert_allclose(means, embedded["pooled"], atol=5e-3)

    assert network.training
    assert weights_digest(network) == before
    assert not any(m._forward_hooks or m._forward_pre_hooks for m in network.modules())
    assert all(parameter.requires_grad for parameter in network.parameters())
    expected = network.eval()(INPUTS)
    expected = expected["logits"] if isinstance(expected, dict) else expected
    np.testing.assert_allclose(head.logits(embedded["pooled"]), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("network", "reason"),
    [
        (pooling(nn.Tanh(), nn.Softmax(dim=1)), "something else follows"),
        (pooling(nn.Hardtanh(0, 0.01, inplace=True)), "something else follows"),
        (pooling()[:-1], "no linear layer"),
        (nn.Linear(7, 2), "cannot be copied and run"),
    ],
)
def test_a_model_that_does_not_end_in_a_linear_layer_is_refused(network, reason):
    with pytest.raises(UserError, match=reason):
        dissect(network, Preprocessing(), PIXELS)


def test_imagenet_classes_are_matched_by_any_of_their_names():
    aliases = imagenet_aliases("imagenet-1k")
    classes = ["Tabby_Cat", "n01440764", "golden-retriever", "n02690373_airliner"]
    assert list(match_outputs(classes, aliases).values()) == [281, 0, 207, 404]
    assert match_outputs(["crane", "teacup dragon"], aliases).keys() == {"crane"}
    with pytest.raises(UserError, match="n02012849 or n03126707"):
        match_outputs(["crane", "tench"], aliases)


def test_a_new_head_learns_each_task_on_unscaled_embeddings():
    embeddings = np.random.default_rng(0).normal(50, 20, (300, 4)).astype(np.float32)
    present = embeddings[:, :2] > 50
    classes = train_head(embeddings, present[:, 0].astype(int), CLASSES)
    assert (classes.logits(embeddings).argmax(axis=1) == present[:, 0]).mean() > 0.97
    attributes = train_head(embeddings, present.astype(float), ATTRIBUTES)
    assert ((attributes.logits(embeddings) > 0) == present).mean() > 0.97
    amounts = train_head(embeddings, 2 * embeddings[:, 3:] + 7, AMOUNTS)
    np.testing.assert_allclose([*amounts.weight[0], *amounts.bias], [0, 0, 0, 2, 7], atol=0.01)
