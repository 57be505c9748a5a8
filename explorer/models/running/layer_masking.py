"""Embedding image segments by layer masking, as HU-MCD does.

The first convolution sees the whole image. After it, everything outside a segment's mask is
zeroed at every layer, and the mask shrinks with the feature map. Zeros need no computing, so
only positions inside a mask are kept, as rows of one matrix. Segments are disjoint, so all of
an image's segments together cost about one forward pass, not one each.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, linear, max_pool2d, pad

from explorer.arrays import Array
from explorer.models.built_in import stages
from explorer.models.running.devices import running
from explorer.models.running.embedder import Embedder


@torch.inference_mode()
def embed_segments(embedder: Embedder, pixels: Array, masks: Array) -> Array:
    """Return the (S, D) embeddings of (S, G, G) masks that lie over a view's (H, W, 3) pixels.

    Pooling divides by all the cells, and a segment that misses every cell embeds as zero.
    """
    square = torch.tensor(masks, dtype=torch.float32, device=embedder.device)
    fitted = interpolate(square[None], pixels.shape[:2], mode="nearest-exact")[0] > 0
    with running(embedder.device):
        return masked_embeddings(embedder, pixels, fitted).cpu().numpy()


def masked_embeddings(embedder: Embedder, pixels: Array, masks: Tensor) -> Tensor:
    """Return the (S, D) embeddings of (S, H, W) masks, by a timm or torchvision ResNet whose batch
    norm is folded in."""
    network: Any = embedder.network
    stem = network.conv1(embedder.inputs(pixels[None])).relu()
    mask = _pooled(masks, network.conv1)
    features = torch.cat([network.maxpool(stem * segment) for segment in mask])
    mask = _pooled(mask, network.maxpool)
    rows = features.permute(0, 2, 3, 1)[mask]
    for layer in stages(network):
        for block in layer.children():
            rows, mask = _block(block, rows, mask)
    sums = rows.new_zeros(len(mask), rows.shape[1]).index_add_(0, mask.nonzero()[:, 0], rows)
    return sums / mask[0].numel()


def _pooled(mask: Tensor, layer: nn.Module) -> Tensor:
    return max_pool2d(mask.float(), layer.kernel_size, layer.stride, layer.padding) > 0  # type: ignore[call-overload]


def _block(block: Any, rows: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """One residual block. The shortcut's mask lies within the branch's, so it is the output's."""
    layers = [layer for layer in block.children() if isinstance(layer, nn.Conv2d)]
    branch, branch_mask = rows, mask
    for layer in layers:
        read_widely = layer is not layers[-1] and layers[-1].kernel_size != (1, 1)
        branch, branch_mask = _convolve(layer, branch, branch_mask, grows=read_widely)
        branch = branch if layer is layers[-1] else branch.relu_()
    if block.downsample is not None:
        rows, mask = _convolve(block.downsample[0], rows, mask)
    return (branch[mask[branch_mask]] + rows).relu_(), mask


def _convolve(
    layer: nn.Conv2d, rows: Tensor, mask: Tensor, grows: bool = False
) -> tuple[Tensor, Tensor]:
    """The output where the window's centre is in the mask or, if it `grows`, any of the window."""
    (side, _), (stride, _) = layer.kernel_size, layer.stride
    if (side, stride) != (1, 1):
        # Each position's row number; those outside the mask point at an extra row of zeros.
        row_at = torch.full(mask.shape, len(rows), device=rows.device)
        row_at[mask] = torch.arange(len(rows), device=rows.device)
        padded = pad(row_at, (side // 2,) * 4, value=len(rows))
        mask = _pooled(mask, layer) if grows else mask[:, ::stride, ::stride]
        neighbours = padded.unfold(1, side, stride).unfold(2, side, stride)[mask].flatten(1)
        rows = pad(rows, (0, 0, 0, 1))[neighbours].flatten(1)
    return linear(rows, layer.weight.permute(0, 2, 3, 1).flatten(1), layer.bias), mask
