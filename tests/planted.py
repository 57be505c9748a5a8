"""A source of embeddings made from known concepts, with no network behind it."""

from dataclasses import dataclass, field

import numpy as np

from explorer.concepts.explanation import Embedding
from explorer.methods.base import Pieces, Source
from explorer.models.head import Head
from explorer.models.layers import Layer

CLASSES, CONCEPTS, SUPPORT = 3, 3, 4
WIDTH = CLASSES * CONCEPTS * SUPPORT
CELL = 32
# Concept j of class c lives on its own four coordinates.
SUPPORTS = np.eye(CLASSES * CONCEPTS).repeat(SUPPORT, axis=1).reshape(CLASSES, CONCEPTS, WIDTH)
VECTORS = SUPPORTS / np.sqrt(SUPPORT)


def cells_under(grid, left, top, side):
    """The part of a (7, 7, ...) grid whose cells have their centres in a square of the view."""
    centres = (np.arange(7) + 0.5) * CELL
    rows, columns = ((centres >= start) & (centres <= start + side) for start in (top, left))
    return grid[rows][:, columns]


@dataclass
class PlantedGroup:
    target: int
    images: np.ndarray
    grids: np.ndarray
    everyone: list = field(default_factory=list)

    def cells(self):
        return self.grids

    def pooled(self):
        return self.grids.mean(axis=(1, 2))

    def rivals(self):
        return np.concatenate([g.images[:4] for g in self.everyone if g is not self])

    def cells_of(self, images):
        return np.array([self.everyone[image // 100].grids[image % 100] for image in images])

    def random_pooled(self, count):
        return np.concatenate([group.pooled() for group in self.everyone])[:count]

    def superpixels(self, images, count):
        return self.segments()

    def crops(self, boxes):
        means = [cells_under(grid, *box).mean(axis=(0, 1)) for grid in self.grids for box in boxes]
        return Pieces(
            self.images.repeat(len(boxes)),
            np.tile(boxes, (len(self.images), 1)),
            np.array(means, dtype=np.float32).reshape(-1, WIDTH),
        )

    def segments(self):
        return self.crops(np.array([(x, y, CELL) for x in (0, 96, 192) for y in (0, 96, 192)]))


def embedded(source, cells):
    """One image's (G, G, D) cells, with the logits that the planted head gives them."""
    pooled = cells.mean(axis=(0, 1))
    return Embedding(pooled, cells, source.readout.logits(pooled))


def planted_source(image_counts=(12, 12, 12), subspaces=False, seed=0):
    """Each image is three upright bands, one for each of its class's concepts, in any order.

    A concept is a noisy direction or, with `subspaces`, anywhere in its four coordinates.
    """
    random = np.random.default_rng(1)
    groups = []
    for target, count in enumerate(image_counts):
        bands = random.permuted(np.tile(np.arange(CONCEPTS), (count, 1)), axis=1)
        layout = np.broadcast_to(bands[:, None, [0, 0, 1, 1, 1, 2, 2]], (count, 7, 7))
        noise = random.standard_normal((count, 7, 7, WIDTH))
        strengths = random.uniform(2, 8, (count, CONCEPTS))[np.arange(count)[:, None, None], layout]
        shape = noise if subspaces else (1 + 0.1 * noise) * strengths[..., None]
        grids = (VECTORS[target][layout] * shape).astype(np.float32)
        groups.append(PlantedGroup(target, 100 * target + np.arange(count), grids, groups))
    weight = SUPPORTS.sum(axis=1) * random.uniform(0.5, 1, (CLASSES, WIDTH)) - 0.1
    head = Head(weight.astype(np.float32), np.array([0.3, -0.2, 0.1], dtype=np.float32))
    return Source(layer=Layer(width=WIDTH), readout=head, groups=groups, seed=seed)
