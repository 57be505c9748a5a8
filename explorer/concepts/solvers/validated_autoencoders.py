"""Training BatchTopK and matching-pursuit autoencoders until their validation error stops
falling."""

from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, linear, normalize

from explorer.arrays import Array, Arrays

_BATCH_SIZE = 256
_RATE = 3e-3
_STEPS_A_CHECK = 25
# After this many checks without a gain the rate is cut, and after the last cut training ends.
_PATIENCE, _CUTS = 3, 2
_GAIN = 1e-3
_MOST_CHECKS = 400


class Autoencoder(nn.Module):
    """A network that rebuilds x from `active` concepts on average, and a learnt `offset`.

    The concepts begin as the rows of `start`.
    """

    def __init__(self, start: Tensor, active: int) -> None:
        super().__init__()
        self.active, self.decoder = min(active, len(start)), nn.Parameter(normalize(start))
        self.offset = nn.Parameter(torch.zeros(start.shape[1]))


class BatchTopK(Autoencoder):
    """An autoencoder that keeps a batch's largest codes in training.

    Afterwards it keeps those above their mean cut-off.
    """

    def __init__(self, start: Tensor, active: int) -> None:
        super().__init__(start, active)
        self.encoder = nn.Parameter(normalize(start) / active)
        self.bias = nn.Parameter(torch.zeros(len(start)))
        self.threshold: Tensor = nn.Buffer(torch.tensor(0.0))

    def forward(self, rows: Tensor) -> Tensor:
        """Rebuild (N, D) rows. In training, also move the threshold towards this batch's cut."""
        codes = linear(rows - self.offset, self.encoder, self.bias).relu()
        cut = self.threshold
        if self.training:
            cut = codes.detach().flatten().topk(self.active * len(rows), sorted=False).values.min()
            self.threshold.lerp_(cut, 0.1 if self.threshold else 1.0)
        return (codes * (codes >= cut)) @ normalize(self.decoder) + self.offset


class MatchingPursuit(Autoencoder):
    """An autoencoder whose encoder is matching pursuit over its decoder, unrolled."""

    def forward(self, rows: Tensor) -> Tensor:
        """Rebuild (N, D) rows by `active` steps of matching pursuit."""
        units, residual = normalize(self.decoder), rows - self.offset
        for _ in range(self.active):
            chosen = embedding((residual.detach() @ units.detach().T).argmax(dim=1), units)
            residual = residual - (residual * chosen).sum(dim=1, keepdim=True) * chosen
        return rows - residual


def train(
    kind: type[Autoencoder], rows: Array, validation: Array, latents: int, active: int, seed: int
) -> Arrays:
    """Train an autoencoder on (N, D) rows, and return its best weights and their `steps`.

    The weights are for the rows as they are. Training sees them centred and scaled, and starts from
    some of them.
    """
    random, mean = np.random.default_rng(seed), rows.mean(axis=0)
    scale = float(np.sqrt(np.square(rows - mean).sum(axis=1).mean())) or 1.0
    data, held = (torch.tensor((each - mean) / scale).float() for each in (rows, validation))
    model = kind(data[random.choice(len(data), latents, replace=latents > len(data))], active)
    optimiser = torch.optim.Adam(
        model.parameters(), _RATE / np.sqrt(max(1, data.shape[1] / 256)), fused=True
    )
    best, lowest, waited, cuts, steps = deepcopy(model.state_dict()), np.inf, 0, 0, 0
    for check in range(1, _MOST_CHECKS + 1):
        for _ in range(_STEPS_A_CHECK):
            batch = data[random.permutation(len(data))[:_BATCH_SIZE]]
            optimiser.zero_grad()
            with torch.enable_grad():
                (model.train()(batch) - batch).square().sum(dim=1).mean().backward()
            optimiser.step()
        with torch.no_grad():
            error = float((model.eval()(held) - held).square().mean())
        if error < (1 - _GAIN) * lowest:
            best, lowest, waited, steps = (
                deepcopy(model.state_dict()),
                error,
                0,
                check * _STEPS_A_CHECK,
            )
        elif (waited := waited + 1) == _PATIENCE:
            if (cuts := cuts + 1) > _CUTS:
                break
            model.load_state_dict(best)
            optimiser.param_groups[0]["lr"] /= 3
            waited = 0
    found = {name: best[name].numpy() * scale for name in best.keys() & {"bias", "threshold"}}
    found |= {name: best[name].numpy() for name in best.keys() & {"encoder"}}
    offset = best["offset"].numpy() * scale + mean
    return found | {
        "decoder": normalize(best["decoder"]).numpy(),
        "offset": offset,
        "steps": np.array(steps),
    }
