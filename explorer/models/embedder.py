"""Fast inference: pixels to cells, with batch norm folded in and channels last."""

import copy
from collections.abc import Callable, Iterable
from itertools import pairwise

import numpy as np
import torch
from timm.models.resnet import ResNet
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from explorer.arrays import Array
from explorer.data.images import VIEW_SIZE
from explorer.models.network import best_device, normalise, reduced_precision, stages, trunk


class Embedder:
    """A frozen copy of a network. It keeps no state between calls, so threads may share it."""

    def __init__(self, network: ResNet) -> None:
        self.device = best_device()
        self.network = copy.deepcopy(network).eval().requires_grad_(False)
        _fold_batch_norm(self.network)
        self.network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._trunk, self._layer4 = trunk(self.network), stages(self.network)[-1]
        # On a CPU, small batches stay in the cache.
        self._batch_size = 4 if self.device.type == "cpu" else 64
        if self.device.type == "cuda":
            torch.backends.cudnn.allow_tf32 = False

    def cells(self, pixels: Array) -> Array:
        """(N, 224, 224, 3) bytes to (N, G, G, D) cells, in float32 throughout."""
        return self._run(pixels, lambda batch: self._features(normalise(batch, self.device)))

    def trunk_maps(self, pixels: Array) -> Array:
        """(N, 224, 224, 3) bytes to the (N, 14, 14, channels) input of `layer4`, in float16."""
        maps = self._run(pixels, lambda batch: self._trunk(normalise(batch, self.device)))
        return maps.astype(np.float16)

    def cells_from_trunk(self, maps: Array) -> Array:
        """Finish what `trunk_maps` began."""

        def finish(batch: Array) -> torch.Tensor:
            inputs = torch.tensor(batch, device=self.device).float().permute(0, 3, 1, 2)
            return self._layer4(inputs)

        return self._run(maps, finish)

    def crops(self, pixels: Array, boxes: Iterable[tuple[int, int, int]]) -> Array:
        """Pooled (boxes, D) embeddings of squares (left, top, side) of one image.

        Each is enlarged bilinearly to the full view. They serve only to fit concepts, so they
        use bfloat16 where the processor has it.
        """
        crops = np.stack(
            [pixels[top : top + side, left : left + side] for left, top, side in boxes]
        )

        def embed(batch: Array) -> torch.Tensor:
            inputs = nn.functional.interpolate(
                normalise(batch, self.device), size=VIEW_SIZE, mode="bilinear"
            )
            with reduced_precision(self.device):
                return self._features(inputs)

        return self._run(crops, embed).mean(axis=(1, 2))

    def _features(self, inputs: torch.Tensor) -> torch.Tensor:
        return self._layer4(self._trunk(inputs))

    @torch.inference_mode()
    def _run(self, inputs: Array, step: Callable[[Array], torch.Tensor]) -> Array:
        starts = range(0, len(inputs), self._batch_size)
        outputs = [step(inputs[start : start + self._batch_size]) for start in starts]
        return torch.cat(outputs).float().permute(0, 2, 3, 1).contiguous().cpu().numpy()


def _fold_batch_norm(network: ResNet) -> None:
    """In a timm ResNet, every batch norm is registered straight after its convolution."""
    for parent in list(network.modules()):
        for (name, layer), (norm_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(layer, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, name, fuse_conv_bn_eval(layer, norm))
                setattr(parent, norm_name, nn.Identity())
