"""Finetuned matrices as whole steps away from the pretrained ones, which packs them small.

    W = W₀ + step · round((W_trained - W₀) / step)

A matrix's step is the standard deviation of its change. A weight then takes little over two bits,
and the rounding error has about a twelfth of the change's variance.
"""

import numpy as np

from explorer.arrays import Arrays, packed, unpacked

_COUNTS, _STEP = ":counts", ":step"


def to_steps(trained: Arrays, pretrained: Arrays) -> Arrays:
    """Return trained matrices as steps from the pretrained ones.

    Vectors are small, and stay as they are.
    """
    stored = {name: array for name, array in trained.items() if array.ndim < 2}
    for name in (name for name in trained if name not in stored):
        change = trained[name] - pretrained[name]
        # The second keeps the counts within a byte, and the third serves an unchanged matrix.
        step = np.float32(max(change.std(), np.abs(change).max() / 127, 1e-12))
        stored[name + _COUNTS] = packed(np.rint(change / step).astype(np.int8), has_runs=False)
        stored[name + _STEP] = np.array([step])
    return stored


def from_steps(stored: Arrays, pretrained: Arrays) -> Arrays:
    """Return the layers that `to_steps` stored.

    Entries that are not in steps are passed through.
    """
    layers = {name: a for name, a in stored.items() if not name.endswith((_COUNTS, _STEP))}
    for name in (key.removesuffix(_STEP) for key in stored if key.endswith(_STEP)):
        counts = unpacked(stored[name + _COUNTS], np.int8).reshape(pretrained[name].shape)
        layers[name] = pretrained[name] + stored[name + _STEP] * counts
    return layers
