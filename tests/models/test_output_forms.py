"""Reading the logits from whatever a network returns, on inputs of any shape."""

from types import SimpleNamespace

import numpy as np
import pytest
import timm
import torch
from torch import nn
from torch.nn.functional import linear, normalize

from explorer.data.decoding.framing import Framing, Size
from explorer.errors import UserError
from explorer.models.classifier import normalise
from explorer.models.inspection.dissection import dissect
from explorer.models.preprocessing import Preprocessing
from explorer.models.running.embedder import Embedder
from explorer.models.running.speedups import suit_to_mps

OBLONG = Preprocessing(framing=Framing(size=Size(32, 64)))
PIXELS = np.random.default_rng(0).integers(256, size=(6, 32, 64, 3), dtype=np.uint8)
PIXELS //= np.arange(1, 7, dtype=np.uint8)[:, None, None, None]
INPUTS = normalise(PIXELS, torch.device("cpu"))


class Parts(nn.Module):
    """`logits` makes them from the feature maps, and `returns` wraps them and the maps."""

    def __init__(self, logits, returns):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(3, 8, 8, 8), nn.ReLU())
        self.project, self.conv = nn.Linear(8, 8), nn.Conv2d(8, 3, 1)
        self.first, self.second = nn.Linear(8, 3), nn.Linear(8, 3)
        self.logits, self.returns = logits, returns

    def forward(self, inputs):
        maps = self.body(inputs)
        return self.returns(self, self.logits(self, maps), maps.mean(dim=(2, 3)))


class Projected(Parts):
    def forward(self, inputs):
        features = self.project(self.body(inputs).mean(dim=(2, 3)))
        return features, self.first(features.relu())


def plain(net, maps):
    return net.first(maps.mean(dim=(2, 3)))


def cosine(net, maps):
    h = nn.functional.avg_pool2d(maps, (4, 8)).flatten(1)
    return 5 * linear(normalize(h), normalize(net.first.weight))


def alone(net, logits, pooled):
    return logits


FORMS = {
    "second in a tuple": (plain, lambda net, y, h: (h, y), ""),
    "nested": (plain, lambda net, y, h: {"loss": None, "out": [{"h": h, "scores": y}]}, ""),
    "an attribute": (plain, lambda net, y, h: SimpleNamespace(features=h, logits=y), ""),
    "by name": (plain, lambda net, y, h: {"other": net.second(h), "logits": y}, "['logits']"),
    "by its width": (plain, lambda net, y, h: (net.project(h), y), "output[1]"),
    "softmax": (plain, lambda net, y, h: y.softmax(dim=1), "in a softmax"),
    "log-softmax": (plain, lambda net, y, h: y.log_softmax(dim=1), "in a log-softmax"),
    "sigmoid": (plain, lambda net, y, h: y.sigmoid_(), "in a sigmoid"),
    "temperature": (lambda net, maps: plain(net, maps) / 0.07, alone, ""),
    "temperature and softmax": (
        cosine,
        lambda net, y, h: y.softmax(dim=1),
        "in a softmax",
    ),
    "cosines in forward": (cosine, alone, ""),
    "a product in forward": (lambda net, m: m.amax((2, 3)) @ net.first.weight.T, alone, ""),
    "convolution and mean": (lambda net, maps: net.conv(maps * 2).mean(dim=(2, 3)), alone, ""),
    "linear and mean": (
        lambda net, m: net.first(m.permute(0, 2, 3, 1)).mean(dim=(1, 2)),
        alone,
        "",
    ),
    "two heads": (lambda net, m: (plain(net, m) + net.second(m.mean(dim=(2, 3)))) / 2, alone, ""),
    "two poolings": (
        lambda net, m: (plain(net, m) + net.second(m.amax(dim=(2, 3)))) / 2,
        alone,
        "",
    ),
}


def explained(network):
    """Dissected on four images, and then run on all six."""
    classifier, head, notes = dissect(network, OBLONG, PIXELS[:4], outputs=3)
    embedded = Embedder(classifier).embed(PIXELS)
    assert embedded["cells"].shape[1:] == (4, 8, head.weight.shape[1])
    return head.logits(embedded["pooled"]), classifier.anatomy.cells, " ".join(notes)


@pytest.mark.parametrize("name", FORMS)
@torch.no_grad()
def test_the_logits_are_read_from_each_form(name):
    torch.manual_seed(0)
    logits, returns, said = FORMS[name]
    network = Parts(logits, returns)
    found, cells, notes = explained(network)
    np.testing.assert_allclose(found, logits(network, network.body(INPUTS)), atol=1e-4)
    assert cells == ("carried" if name in ("two poolings", "a product in forward") else "averaged")
    assert said in notes if said else not notes


@torch.no_grad()
def test_features_from_a_linear_layer_are_not_taken_for_the_logits():
    torch.manual_seed(0)
    network = Projected(None, None)
    classifier, head, _ = dissect(network, OBLONG, PIXELS[:4])
    found = head.logits(Embedder(classifier).embed(PIXELS)["pooled"])
    np.testing.assert_allclose(found, network(INPUTS)[1], atol=1e-4)


@torch.no_grad()
def test_a_distilled_vit_is_both_its_heads_on_an_oblong_grid():
    torch.manual_seed(0)
    options = {"img_size": (32, 64), "patch_size": 8, "depth": 1, "num_classes": 3}
    network = timm.create_model("deit_tiny_distilled_patch16_224", **options).eval()
    found, cells, _ = explained(network)
    np.testing.assert_allclose(found, network(INPUTS), atol=1e-4)
    assert cells == "tokens"


@pytest.mark.parametrize(
    "logits",
    [
        lambda net, maps: net.conv(maps).relu().mean(dim=(2, 3)),
        lambda net, maps: net.conv(maps).amax(dim=(2, 3)),
        lambda net, maps: (plain(net, maps) * 500).softmax(dim=1),
    ],
)
def test_what_only_resembles_a_linear_ending_is_refused(logits):
    torch.manual_seed(0)
    with pytest.raises(UserError, match="something else follows"):
        dissect(Parts(logits, alone), OBLONG, PIXELS)


def test_the_pooling_that_stands_in_on_mps_is_adaptive_pooling():
    network, maps = nn.Sequential(nn.AdaptiveAvgPool2d((7, 3))), torch.rand(2, 4, 17, 10)
    expected = network(maps)
    suit_to_mps(network)
    assert type(network[0]) is not nn.AdaptiveAvgPool2d
    torch.testing.assert_close(network(maps), expected)


def test_on_mps_batch_norm_is_given_contiguous_tensors():
    network, layouts = nn.Sequential(nn.BatchNorm2d(3)), []
    suit_to_mps(network)
    network[0].register_forward_hook(lambda _, given, __: layouts.append(given[0].is_contiguous()))
    network(INPUTS)
    assert [INPUTS.is_contiguous(), *layouts] == [False, True]


@torch.no_grad()
def test_a_pool_that_is_given_a_slice_of_the_tokens_keeps_its_grid():
    torch.manual_seed(0)
    options = {"img_size": (32, 64), "patch_size": 8, "depth": 1, "embed_dim": 24, "num_classes": 3}
    network = timm.create_model("vit_base_patch16_siglip_224", **options).eval()
    found, cells, _ = explained(network)
    np.testing.assert_allclose(found, network(INPUTS), atol=1e-4)
    assert cells == "pooled"
