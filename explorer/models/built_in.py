"""Building the ResNets that have a training recipe here."""

from typing import cast

import timm
import torch
from safetensors.torch import load_file
from timm.models.resnet import Bottleneck, ResNet
from torch import nn

from explorer.models.classifier import Classifier
from explorer.models.inspection.anatomy import RESNET
from explorer.models.loading.hub import base_weights
from explorer.models.preprocessing import BUILT_IN
from explorer.models.training.recipe import TINY


def built_in(base: str, class_count: int = 1, seed: int = 0) -> Classifier:
    """Return one of our own ResNets as a classifier, with a new random head."""
    return Classifier(create_network(base, class_count, seed), BUILT_IN, RESNET)


def create_network(base: str, class_count: int, seed: int = 0) -> ResNet:
    """Return a pretrained timm ResNet, or the untrained tiny one, with a new random head."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = _tiny() if base == TINY else _pretrained(base)
        torch.manual_seed(seed)
        network.reset_classifier(class_count)
    return network.eval()


def _pretrained(base: str) -> ResNet:
    # Built without storage, since drawing 25 million random weights takes most of a second.
    with torch.device("meta"):
        network = timm.create_model(base)
    network.load_state_dict(load_file(base_weights(base)), assign=True)
    return cast(ResNet, network)


def _tiny() -> ResNet:
    network = ResNet(
        Bottleneck,  # type: ignore[arg-type]
        layers=(1, 1, 1, 1),
        channels=(4, 8, 16, 32),
        stem_type="deep",
        stem_width=8,
        zero_init_last=False,
    )
    # One strided convolution does the work of the stem and its pooling.
    network.set_submodule("conv1", nn.Conv2d(3, 16, kernel_size=4, stride=4, bias=False))
    network.set_submodule("maxpool", nn.MaxPool2d(kernel_size=1, stride=1))
    return network


def stages(network: nn.Module) -> list[nn.Module]:
    """Return a ResNet's `layer1` to `layer4`."""
    return [network.get_submodule(f"layer{number}") for number in range(1, 5)]
