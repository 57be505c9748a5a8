"""C-SHAP-Eval's surrogate at K = 1: a network trained to turn a concept's score into a logit.

ŷ_c = w_c·(W₂ ReLU(a·s_c + e) + e₂) + b_c, with 500 hidden units shared by all classes. The head
is folded into the second layer, which leaves one row of weights and one offset a class.

Departures: the paper trains the network unfolded, and until the rate falls to 1e-7, not 1e-4.
Its surrogate fails on the perfect explanation and this one nearly recovers it, so the paper's
result is not reproduced. Which departure is the cause is untested.
"""

from typing import Literal, TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, l1_loss, pad

from explorer.arrays import Array
from explorer.benchmark.paper import HIDDEN_UNITS

Loss: TypeAlias = Literal["cross-entropy", "l1"]

_MAX_EPOCHS = 100
_BATCH_SIZE = 256
_RATE = 0.1
_PATIENCE = 3
_SMALLEST_RATE = 1e-4


def network_output(scores: Tensor, slopes: Tensor, shifts: Tensor, weights: Tensor) -> Tensor:
    """Return Σ_j weights[c, j] · ReLU(slopes[j] · s + shifts[j]) for (N, C) scores s.

    The input is one number, so the network is a polyline with a corner for each unit. Looking up
    each score's segment gives the same value and gradients a hundred times faster.
    """
    with torch.no_grad():
        corners, order = (-shifts / slopes).sort()
        segment = torch.bucketize(scores.T.contiguous(), corners)

    def along_polyline(coefficients: Tensor) -> Tensor:
        # Units with a negative slope start switched on; each corner switches one on or off.
        start = weights @ (coefficients * (slopes < 0))
        changes = (weights * (coefficients * slopes.sign()))[:, order]
        return (start[:, None] + pad(changes.cumsum(dim=1), (1, 0))).gather(1, segment).T

    return along_polyline(slopes) * scores + along_polyline(shifts)


def trained_logits(
    training_scores: Array, training_logits: Array, scores: Array, loss: Loss, seed: int
) -> Array:
    """Train on the model's outputs, then give the surrogate's logits for (N, C) `scores`.

    Adam from a rate of 0.1, halved whenever the training loss stalls, for at most 100 epochs.
    """
    random = np.random.default_rng(seed)
    classes = scores.shape[1]

    def uniform(bound: float, *shape: int) -> Tensor:
        return torch.tensor(random.uniform(-bound, bound, shape), requires_grad=True)

    layers = [uniform(1, HIDDEN_UNITS), uniform(1, HIDDEN_UNITS)]
    layers.append(uniform(HIDDEN_UNITS**-0.5, classes, HIDDEN_UNITS))
    offsets = uniform(HIDDEN_UNITS**-0.5, classes)
    optimiser = torch.optim.Adam([*layers, offsets], lr=_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, factor=0.5, patience=_PATIENCE)
    inputs, targets = torch.tensor(training_scores), torch.tensor(training_logits)
    for _ in range(_MAX_EPOCHS):
        total = 0.0
        for batch in torch.tensor(random.permutation(len(inputs))).split(_BATCH_SIZE):
            output = network_output(inputs[batch], *layers) + offsets
            if loss == "l1":
                error = l1_loss(output, targets[batch])
            else:
                error = cross_entropy(output, targets[batch].softmax(dim=1))
            optimiser.zero_grad()
            error.backward()
            optimiser.step()
            total += error.item() * len(batch)
        schedule.step(total)
        if optimiser.param_groups[0]["lr"] < _SMALLEST_RATE:
            break
    return (network_output(torch.tensor(scores), *layers) + offsets).detach().numpy()
