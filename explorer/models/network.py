"""Building the ResNets, and saving the layers that training changes."""

from typing import cast

import timm
import torch
from safetensors.torch import load_file
from timm.models.resnet import Bottleneck, ResNet
from torch import nn

from explorer.arrays import Array, Arrays
from explorer.models.preprocessing import Preprocessing
from explorer.models.pretrained import base_weights
from explorer.models.recipe import TINY, Recipe

_IMAGENET = Preprocessing()
_TRAINED_PREFIXES = {"head": ("fc.",), "layer4": ("fc.", "layer4."), "all": ("",)}


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def reduced_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the processor has it, for work that never reaches a scored embedding."""
    has_bfloat16 = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16)


def create_network(base: str, class_count: int, seed: int = 0) -> ResNet:
    """A pretrained timm ResNet, or the untrained tiny one, with a new random head."""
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
    """`layer1` to `layer4`."""
    return [network.get_submodule(f"layer{number}") for number in range(1, 5)]


def trunk(network: nn.Module) -> nn.Sequential:
    """Everything below `layer4`, which finetuning leaves as it is."""
    stem = map(network.get_submodule, ("conv1", "bn1", "act1", "maxpool"))
    return nn.Sequential(*stem, *stages(network)[:-1])


def normalise(
    pixels: Array, device: torch.device, levels: Preprocessing = _IMAGENET
) -> torch.Tensor:
    """(N, H, W, 3) bytes to the network's (N, 3, H, W) input, channels last in memory."""
    mean = torch.tensor(levels.mean, device=device)
    deviation = torch.tensor(levels.std, device=device)
    return ((torch.tensor(pixels, device=device) / 255 - mean) / deviation).permute(0, 3, 1, 2)


def trained_weights(network: ResNet, recipe: Recipe) -> Arrays:
    """What the recipe trains: weight matrices in float16, biases and batch norm in float32."""
    return {
        name: (tensor.half() if tensor.ndim > 1 else tensor).cpu().contiguous().numpy()
        for name, tensor in network.state_dict().items()
        if name.startswith(_TRAINED_PREFIXES[recipe.trains]) and tensor.is_floating_point()
    }


def load_network(base: str, weights: Arrays) -> ResNet:
    network = create_network(base, len(weights["fc.bias"]))
    trained = {name: torch.tensor(array) for name, array in weights.items()}
    network.load_state_dict(network.state_dict() | trained)
    return network
