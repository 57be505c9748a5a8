"""Taking a concept out of images, and putting it into others, on their grids of cells."""

from typing import NamedTuple

import numpy as np

from explorer.arrays import Array

# A cell holds the concept if it has this share of the donors' usual peak.
_PEAK_SHARE = 1 / 3


class Transplants(NamedTuple):
    """What taking a concept out of each image that `had` it, or else putting it in, does to h.

    `had` is (N,), and `changes` is (N, D).
    """

    had: Array
    changes: Array


def transplant(cells: Array, maps: Array, donors: Array, donor_maps: Array) -> Transplants:
    """From (N, G, G, D) cells and (n, G, G, D) donors, each with the concept's amounts.

    A region is the cells that hold the concept and their neighbours, since a cell sees well past
    its own square. It is taken out by filling it with the mean of the image's other cells, and
    put in by copying a donor's to the same place. The donors take turns.
    """
    floor = max(0.0, _PEAK_SHARE * float(np.median(donor_maps.max(axis=(1, 2)))))
    regions, given = _regions(maps, floor), _regions(donor_maps, floor)
    had: Array = np.asarray((maps > floor).any(axis=(1, 2)))
    changes = []
    for place, (grid, region) in enumerate(zip(cells, regions, strict=True)):
        if had[place]:
            changed = np.where(region[..., None], grid[~region].mean(axis=0), grid)
        else:
            donor = place % len(donors)
            changed = np.where(given[donor][..., None], donors[donor], grid)
        changes.append((changed - grid).mean(axis=(0, 1)))
    return Transplants(had, np.array(changes))


def _regions(maps: Array, floor: float) -> Array:
    """(N, G, G). One that would be the whole grid is left empty: nothing stands apart there."""
    from scipy.ndimage import binary_dilation

    regions: Array = binary_dilation(maps > floor, np.ones((1, 3, 3)))
    regions[regions.all(axis=(1, 2))] = False
    return regions
