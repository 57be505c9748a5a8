"""Embedding image segments by layer masking, as HU-MCD does.

The first convolution sees the whole image. After it, everything outside a segment's mask is
zeroed at every layer, and the mask shrinks with the feature map. Zeros need no computing, so
only positions inside a mask are kept, as rows of one matrix. Segments are disjoint, so all of
an image's segments together cost about one forward pass, not one each.
"""

import torch
from timm.models.resnet import Bottleneck
from torch import Tensor, nn
from torch.nn.functional import linear, max_pool2d, pad

from explorer.arrays import Array
from explorer.models.embedder import Embedder
from explorer.models.network import normalise, stages


@torch.inference_mode()
def embed_segments(embedder: Embedder, pixels: Array, masks: Array) -> Array:
    """(224, 224, 3) bytes and (S, 224, 224) masks to (S, D) embeddings.

    Pooling divides by all the cells, and a segment that misses every cell embeds as zero.
    """
    network = embedder.network
    stem = network.act1(network.conv1(normalise(pixels[None], embedder.device)))
    mask = _pooled(torch.tensor(masks, device=embedder.device), network.conv1)
    features = torch.cat([network.maxpool(stem * segment) for segment in mask])
    mask = _pooled(mask, network.maxpool)
    rows = features.permute(0, 2, 3, 1)[mask]
    for layer in stages(network):
        for block in layer.children():
            rows, mask = _bottleneck(block, rows, mask)  # type: ignore[arg-type]
    sums = rows.new_zeros(len(mask), rows.shape[1]).index_add_(0, mask.nonzero()[:, 0], rows)
    return (sums / mask[0].numel()).cpu().numpy()


def _pooled(mask: Tensor, layer: nn.Module) -> Tensor:
    return max_pool2d(mask.float(), layer.kernel_size, layer.stride, layer.padding) > 0  # type: ignore[call-overload]


def _bottleneck(block: Bottleneck, rows: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """One residual block. The shortcut's mask lies within the branch's, so it is the output's."""
    stride = block.conv2.stride[0]
    new_mask = mask[:, ::stride, ::stride]
    # Each position's row number; those outside the mask point at an extra row of zeros.
    row_at = torch.full(mask.shape, len(rows), device=rows.device)
    row_at[mask] = torch.arange(len(rows), device=rows.device)
    windows = pad(row_at, (1, 1, 1, 1), value=len(rows)).unfold(1, 3, stride).unfold(2, 3, stride)
    neighbours = windows[new_mask].flatten(1)

    branch = pad(_convolve(block.conv1, rows).relu_(), (0, 0, 0, 1))
    branch = _convolve(block.conv2, branch[neighbours].flatten(1)).relu_()
    shortcut = rows if stride == 1 else rows[neighbours[:, 4]]
    if block.downsample is not None:
        shortcut = _convolve(next(block.downsample.children()), shortcut)  # type: ignore[arg-type]
    return (_convolve(block.conv3, branch) + shortcut).relu_(), new_mask


def _convolve(layer: nn.Conv2d, windows: Tensor) -> Tensor:
    return linear(windows, layer.weight.permute(0, 2, 3, 1).flatten(1), layer.bias)
