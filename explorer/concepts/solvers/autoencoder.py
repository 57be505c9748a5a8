"""Training a Top-K sparse autoencoder: z = TopK(ReLU(Ex + e)), and x ≈ zV."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from explorer.arrays import Array

_STEPS = 600
_BATCH_SIZE = 1024
_RATE = 2e-3


class Autoencoder(NamedTuple):
    """A trained `encoder` E (M, D), `bias` e (M,) and `decoder` V (M, D) of unit rows."""

    encoder: Array
    bias: Array
    decoder: Array


def train_autoencoder(cells: Array, latents: int, active: int, seed: int) -> Autoencoder:
    """Train by Adam on the mean squared error of (n, D) cells, at a rate that falls as a cosine.

    Encoder and decoder both start from randomly chosen cells, at unit length.
    """
    random = np.random.default_rng(seed)
    picks = random.choice(len(cells), latents, replace=latents > len(cells))
    decoder = normalize(torch.tensor(cells[picks]).float())
    encoder, bias = decoder / active, torch.zeros(latents)
    parameters = [tensor.requires_grad_() for tensor in (encoder, bias, decoder)]
    optimiser = torch.optim.Adam(parameters, fused=True)
    batch_size = min(_BATCH_SIZE, len(cells))
    for step in range(_STEPS):
        optimiser.param_groups[0]["lr"] = _RATE * (1 + math.cos(math.pi * step / _STEPS)) / 2
        batch = torch.from_numpy(cells[random.choice(len(cells), batch_size, replace=False)])
        optimiser.zero_grad()
        backpropagate(batch.float(), encoder, bias, decoder, active)
        optimiser.step()
        with torch.no_grad():
            normalize(decoder, out=decoder)
    return Autoencoder(*(parameter.detach().numpy() for parameter in parameters))


def backpropagate(
    batch: Tensor, encoder: Tensor, bias: Tensor, decoder: Tensor, active: int
) -> None:
    """Add the gradients of mean ‖x - zV‖², touching only each cell's active latents."""
    with torch.no_grad():
        before, chosen = torch.addmm(bias, batch, encoder.T).topk(active, sorted=False)
    before.requires_grad_()
    rebuilt = embedding_bag(chosen, decoder, per_sample_weights=before.relu(), mode="sum")
    rebuilt.backward((rebuilt.detach() - batch).mul_(2 / len(batch)))
    assert before.grad is not None
    # The encoder's gradient is (∂loss/∂z)ᵀx, which is what a weighted bag's backward pass forms.
    embedding_bag(chosen, encoder, per_sample_weights=before.grad, mode="sum").backward(batch)
    bias[chosen].backward(before.grad)
