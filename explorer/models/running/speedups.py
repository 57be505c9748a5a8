"""Ways of running a frozen copy of a network that suit its device, and keep its outputs."""

import ctypes
import io
import platform
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, TypeAlias

import torch
from timm.layers import BatchNormAct2d
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from explorer.models.running.devices import running

Step: TypeAlias = Callable[[Tensor], Sequence[Tensor]]
# One ONNX file holds 2 GB, and exporting makes copies.
_MOST_PARAMETERS = 200_000_000


def fold_batch_norm(network: nn.Module) -> list[nn.Module]:
    """Fold each batch norm into the convolution registered before it, and return the new
    convolutions."""
    folded: list[nn.Module] = []
    for parent in list(network.modules()):
        for (name, layer), (norm_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(layer, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                folded.append(fuse_conv_bn_eval(layer, norm))
                setattr(parent, name, folded[-1])
                rest = norm.act if isinstance(norm, BatchNormAct2d) else nn.Identity()
                setattr(parent, norm_name, rest)
    return folded


def put_channels_last(network: nn.Module) -> None:
    """Lay out the convolutions' weights with their channels last."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            layer.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def keep_to_one_kernel(network: nn.Module) -> None:
    """Make a lone thread, such as a Dask worker's, round as several do.

    There torch gives a 1x1 convolution to another, slower kernel, unless it is dilated. With a
    single tap, dilation changes nothing else.
    """
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d) and layer.kernel_size == (1, 1):
            layer.dilation = (2, 2)


def suit_to_mps(network: nn.Module) -> None:
    """Work around two faults of MPS.

    It refuses adaptive average pooling unless the sizes divide. And batch norm's gradients are
    wrong unless its input is contiguous (https://github.com/pytorch/pytorch/issues/175189).
    """
    for name, layer in list(network.named_modules()):
        if isinstance(layer, nn.modules.batchnorm._BatchNorm):
            layer.register_forward_pre_hook(lambda _, given: (given[0].contiguous(), *given[1:]))
        if type(layer) is nn.AdaptiveAvgPool2d and layer.output_size not in (1, (1, 1)):
            network.set_submodule(name, _ProductPool(layer.output_size))


def average_down(maps: Tensor, height: int, width: int) -> Tensor:
    """Return `adaptive_avg_pool2d` of (N, D, G, H) maps, by two matrix products that any device
    has."""
    down, across = _windows(maps.shape[2], height), _windows(maps.shape[3], width)
    return down.to(maps) @ maps @ across.to(maps).T


def _windows(length: int, count: int) -> Tensor:
    """(count, length) weights that average each window."""
    return nn.functional.adaptive_avg_pool1d(torch.eye(length), count).T


class _ProductPool(nn.AdaptiveAvgPool2d):
    def forward(self, input: Tensor) -> Tensor:
        size = self.output_size
        height, width = size if isinstance(size, tuple | list) else (size, size)
        return average_down(input, height or input.shape[2], width or input.shape[3])


@cache
def keep_freed_memory() -> None:
    """Have glibc reuse a batch's memory, which it would hand back and then fault in again."""
    if platform.libc_ver()[0] == "glibc":
        mmap_threshold, trim_threshold = -3, -1
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**25)
        ctypes.CDLL(None).mallopt(trim_threshold, 2**28)


class _Exported(nn.Module):
    def __init__(self, network: nn.Module, step: Step) -> None:
        super().__init__()
        self.network, self._step = network, step

    def forward(self, inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self._step(inputs))


def as_onnx(
    network: nn.Module, step: Step, shape: Sequence[int], notes: Mapping[str, str]
) -> bytes:
    """Return an ONNX file with these `notes`, in which `step` runs `network` on one picture.

    Its input "levels" has the shape (1, *shape). It is traced on a black picture.
    """
    from onnx import ModelProto, helper

    if sum(parameter.numel() for parameter in network.parameters()) > _MOST_PARAMETERS:
        raise ValueError("The network is too large for one ONNX file.")
    file: Any = io.BytesIO()
    with (
        running(torch.device("cpu")),
        warnings.catch_warnings(action="ignore"),
        torch.inference_mode(False),
        torch.no_grad(),
    ):
        exported, blank = _Exported(network, step).eval(), torch.zeros(1, *shape)
        torch.onnx.export(exported, (blank,), file, input_names=["levels"], dynamo=False)
    helper.set_model_props(ending := ModelProto(), dict(notes))
    # Protocol buffers merge when they are joined, which saves reading the weights again.
    file.write(ending.SerializeToString())
    return file.getvalue()
