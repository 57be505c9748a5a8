"""Training a network's upper layers, an epoch at a time so that a killed run can resume."""

import math

import numpy as np
import torch
from timm.models.resnet import ResNet
from torch import nn

from explorer.arrays import Array, Arrays
from explorer.models.network import best_device, normalise, reduced_precision, stages
from explorer.models.recipe import Recipe

_WARM_UP_SHARE = 0.25


class Trainer:
    """Trains `network` in place.

    `inputs` are what the lowest trained layer reads: pooled embeddings (N, D) for "head",
    trunk maps (N, 14, 14, channels) for "layer4", and pixels (N, 224, 224, 3) for "all".
    """

    def __init__(
        self, network: ResNet, recipe: Recipe, inputs: Array, labels: Array, seed: int = 0
    ) -> None:
        self.epoch = 0
        self._recipe, self._inputs, self._labels, self._seed = recipe, inputs, labels, seed
        self._device = best_device()
        network.to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._layers: nn.Module = {
            "head": network.fc,
            "layer4": nn.Sequential(stages(network)[-1], network.global_pool, network.fc),
            "all": network,
        }[recipe.trains]
        head = set(network.fc.parameters())
        body = [parameter for parameter in self._layers.parameters() if parameter not in head]
        self._optimiser = torch.optim.AdamW(
            [{"params": list(network.fc.parameters())}, {"params": body}],
            weight_decay=recipe.weight_decay,
            fused=True,
        )

    def train_epoch(self) -> None:
        order = np.random.default_rng([self._seed, self.epoch]).permutation(len(self._labels))
        batches = np.array_split(order, math.ceil(len(order) / self._recipe.batch_size))
        self._layers.train()
        for step, batch in enumerate(batches):
            self._set_rates((self.epoch + (step + 0.5) / len(batches)) / self._recipe.epochs)
            with reduced_precision(self._device):
                logits = self._forward(self._inputs[batch])
            loss = nn.functional.cross_entropy(
                logits.float(),
                torch.tensor(self._labels[batch], device=self._device),
                label_smoothing=self._recipe.label_smoothing,
            )
            self._optimiser.zero_grad()
            loss.backward()
            self._optimiser.step()
        self._layers.eval()
        self.epoch += 1

    @torch.inference_mode()
    def predict(self, inputs: Array) -> Array:
        batches = np.array_split(inputs, math.ceil(len(inputs) / self._recipe.batch_size))
        return torch.cat([self._forward(batch).argmax(dim=1) for batch in batches]).cpu().numpy()

    def checkpoint(self) -> Arrays:
        tensors = {f"layers/{name}": value for name, value in self._layers.state_dict().items()}
        for index, moments in self._optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{index}/{name}": value for name, value in moments.items()}
        arrays = {name: value.cpu().contiguous().numpy() for name, value in tensors.items()}
        return arrays | {"epoch": np.array([self.epoch])}

    def resume(self, checkpoint: Arrays) -> None:
        self.epoch = int(checkpoint["epoch"][0])
        self._layers.load_state_dict(
            {name: torch.tensor(checkpoint[f"layers/{name}"]) for name in self._layers.state_dict()}
        )
        parameters = [p for group in self._optimiser.param_groups for p in group["params"]]
        for index, parameter in enumerate(parameters):
            saved = f"optimiser/{index}/"
            state = self._optimiser.state[parameter]
            state["step"] = torch.tensor(checkpoint[saved + "step"], device=self._device)
            for name in ("exp_avg", "exp_avg_sq"):
                # The fused optimiser needs moments laid out in memory as their parameter is.
                moment = torch.tensor(checkpoint[saved + name])
                state[name] = torch.empty_like(parameter).copy_(moment)

    def _set_rates(self, progress: float) -> None:
        """One cycle: a linear rise to the peak rate, then a cosine fall to zero."""
        fallen = (progress - _WARM_UP_SHARE) / (1 - _WARM_UP_SHARE)
        share = progress / _WARM_UP_SHARE if fallen < 0 else (1 + math.cos(math.pi * fallen)) / 2
        head, body = self._optimiser.param_groups
        head["lr"], body["lr"] = share * self._recipe.head_rate, share * self._recipe.body_rate

    def _forward(self, inputs: Array) -> torch.Tensor:
        if self._recipe.trains == "all":
            return self._layers(normalise(inputs, self._device))
        tensor = torch.tensor(inputs, device=self._device).float()
        return self._layers(tensor.permute(0, 3, 1, 2) if tensor.ndim == 4 else tensor)


@torch.no_grad()
def even_out_classes(network: ResNet, labels: Array) -> None:
    """b_c -= log(n_c / mean n), which undoes the prior that the training counts n taught."""
    counts = np.bincount(labels, minlength=network.num_classes).clip(min=1)
    bias = network.get_parameter("fc.bias")
    bias.sub_(torch.tensor(np.log(counts / counts.mean()), dtype=bias.dtype, device=bias.device))
