"""FACE's refinement of an NMF, so that the head answers UV as it answers the data."""

import torch
from torch.nn.functional import kl_div

from explorer.arrays import Array
from explorer.models.layers import Readout

_STEPS = 100
_RATE = 5e-4


def align(
    data: Array, codes: Array, factors: Array, readout: Readout, weight: float
) -> tuple[Array, Array]:
    """U (n, K) and V (K, D) after projected Adam on mean (A - UV)² + weight · mean KL.

    KL runs from the softmax of the readout of A (n, D) to that of UV.
    """
    rows, head, bias = (torch.tensor(x).float() for x in (data, readout.weight, readout.bias))
    u, v = (torch.tensor(x).float().requires_grad_() for x in (codes, factors))
    answers = (rows @ head.T + bias).softmax(dim=1)
    optimiser = torch.optim.Adam([u, v], lr=_RATE)
    for _ in range(_STEPS):
        # ‖A - UV‖² less the constant ‖A‖², which spares forming UV.
        squared = ((u.T @ u) * (v @ v.T)).sum() - 2 * ((u.T @ rows) * v).sum()
        rebuilt = (u @ (v @ head.T) + bias).log_softmax(dim=1)
        loss = squared / rows.numel() + weight * kl_div(rebuilt, answers, reduction="batchmean")
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        with torch.no_grad():
            u.clamp_(min=0)
            v.clamp_(min=0)
    return u.detach().numpy(), v.detach().numpy()
