"""Embedding with the ResNets that are finetuned here, which can be run in two halves."""

import numpy as np
import torch
from timm.models.resnet import ResNet
from torch import Tensor

from explorer.arrays import Array
from explorer.models.frozen import FrozenNetwork
from explorer.models.network import stages, trunk
from explorer.models.preprocessing import Preprocessing


class Embedder(FrozenNetwork):
    def __init__(self, network: ResNet) -> None:
        super().__init__(network, Preprocessing(), fold=True)
        self._trunk, self._layer4 = trunk(self.network), stages(self.network)[-1]

    def pooled(self, inputs: Tensor) -> Tensor:
        return self.pooled_and_cells(inputs)[0]

    def pooled_and_cells(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        return self._finish(self._trunk(inputs))

    def trunk_maps(self, pixels: Array) -> Array:
        """(N, 224, 224, 3) bytes to the (N, 14, 14, channels) input of `layer4`, in float16."""
        (maps,) = self._run(pixels, lambda b: [self._trunk(self.inputs(b)).permute(0, 2, 3, 1)])
        return maps.astype(np.float16)

    def embed_from_trunk(self, maps: Array) -> dict[str, Array]:
        """Finish what `trunk_maps` began, giving what `embed` does."""

        def finish(batch: Array) -> tuple[Tensor, Tensor]:
            return self._finish(torch.tensor(batch, device=self.device).float().permute(0, 3, 1, 2))

        pooled, cells = self._run(maps, finish)
        return {"pooled": pooled, "cells": cells.astype(np.float16)}

    def _finish(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        cells = self._layer4(maps).float().permute(0, 2, 3, 1)
        return cells.mean(dim=(1, 2)), cells
