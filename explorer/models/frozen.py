"""What every embedder shares: a frozen copy of a network, run fast and in small batches."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from itertools import islice, pairwise

import numpy as np
import torch
from timm.layers import BatchNormAct2d
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from explorer.arrays import Array, Arrays
from explorer.models.network import best_device, normalise, reduced_precision
from explorer.models.preprocessing import Preprocessing


class FrozenNetwork(ABC):
    """The network that it is given is left untouched. Threads may share it."""

    def __init__(self, network: nn.Module, preprocessing: Preprocessing, fold: bool) -> None:
        self.device, self.preprocessing, self._folded = best_device(), preprocessing, fold
        self.network = copy.deepcopy(network).eval().requires_grad_(False)
        self.network.to(self.device, torch.float32)
        if fold:
            _fold_batch_norm(self.network)
            for layer in self.network.modules():
                if isinstance(layer, nn.Conv2d):
                    layer.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        if self.device.type == "cpu":
            _keep_to_one_kernel(self.network)
        # On a CPU, small batches stay in the cache.
        self._batch_size = 4 if self.device.type == "cpu" else 64
        if self.device.type == "cuda":
            torch.backends.cudnn.allow_tf32 = False

    @abstractmethod
    def pooled(self, inputs: Tensor) -> Tensor:
        """The head's input h, (N, D)."""

    @abstractmethod
    def pooled_and_cells(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """h, and the (N, G, G, D) cells."""

    def inputs(self, pixels: Array) -> Tensor:
        """(N, H, W, 3) bytes as the network takes them, resized bilinearly if need be."""
        inputs, size = (
            normalise(pixels, self.device, self.preprocessing),
            self.preprocessing.input_size.width,
        )
        if inputs.shape[-1] != size:
            inputs = resize(inputs, size)
        return inputs if self._folded else inputs.contiguous()

    def embed(self, pixels: Iterable[Array]) -> Arrays:
        """N views of (224, 224, 3) bytes to "pooled" (N, D) and "cells", computed in float32.

        Views are taken a batch at a time, so later ones can be decoded meanwhile.
        """
        pooled, cells = self._run(pixels, lambda batch: self.pooled_and_cells(self.inputs(batch)))
        return {"pooled": pooled, "cells": cells.astype(np.float16)}

    def crops(self, pixels: Array, boxes: Iterable[tuple[int, int, int]]) -> Array:
        """Pooled (boxes, D) embeddings of squares (left, top, side) of one image.

        They serve only to fit concepts, so they use bfloat16 where the processor has it.
        """
        crops = [pixels[top : top + side, left : left + side] for left, top, side in boxes]

        def embed(batch: Array) -> list[Tensor]:
            inputs = self.inputs(batch)
            with reduced_precision(self.device):
                return [self.pooled(inputs)]

        return self._run(crops, embed)[0]

    @torch.inference_mode()
    def _run(
        self, inputs: Iterable[Array], step: Callable[[Array], Iterable[Tensor]]
    ) -> list[Array]:
        rows, outputs = iter(inputs), []
        while batch := list(islice(rows, self._batch_size)):
            outputs.append(step(np.stack(batch)))
        return [torch.cat(parts).float().cpu().numpy() for parts in zip(*outputs, strict=True)]


def resize(inputs: Tensor, size: int) -> Tensor:
    """Bilinear. Antialiasing changes no enlargement, but rounds alike on any number of threads."""
    return nn.functional.interpolate(inputs, size, mode="bilinear", antialias=True)


def _keep_to_one_kernel(network: nn.Module) -> None:
    """Make a lone thread, such as a Dask worker's, round as several do.

    There torch gives a 1x1 convolution to another, slower kernel, unless it is dilated. With a
    single tap, dilation changes nothing else.
    """
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d) and layer.kernel_size == (1, 1):
            layer.dilation = (2, 2)


def _fold_batch_norm(network: nn.Module) -> None:
    """Assumes that a batch norm follows the convolution registered before it."""
    for parent in list(network.modules()):
        for (name, layer), (norm_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(layer, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, name, fuse_conv_bn_eval(layer, norm))
                rest = norm.act if isinstance(norm, BatchNormAct2d) else nn.Identity()
                setattr(parent, norm_name, rest)
